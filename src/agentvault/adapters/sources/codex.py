"""Codex: one rollout file for each thread, an index of the threads' names, and a log of prompts."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.values import decode_json
from agentvault.adapters.keys import digest
from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.sources.codex_log import LOG_NAME, PromptLog
from agentvault.adapters.sources.codex_names import (
    codex_home,
    is_rollout,
    thread_in_name,
    thread_names,
)
from agentvault.adapters.sources.codex_rewinds import CodexRewinds, with_reverts
from agentvault.adapters.sources.codex_rollout import Rollout
from agentvault.adapters.sources.codex_speakers import corrected
from agentvault.core.machine import Machine


class CodexAdapter(Adapter):
    name = "codex"
    description = "Codex CLI, IDE extension and app"
    version = 2

    def roots(self, machine: Machine) -> list[Path]:
        return locations.codex(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.name != LOG_NAME:
            yield from self._rollouts(root)
        for log in self.prompt_logs(root):
            for source in find_sources(log, is_rollout):
                yield replace(source, is_log=True)

    def prompt_logs(self, root: Path) -> list[Path]:
        log = root.with_name(LOG_NAME) if root.name in ("sessions", LOG_NAME) else root / LOG_NAME
        return [log] if os.path.isfile(log) else []

    def _rollouts(self, root: Path) -> Iterator[Source]:
        """A rename leaves the rollout as it is, so the thread's name is part of the stamp."""
        names = thread_names(codex_home(root))
        for source in with_reverts(find_sources(root, is_rollout)):
            if names and (name := names.get(thread_in_name(source.path))):
                source = replace(source, stamp=f"{source.stamp}:{digest(name)[:8]}")
            yield source

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.is_log:
            yield from PromptLog.read(source, cursor)
            return
        if source.path.suffix.lower() == ".json":
            yield from Rollout.read_document(source, cursor, _document_rows)
            return
        has_grown = False
        for batch in Rollout.read(source, cursor, CodexRewinds(source)):
            has_grown = True
            yield batch
        thread = thread_in_name(source.path)
        if cursor and not has_grown and (name := thread_names(codex_home(source.path)).get(thread)):
            yield Batch(cursor=cursor, session=SessionInfo(id=thread, title=name))

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        return corrected(session, records)


class _Document(Struct):
    session: msgspec.Raw
    items: list[msgspec.Raw]


def _document_rows(data: bytes) -> list[msgspec.Raw]:
    document = decode_json(msgspec.json.Decoder(_Document), data)
    return [document.session, *document.items]
