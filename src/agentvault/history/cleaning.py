"""Making records fit to keep: no secrets, none of our own replies, and only the ends of tool output."""

import re
import zlib
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from agentvault.adapters.records import Call, Edit, Message, Record, Result, SessionInfo
from agentvault.core.dates import plausible
from agentvault.core.projects import Place, normalize_remote
from agentvault.core.redaction import RULES_VERSION, Redactor
from agentvault.core.untrusted import with_workflows_named, without_colour, without_wrapped
from agentvault.history.archive import digest

OUTPUT_KEPT = 2048  # Characters at each end.
FAILURE_KEPT = 8192
ARGUMENTS_KEPT = 8192

_OUR_NAME = re.compile(r"agent[-_]?vault")
# As a script calls it, and as Codex reports that.
_OUR_TOOL = re.compile(r'tools\.(?:mcp__)?agentvault[._]|"server":"agentvault"')
_OUR_COMMAND = re.compile(
    r"""(?:^|[;&|(`\n])[ \t]{0,40}(?:\w+=\S{0,500}[ ]){0,8}
    (?:(?:uvx|uv[ ]run|pipx[ ]run|\S{0,200}python3?[ ]-m)[ ])?
    (?:\S{0,500}[/\\])?agent-?vault(?:\.exe)?["']?[ ]""",
    re.X,
)


def calls_us(call: Call) -> bool:
    """Whether a call asks this very memory, so that neither it nor its reply is news."""
    if "vault" in call.tool and _OUR_NAME.search(call.tool):
        return True
    if "agentvault" in call.arguments and _OUR_TOOL.search(call.arguments):
        return True
    return "vault" in call.command and bool(_OUR_COMMAND.search(call.command))


def with_hashed_keys(source: str, records: Sequence[Record]) -> list[Record]:
    """An adapter's keys may be long, and may hold text. The archive's are short, and tell nothing."""
    return [
        replace(record, key=digest(source, record.key), call=digest(source, record.call))
        if isinstance(record, Result)
        else replace(record, key=digest(source, record.key))
        for record in records
    ]


class Cleaner:
    """Cleaning what is already clean changes nothing, so new rules can be run over the archive."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._redactor = Redactor(patterns)
        self.rules = f"{RULES_VERSION}.{zlib.crc32(repr(sorted(patterns)).encode()):08x}"

    def text(self, text: str) -> str:
        # Colour codes can stand in the middle of a secret, as when grep marks a match.
        return text and self._redactor.redact(without_colour(text))

    def _remote(self, url: str) -> str:
        return self.text(normalize_remote(url))

    def place(self, place: Place) -> Place:
        return Place(
            self.text(place.root),
            self._remote(place.remote) if "@" in place.remote else self.text(place.remote),
        )

    def info(self, info: SessionInfo) -> SessionInfo:
        return replace(
            info,
            created=info.created if plausible(info.created) else None,
            title=self.text(info.title),
            cwd=self.text(info.cwd),
            remote=(remote := self._remote(info.remote)) and f"https://{remote}",
            branches=tuple(map(self.text, info.branches)),
        )

    def records(self, records: Iterable[Record]) -> list[Record]:
        return [clean for clean in map(self.record, records) if clean]

    def record(self, record: Record) -> Record | None:
        time = record.time if plausible(record.time) else None
        if isinstance(record, Message):
            text = self.text(with_workflows_named(without_wrapped(record.text)))
            return replace(record, time=time, text=text) if text and not text.isspace() else None
        if isinstance(record, Result):
            output = without_wrapped(without_colour(record.text), cut_short=True)
            keep = FAILURE_KEPT if record.failed else OUTPUT_KEPT
            return replace(record, time=time, text=output and self._redactor.redact_ends(output, keep))
        return replace(
            record,
            time=time,
            command=self.text(record.command),
            files=tuple(map(self.text, record.files)),
            edits=tuple(Edit(*map(self.text, (edit.path, edit.old, edit.new))) for edit in record.edits),
            arguments=record.arguments and self._redactor.redact_ends(record.arguments, ARGUMENTS_KEPT),
        )
