"""Claude Code: one file of JSON lines for each session and each subagent, under `projects/<slug>/`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import field
from msgspec.structs import replace

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.jsonl import Part
from agentvault.adapters.formats.values import as_dict, as_text, as_time
from agentvault.adapters.keys import digest, remember
from agentvault.adapters.records import Record, SessionInfo, session_kind
from agentvault.adapters.sources.claude_code_log import LOG_NAME, PromptLog
from agentvault.adapters.sources.claude_code_names import indexed_title, subagent_title
from agentvault.adapters.sources.claude_code_rewinds import ClaudeCodeRewinds
from agentvault.adapters.sources.claude_code_rows import WARM_UP, Row, blocks_of, is_warm_up
from agentvault.adapters.sources.claude_code_stored import corrected
from agentvault.adapters.sources.claude_code_turns import Turns, TurnState
from agentvault.adapters.sources.claude_code_usage import running_costs
from agentvault.core.machine import Machine

_NOT_TRANSCRIPTS = {LOG_NAME, "journal.jsonl"}
_OTHER_FOLDERS = {"tool-results", "model-calls"}
# Subagents that the client runs for its own purposes.
_HOUSEKEEPING = ("agent-acompact-", "agent-aprompt_suggestion-")
_BOOKKEEPING = {
    *("progress", "frame-link", "relocated", "last-prompt", "mode", "permission-mode"),
    *("tools-used", "call-started", "atis-latch", "file-history-snapshot", "agent-setting"),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob", "agent-color", "tag"),
    *("bridge-session", "attribution-snapshot", "content-replacement"),
}
_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use", "tool_result", "image", "document")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PULL_REQUEST = re.compile(r"(https://\S+?)/(?:pull|pull-requests|-/merge_requests)/\d+")
# A title replaces only one of the same rank or lower.
_INDEXED, _AGENT_NAME, _GENERATED, _CHOSEN = range(4)
_RECENT_BRANCHES = 100  # Looking through all would be quadratic.
_TIE_BREAK_SECONDS = 0.001  # Puts a session after the one whose rows it repeats, times included.


class ClaudeCodeAdapter(Adapter):
    name = "claude-code"
    description = "Claude Code sessions and subagents"
    version = 2

    def roots(self, machine: Machine) -> list[Path]:
        return locations.claude_code(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.name != LOG_NAME:
            yield from find_sources(root, _is_transcript, _OTHER_FOLDERS)
        for log in self.prompt_logs(root):
            for source in find_sources(log, _is_transcript):
                yield replace(source, is_log=True)

    def prompt_logs(self, root: Path) -> list[Path]:
        log = root.with_name(LOG_NAME) if root.name in ("projects", LOG_NAME) else root / LOG_NAME
        return [log] if os.path.isfile(log) else []

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.is_log:
            return PromptLog.read(source, cursor)
        return _Transcript.read(source, cursor, ClaudeCodeRewinds())

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        return session, list(corrected(records))


def _is_transcript(name: str) -> bool:
    return name.endswith(".jsonl") and name not in _NOT_TRANSCRIPTS and not name.startswith(_HOUSEKEEPING)


class _State(TurnState, omit_defaults=True):
    subagent: bool = False
    scripted: bool = False
    warm_up: bool = False
    greeting_line: int = 0
    created: float | None = None
    begun: bool = False  # The session has a record of its own, which settles `created`.
    title_rank: int = _INDEXED
    linked: str = ""  # A hash of the repository of its first pull request.
    branches: list[str] = field(default_factory=list)
    # The subagent that each recent inline row belongs to.
    sidechains: dict[str, str] = field(default_factory=dict)


class _Transcript(Turns[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(Row)

    def __init__(self, path: Path, state: _State) -> None:
        super().__init__(path, state)
        self.title = self.remote = self.main_folder = self.commit = ""
        self.summaries: dict[str, str] = {}
        self.inline: dict[str, Part] = {}

    def session(self) -> SessionInfo:
        state = self.state
        return SessionInfo(
            id=state.id,
            kind=session_kind(is_subagent=state.subagent, is_fork=bool(state.parent)),
            parent=state.parent,
            created=state.created,
            title=self.title,
            cwd=state.cwd,
            remote=self.remote,
            main_folder=self.main_folder,
            commit=self.commit,
            scripted=state.scripted,
            branches=tuple(dict.fromkeys(state.branches)),
        )

    def drain_others(self) -> list[Part]:
        parts, self.inline = list(self.inline.values()), {}
        return parts

    def take(self, row: Row) -> bool:
        state, kind = self.state, as_text(row.type)
        state.time = as_time(row.timestamp) or state.time
        if not state.begun and state.time and not state.greeting_line:
            # A fork's copies keep their old times, but the queue rows above them bear the fork's own.
            state.created = max(state.created or 0, state.time)

        if kind in ("user", "assistant"):
            return self._turn(row)
        if kind == "attachment":
            records = list(self.queued_prompt(row))
            if records:
                self._update_session(row)
            self._add(row, records)
        elif kind == "system":
            records = list(self.system(row))
            if records:
                self._update_session(row)
            self._add(row, records)
        elif kind == "queue-operation":
            self._add(row, list(self.queue_operation(row)))
        elif kind == "custom-title":
            self._name(as_text(row.custom_title), _CHOSEN)
        elif kind == "ai-title":
            self._name(as_text(row.ai_title), _GENERATED)
        elif kind == "agent-name":
            self._name(as_text(row.agent_name), _AGENT_NAME)
        elif kind == "worktree-state":
            worktree = as_dict(row.worktree_session)
            self.main_folder = as_text(worktree.get("originalCwd")) or self.main_folder
            self.commit = as_text(worktree.get("originalHeadCommit")) or self.commit
        elif kind == "pr-link":
            self._link(as_text(row.pr_url))
        elif kind == "cost-state":
            self.usage += running_costs(row, state.time)
        elif kind == "summary":
            # Most of these describe other sessions, so one counts only once its leaf turns up here.
            self.summaries[as_text(row.leaf_uuid)] = as_text(row.summary)
        else:
            if row.is_sidechain:
                self._add(row, [])
            return kind in _BOOKKEEPING
        return not self.has_unknown_origin(row)

    def _link(self, url: str) -> None:
        """A link may be written before the command that shows where it was made. It is repeated later."""
        state, found = self.state, _PULL_REQUEST.match(url)
        if found:
            state.linked = state.linked or digest(found[1])
            if state.has_pull_request and not state.has_left and state.linked == digest(found[1]):
                self.remote = found[1]

    def _name(self, title: str, rank: int) -> None:
        if title and rank >= self.state.title_rank:
            self.title, self.state.title_rank = title, rank

    def _turn(self, row: Row) -> bool:
        state = self.state
        first = not state.id
        blocks = blocks_of(row)
        self._update_session(row)
        if first and state.subagent and row.type == "assistant" and not row.parent_uuid:
            # Some versions leave a subagent's prompt out. It was a warm-up unless more follows.
            state.greeting_line = self.hold(row)
        elif not state.warm_up:
            if state.greeting_line:
                greeting = self.held(state.greeting_line) or Row()
                state.greeting_line = 0
                self._add(greeting, list(self.assistant(greeting, blocks_of(greeting), state.created)))
            if row.type == "user":
                self._add(row, list(self.user(row, blocks)))
            else:
                self._add(row, list(self.assistant(row, blocks, state.time)))
        return bool(blocks) and blocks[0].get("type") in _BLOCKS and not self.has_unknown_origin(row)

    def _update_session(self, row: Row) -> None:
        state = self.state
        if not state.id:
            stem, session = self.path.stem, as_text(row.session_id)
            state.scripted = as_text(row.entrypoint).startswith("sdk")
            if stem.startswith("agent-") or (row.is_sidechain and row.agent_id and stem != session):
                state.id = as_text(row.agent_id) or stem.removeprefix("agent-")
                state.subagent = True
                state.parent = session
                state.warm_up = is_warm_up(row)
                self._name(subagent_title(self.path), _GENERATED)
            else:
                state.id = stem if _UUID.fullmatch(stem) else session or stem
                self._name(indexed_title(self.path.parent, state.id), _INDEXED)
        state.cwd = state.cwd or as_text(row.cwd)
        branch = as_text(row.git_branch)
        if branch and branch != "HEAD" and branch not in state.branches[-_RECENT_BRANCHES:]:
            state.branches.append(branch)
        if self.summaries:
            self._name(self.summaries.get(as_text(row.uuid), ""), _GENERATED)

    def _add(self, row: Row, records: list[Record]) -> None:
        state = self.state
        branch, cwd = as_text(row.git_branch), as_text(row.cwd)
        cwd = "" if cwd == state.cwd else cwd
        if branch or cwd:
            records = [replace(record, branch=branch, cwd=cwd) for record in records]
        if row.is_sidechain and state.id and not state.subagent:
            self._add_inline(row, records)
            return
        self.records += records
        if state.begun or not records:
            return
        source = as_text(as_dict(row.forked_from).get("sessionId") or row.session_id)
        copied = not state.subagent and source not in ("", state.id)
        if copied:
            state.parent = source
        if (copied or state.subagent) and state.created:
            state.created += _TIE_BREAK_SECONDS
        state.begun = not copied

    def _add_inline(self, row: Row, records: list[Record]) -> None:
        """Version 1 wrote its subagents into the parent's file, each as a chain that starts afresh."""
        state, uuid = self.state, as_text(row.uuid)
        chain = state.sidechains.pop(as_text(row.parent_uuid), None)
        if chain is None and row.parent_uuid and state.sidechains:
            chain = next(reversed(state.sidechains.values()))
        created = None if chain else state.time
        chain = chain or (WARM_UP if is_warm_up(row) else uuid or f"{state.id}-subagent")
        remember(state.sidechains, uuid, chain)
        if records and chain != WARM_UP:
            info = SessionInfo(
                id=chain,
                kind="subagent",
                parent=state.id,
                created=created,
                cwd=state.cwd,
                branches=tuple(state.branches[-1:]),
            )
            self.inline.setdefault(chain, (info, []))[1].extend(records)
