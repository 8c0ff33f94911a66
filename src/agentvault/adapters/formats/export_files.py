"""Streams the conversations of a chat service's data export, from a ZIP or from a JSON file."""

from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from agentvault.adapters.adapter import Source
from agentvault.adapters.formats.json_array import array_items
from agentvault.core.errors import InvalidInput

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

UNPACKED_LIMIT = 8 << 30  # For the conversation files of one ZIP together, and the ZIPs that hold them.
_DEEPEST_ZIP = 3


def is_conversations_file(name: str) -> bool:
    return name.startswith("conversations") and name.endswith(".json")


def is_zip_of_conversations(name: str) -> bool:
    """Some exports have these inside them, beside ZIPs of uploaded files."""
    return name.lower().startswith("conversations") and name.lower().endswith(".zip")


class _Unpacker:
    """Finds the conversation files of a ZIP, and of the ZIPs inside it."""

    def __init__(self, path: Path, opened: ExitStack) -> None:
        self._path, self._opened, self._unpacked = path, opened, 0

    def _count(self, member: "ZipInfo") -> None:
        # zipfile never unpacks more than a member declares, so the declared sizes are a true bound.
        self._unpacked += member.file_size
        if self._unpacked > UNPACKED_LIMIT:
            raise InvalidInput(
                f"{self._path} unpacks to more than {UNPACKED_LIMIT >> 30} GB of conversations;"
                " if you trust it, unpack it and give the folder"
            )

    def members(self, file: Path | IO[bytes], depth: int = 1) -> "list[tuple[ZipFile, ZipInfo]]":
        import zipfile

        archive = self._opened.enter_context(zipfile.ZipFile(file))
        found, zips = [], []
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = member.filename.rpartition("/")[2]
            if is_conversations_file(name):
                self._count(member)
                found.append((archive, member))
            elif name.lower().endswith(".zip") and not name.startswith("._"):  # macOS adds those.
                zips.append(member)
        inner = [each for each in zips if is_zip_of_conversations(each.filename.rpartition("/")[2])]
        # Beside conversations, any other ZIP is a file that the user uploaded.
        for member in inner if inner or found else zips:
            if depth < _DEEPEST_ZIP:
                self._count(member)
                found += self.members(self._opened.enter_context(archive.open(member)), depth + 1)
        return found


def conversations(source: Source, advice: str) -> Generator[tuple[Any, int], None, None]:
    """Each conversation, with its share of the file's size."""
    path = source.path
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            yield from array_items(file, str(path), advice)
        return
    try:
        with ExitStack() as opened:
            members = _Unpacker(path, opened).members(path)
            if not members:
                raise InvalidInput(f"{path} holds no conversations.json; {advice}")
            total = sum(member.file_size for _, member in members)
            for archive, member in members:
                with archive.open(member) as packed:
                    for item, size in array_items(packed, f"{member.filename} in {path}", advice):
                        yield item, size * source.size // total
    except (InvalidInput, OSError, MemoryError):
        raise
    except RuntimeError as error:
        raise InvalidInput(
            f"{path} is encrypted or packed in an unusual way; unpack it and give the folder"
        ) from error
    except Exception as error:  # Each way of packing, and each part of the directory, has its own.
        raise InvalidInput(f"{path} is not a whole ZIP file; download it again") from error
