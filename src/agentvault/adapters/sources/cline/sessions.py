"""Cline's current store: a folder for each session, with a manifest, its messages and its subagents'."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import Item, Mark
from agentvault.adapters.formats.json_document import Json, document_batches, document_fields, document_rows
from agentvault.adapters.formats.values import as_dict, as_text, as_time, content_text, read_object
from agentvault.adapters.records import SessionInfo, session_kind
from agentvault.adapters.sources.cline import tasks
from agentvault.adapters.sources.cline.session_turns import SessionTurns
from agentvault.adapters.sources.cline.task_turns import TaskTurns

SUFFIX = ".messages.json"
_END_OF_TASK = "Warning: this is a legacy conversation"
_TASK_ID = re.compile("[0-9]{13}")


def manifest_beside(messages: Path) -> Path:
    folder = messages.absolute().parent
    return folder / f"{folder.name}.json"


def read_session(source: Source, cursor: bytes | None, roots: Sequence[Path]) -> Iterator[Batch]:
    path = source.path
    manifest = read_object(manifest_beside(path))
    metadata = as_dict(manifest.get("metadata"))
    session = _session_info(path, document_fields(path, "messages"), manifest)
    is_lead = session.kind != "subagent"
    is_task = bool(metadata.get("migratedFromLegacyTask") or metadata.get("legacyTask"))
    is_task = is_lead and (is_task or bool(_TASK_ID.fullmatch(session.id)))
    origin = as_dict(metadata.get("sessionHistoryOrigin"))
    is_import = is_lead and ("importedFrom" in metadata or origin.get("mode") == "import")
    original = None
    if is_task and session.kind == "main":
        original = tasks.find_task(
            session.id, [path.absolute().parent.parent.parent / "tasks", *roots], tasks.CLINE
        )
        created = as_time(int(session.id)) if _TASK_ID.fullmatch(session.id) else session.created
        session = replace(session, created=created, cwd=(original and original.session.cwd) or session.cwd)

    def items() -> Iterator[Item]:
        rows: Iterator[Json | str] = document_rows(path, "messages")
        if is_task or is_import:
            # The copy has no times, so the original is read instead. Another client's turns are left to its
            # own reader, and those in a fork to the parent.
            following: list[Json] = []
            copied = _copied_rows(rows, following)
            if original:
                yield from original.items()
            elif is_task and session.kind == "main":
                yield from _task_items(session, copied)
            yield from (row for row in copied if isinstance(row, str))
            rows = chain(following, rows)
        yield from SessionTurns(session, is_scheduled=is_lead and origin.get("mode") == "automation").items(
            rows
        )

    yield from document_batches(session, items, cursor, source.size)


def _copied_rows(rows: Iterator[Json | str], following: list[Json]) -> Iterator[Json | str]:
    """The rows that the session was started with. The first of its own is put into `following`."""
    for row in rows:
        text = content_text(row.get("content")) if isinstance(row, dict) and row.get("role") == "user" else ""
        if isinstance(row, dict) and text.startswith("<user_input"):
            following.append(row)
            return
        yield row
        if text.rpartition("\n")[2].startswith(_END_OF_TASK):
            return


def _task_items(session: SessionInfo, rows: Iterable[Json | str]) -> Iterator[Item]:
    turns = TaskTurns(session, is_dated=False)
    yield Mark.GAP  # The copy may have less than the task that was stored.
    for row in rows:
        yield from [row] if isinstance(row, str) else turns.take(row, session.created)


def _session_info(path: Path, fields: Json, manifest: Json) -> SessionInfo:
    stem, metadata = path.name.removesuffix(SUFFIX), as_dict(manifest.get("metadata"))
    lead = as_text(manifest.get("session_id")) or path.absolute().parent.name
    name = as_text(fields.get("sessionId"))
    is_subagent = fields.get("agent", "subagent" if manifest and stem != lead else "lead") != "lead"
    forked_from = as_text(as_dict(metadata.get("fork")).get("forkedFromSessionId"))
    git = as_dict(metadata.get("git"))
    session = SessionInfo(
        id=name or stem,
        kind=session_kind(is_subagent=is_subagent, is_fork=bool(forked_from)),
        cwd=as_text(manifest.get("cwd")) or as_text(manifest.get("workspace_root")),
        remote=as_text(git.get("url")),
        branches=tuple(filter(None, [as_text(git.get("branch"))])),
        scripted=manifest.get("interactive") is False,
    )
    if is_subagent:
        parent = as_text(as_dict(fields.get("origin")).get("parentThreadId")) or lead
        return replace(session, id=name if name not in ("", parent) else f"{parent}__{stem}", parent=parent)
    title = as_text(metadata.get("title"))
    is_from_prompt = title.rstrip(".…").strip() in as_text(manifest.get("prompt")) or not manifest.get(
        "prompt"
    )
    created = as_time(manifest.get("started_at"))
    return replace(session, parent=forked_from, created=created, title="" if is_from_prompt else title)
