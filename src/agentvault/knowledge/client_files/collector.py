"""Collecting clients' files, so that none is listed twice and none leads where it should not."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice

from agentvault.core.projects.places import Place
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.store import History
from agentvault.knowledge.client_files import text
from agentvault.knowledge.client_files.locations import ANY_CLIENT, Location
from agentvault.notes.client_vault import ClientFile, Content
from agentvault.notes.file_names import slug
from agentvault.notes.vaults import STATE_OR_PROJECT, Stamp, Vault, is_utf8, stamp_of

_MOST_IN_FOLDER = 1000
_MOST_FOLDERS = 200
_MOST_HOPS = 5  # Of imports, as in Claude Code.
_SETTLED_NANOSECONDS = 2 * 10**9  # Until then, a file may change again and keep its stamp.
_TEXT_ENDINGS = (".md", ".mdc", ".markdown", "rules", "hints")
_GENERATED_NAMES = ("agentvault", "agent-vault", "claude-mem-context")


@dataclass(frozen=True)
class Owner:
    """What some files are about."""

    place: Place
    applies_here: bool
    root: str = ""  # The project's folder, if the files are in it and so may have come with a clone.


@dataclass(frozen=True)
class _Parsed:
    real: str
    content: Content
    imports: list[str]


@lru_cache(maxsize=4096)
def _parse(file: str, version: object) -> _Parsed:
    whole = text.read_file(file)
    return _Parsed(os.path.realpath(file), text.content_of(whole), text.imports_in(whole))


@lru_cache(maxsize=4)
def _task_groups(file: str, version: object) -> list[text.TaskGroup]:
    return text.task_groups(text.read_file(file))


def _version(status: os.stat_result) -> object:
    now = time.time_ns()
    is_settled = now - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NANOSECONDS
    return (status.st_ino, stamp_of(status)) if is_settled else now


def _same(content: Content) -> Content:
    return content


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def files_below(folder: str, endings: tuple[str, ...]) -> list[str]:
    """Links to folders are followed, as the clients do, so the number of folders is limited."""
    folders, files = [folder], []
    for each in islice(folders, _MOST_FOLDERS):
        with suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                if entry.name.endswith(endings) and not entry.name.startswith("."):
                    files.append(entry.path)
                elif not entry.name.startswith(".") and entry.is_dir():
                    folders.append(entry.path)
    return sorted(files, key=lambda file: (file.count(os.sep), file))[:_MOST_IN_FOLDER]


class Collector:
    def __init__(self, history: History, vaults: Sequence[Vault]) -> None:
        self.files: dict[str, ClientFile] = {}
        self.issues: list[tuple[str, str]] = []
        self._config = history.config.history
        self._home = os.path.join(history.ctx.machine.home, "")
        self._vault_roots = tuple(os.path.join(each.root, "") for each in vaults)
        self.exclusions = Exclusions(history) if self._config.exclude_projects else None
        self._seen: set[object] = set()

    def may_read(self, client: str) -> bool:
        return bool(self._config.sources) if client == ANY_CLIENT else self._config.follows(client)

    def _name(self, file: str) -> str:
        name = f"~/{file.removeprefix(self._home)}" if file.startswith(self._home) else file
        return name.replace(os.sep, "/")

    def _status(self, file: str) -> os.stat_result | None:
        """None unless it is an ordinary file that we can read."""
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            return None
        if not (stat.S_ISREG(status.st_mode) and status.st_size and is_utf8(file)):
            return None
        if status.st_size > text.MAX_BYTES:
            self.issues.append((self._name(file), "It is larger than 1 MB. Split it."))
            return None
        return status

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _is_ours(self, real: str) -> bool:
        """Whether it is a note already, a vault's guidance, or a file that a memory tool generates."""
        folder, name = os.path.split(real)
        if name.startswith(_GENERATED_NAMES) or f"{os.sep}{STATE_OR_PROJECT}{os.sep}" in real:
            return True
        for root in self._vault_roots:
            if real.startswith(root) and f"{os.sep}." not in real[len(root) - 1 :]:
                return True
        return name == "AGENTS.md" and os.path.exists(f"{folder}/{STATE_OR_PROJECT}/changes.jsonl")

    def add_location(self, folder: str, location: Location, owner: Owner) -> None:
        if not self.may_read(location.client):
            return
        path = os.path.join(folder, *location.path.split("/"))
        files = files_below(path, location.endings) if location.endings else [path]
        for _ in range(1 + _MOST_HOPS if location.has_imports else 1):
            files = [each for file in files for each in self._add_instructions(file, location.client, owner)]

    def _add_instructions(self, file: str, client: str, owner: Owner) -> list[str]:
        """Returns the files that it imports."""
        status = self._status(file)
        if status is None:
            return []
        try:
            parsed = _parse(file, _version(status))
        except OSError as error:
            self.issues.append((self._name(file), f"It cannot be read: {error.strerror}."))
            return []
        real = parsed.real
        # A clone must not have us read the user's other files, through a link or an import.
        if not real.endswith(_TEXT_ENDINGS) or (owner.root and not real.startswith(owner.root + os.sep)):
            return []
        if self._is_ours(real) or (self.exclusions and self.exclusions.covers_path(real)):
            return []
        if not self._is_new(real):
            return []
        if parsed.content.body and self._is_new((owner.place, parsed.content.body)):
            self.files[self._name(file)] = ClientFile(
                client,
                "instructions",
                file,
                stamp_of(status),
                partial(_same, parsed.content),
                owner.place,
                owner.applies_here,
                needs_trust=bool(owner.root),
            )
        folder = os.path.dirname(file)
        return [
            os.path.normpath(self._home + name[2:] if name.startswith("~/") else os.path.join(folder, name))
            for name in parsed.imports
            if name.endswith(_TEXT_ENDINGS)
        ]

    def add_memory(self, client: str, file: str, read: Callable[[str], Content], owner: Owner) -> None:
        """There may be thousands, so a file is read only when it is indexed or shown."""
        status = self._status(file)
        if status is None or not self._is_new((status.st_dev, status.st_ino or file)):
            return
        if not (file.startswith(self._vault_roots) and self._is_ours(file)):
            self._add_memory(self._name(file), client, file, stamp_of(status), partial(read, file), owner)

    def _add_memory(
        self, name: str, client: str, file: str, stamp: Stamp, read: Callable[[], Content], owner: Owner
    ) -> None:
        place, applies_here = owner.place, owner.applies_here
        self.files[name] = ClientFile(client, "memory", file, stamp, read, place, applies_here, False)

    def add_task_groups(self, file: str, owner_of: Callable[[list[str]], Owner | None]) -> None:
        status = self._status(file)
        if status is None or not self._is_new((status.st_dev, status.st_ino or file)):
            return
        with suppress(OSError):
            for group in _task_groups(file, _version(status)):
                if owner := owner_of(group.folders):
                    names = _numbered(f"{self._name(file)}@{slug(group.content.title[:40])}")
                    name = next(each for each in names if each not in self.files)
                    read = partial(_same, group.content)
                    self._add_memory(name, "codex", file, stamp_of(status), read, owner)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in range(2, text.MAX_BYTES))
