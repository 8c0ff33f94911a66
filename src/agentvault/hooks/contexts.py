"""Whether a context that starts, or starts again, already holds the briefing.

Claude Code, Codex and Gemini CLI keep a hook's text in the transcript, and replay it on a resume or a fork.
"""

import mmap
from contextlib import suppress
from pathlib import Path

from agentvault.hooks.events import Event
from agentvault.recall.briefing.build import ADVICE
from agentvault.recall.delivered import BRIEFING, Delivered, has_briefed

# These have the briefing in the system prompt, which is built anew by each process. Cline's plugin reports a
# start only when the briefing is missing.
_STARTS_WITHOUT_BRIEFING = ("opencode", "pi", "kilo", "qwen", "cline")
_COMPACTION_ROWS = {"claude-code": b'"subtype":"compact_boundary"', "codex": b'"type":"compacted"'}


def _last_in_transcript(event: Event) -> tuple[int, int]:
    """The offsets of the last briefing and of the last compaction, or -1."""
    row = _COMPACTION_ROWS.get(event.client.name)
    path = Path(event.transcript)
    if row and event.subagent in path.name:  # A subagent may be given its parent's transcript.
        with suppress(OSError, ValueError):
            if path.is_file():
                with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    return data.rfind(ADVICE.encode()), data.rfind(row)
    return -1, -1


def _is_continued(event: Event) -> bool:
    """Cursor and subagents give no source. They start again under the same ID only when they are resumed."""
    if event.source or event.moment != "start":
        return event.source in ("resume", "fork")
    return bool(event.subagent) or event.client.name == "cursor"


def _has_lost_briefing(event: Event, delivered: Delivered) -> bool:
    if event.client.name == "copilot":  # It replays what came with a prompt, but not what came at a start.
        return delivered.last_briefed_at() == "SessionStart"
    return event.client.name in _STARTS_WITHOUT_BRIEFING


def record_start(event: Event, delivered: Delivered, folder: Path) -> None:
    """Bring the record of a context in line with what it holds at its start."""
    if _is_continued(event) and _has_lost_briefing(event, delivered):
        delivered.forget_briefing()
        return
    if event.source == "new":
        # Its ID is new too. Copilot CLI runs the first prompt's hook beside this, and that may have briefed.
        delivered.delete_expired()
        return
    briefed_at, compacted_at = _last_in_transcript(event)
    compaction = f"compacted at {compacted_at}"
    if not _is_continued(event):
        delivered.reset(compacted=event.source == "compact" or event.is_compaction)
    elif briefed_at > compacted_at:
        delivered.mark(BRIEFING)
    elif compacted_at >= 0 and not delivered.has(compaction):
        # Codex briefs at the next prompt after a compaction, and the user left first.
        delivered.reset(compacted=True)
    elif event.source == "fork" and has_briefed(folder, event.client.name):
        delivered.mark(BRIEFING)  # The event does not name the parent, and its copy may not be written yet.
    if compacted_at >= 0:
        delivered.mark(compaction)
