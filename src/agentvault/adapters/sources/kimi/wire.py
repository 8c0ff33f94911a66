"""Kimi Code's log for one agent. `context.*` rows are the conversation, and other rows repeat parts of it."""

import html
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentvault.adapters.batches import make_key
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, content_text, read_object
from agentvault.adapters.injected import between
from agentvault.adapters.keys import is_random
from agentvault.adapters.records import Call, Result, SessionInfo, session_kind
from agentvault.adapters.sources.kimi.turns import Turns, TurnsState, typed_text
from agentvault.adapters.usage import make_usage

# By the part of a row's type before the first dot.
_BOOKKEEPING = {
    *("agent", "config", "cron", "file_history", "forked", "full_compaction", "goal", "interaction", "llm"),
    *("interruptionReminder", "mcp", "metadata", "micro_compaction", "permission", "plan", "plan_mode"),
    *("plugin", "profile", "prompt", "runtime", "subagent", "swarm_mode", "task", "token_counting", "tools"),
    *("tower_mode", "turn"),
}
_CONTEXT_BOOKKEEPING = ("context.clear", "context.undo", "context.undone", "context.update_token_count")
_INJECTED = ("injection", "retry", "hook_result", "skill_activation", "plugin_command", "compaction_summary")


class _Row(Struct, rename="camel", gc=False):
    type: Any = None
    time: Any = None
    message: Any = None
    event: Any = None
    summary: Any = None
    context_summary: Any = None
    count: Any = None
    model: Any = None
    usage: Any = None


class _State(TurnsState, omit_defaults=True):
    model: str = ""  # Of the latest request. The row with its usage has only an alias.
    command: str = ""  # The key of the person's latest shell command.


class Wire(Turns[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Row)

    @cached_property
    def _place(self) -> tuple[Path, str]:
        """The session's folder and the agent's name. A copy elsewhere is named after its file or folder."""
        path = self.path
        if path.parent.parent.name == "agents":
            return path.parents[2], path.parent.name
        return path.parent if path.stem == "wire" else path.with_suffix(""), "main"

    @cached_property
    def _about(self) -> dict[str, Any]:
        return read_object(self._place[0] / "state.json")

    @cached_property
    def _original(self) -> str:
        """The older client's session that this one was imported from, if that is still there to be read."""
        custom = as_dict(self._about.get("custom"))
        is_there = os.path.exists(as_text(custom.get("kimi_cli_source_path")))
        return as_text(custom.get("kimi_cli_session_id")) if is_there else ""

    def session(self) -> SessionInfo:
        about, main, agent = self._about, self._place[0].name, self._place[1]
        spawner = as_text(as_dict(as_dict(about.get("agents")).get(agent)).get("parentAgentId")) or "main"
        is_subagent = agent != "main"
        is_named = about.get("isCustomTitle") or about.get("titleKind") in ("custom", "generated")
        parent = as_text(about.get("forkedFrom")) or self._original
        if is_subagent:
            parent = main if spawner == "main" else f"{main}-{spawner}"
        return SessionInfo(
            id=f"{main}-{agent}" if is_subagent else main,
            kind=session_kind(is_subagent=is_subagent, is_fork=bool(parent)),
            parent=parent,
            created=as_time(about.get("createdAt")),
            title=as_text(about.get("title")) if is_named and not is_subagent else "",
            cwd=self.state.cwd,
        )

    def take(self, row: _Row) -> bool:
        state, kind = self.state, as_text(row.type)
        state.time = as_time(row.time) or state.time
        state.cwd = state.cwd or as_text(self._about.get("cwd") or self._about.get("workDir"))
        if kind == "context.append_message":
            return (not row.time and bool(self._original)) or self._message(row, as_dict(row.message))
        if kind == "context.append_loop_event":
            return self._event(row, as_dict(row.event))
        if kind == "context.apply_compaction":
            text = content_text(as_dict(row.summary).get("content") or row.summary or row.context_summary)
            self.add(self._key(row, None, text), "summary", text)
        elif kind == "llm.request":
            state.model = as_text(row.model)
        elif kind == "usage.record":
            tokens = as_dict(row.usage)
            self.usage += make_usage(
                self._key(row, None, tokens),
                state.time,
                state.model or row.model,
                input=tokens.get("inputOther"),
                output=tokens.get("output"),
                cache_read=tokens.get("inputCacheRead"),
                cache_write=tokens.get("inputCacheCreation"),
            )
        else:
            return kind.partition(".")[0] in _BOOKKEEPING or kind in _CONTEXT_BOOKKEEPING
        return True

    def _key(self, row: _Row, name: object, content: object) -> str:
        """A fork keeps each row's time and ID. An imported row has neither."""
        if is_random(as_text(name)):
            return as_text(name)
        moment = row.time or (self.path.parents[2].name, self.line)
        return make_key(self.path.parents[2].parent.name, self.path.parent.name, moment, content)

    def _message(self, row: _Row, message: dict[str, Any]) -> bool:
        origin, content = as_dict(message.get("origin")), message.get("content")
        kind, text = origin.get("kind"), content_text(content)
        key = self._key(row, message.get("id"), [text, message.get("toolCallId")])
        if origin.get("trigger") == "user-slash":
            self.add(key, "user", _slash_command(origin))
        elif kind == "shell_command":
            self._shell(key, origin, text)
        elif kind == "user":
            # Each skill that the prompt names has its text in a block before the prompt.
            skills = len(as_dicts(origin.get("skillActivations")))
            self.add(key, "user", typed_text(as_dicts(content)[skills:] if skills else content))
        elif kind is None:
            return self.add_context_message(key, message)
        elif kind not in _INJECTED:
            self.add(key, "other_agent" if origin.get("name") == "subagent" else "client", typed_text(text))
        return True

    def _shell(self, key: str, origin: dict[str, Any], text: str) -> None:
        state = self.state
        if origin.get("phase") == "input":
            state.command, command = key, html.unescape(between(text, "bash-input").strip())
            self.records.append(Call(key=key, time=state.time, tool="shell", command=command, by_user=True))
        elif call := state.command:
            state.command = ""
            output = html.unescape(between(text, "bash-stdout") + between(text, "bash-stderr"))
            failed = bool(origin.get("isError"))
            self.records.append(
                Result(key=f"{call}/result", time=state.time, call=call, text=output, failed=failed)
            )

    def _event(self, row: _Row, event: dict[str, Any]) -> bool:
        kind, name = event.get("type"), as_text(event.get("toolCallId"))
        if kind == "content.part":
            text = content_text([event.get("part")])
            self.add(self._key(row, event.get("uuid"), text), "assistant", text)
        elif kind == "tool.call":
            # Early versions gave it the provider's ID of the call, which may recur.
            key = self._key(row, None, [event.get("uuid"), name])
            self.add_call(key, name, as_text(event.get("name")), event.get("args"))
        elif kind == "tool.result":
            result = as_dict(event.get("result"))
            text = content_text(result.get("output"))
            self.add_result(self._key(row, None, name), name, text, bool(result.get("isError")))
        else:
            return kind in ("step.begin", "step.end")
        return True


def _slash_command(origin: dict[str, Any]) -> str:
    if origin.get("kind") == "plugin_command":
        name = f"{as_text(origin.get('pluginId'))}:{as_text(origin.get('commandName'))}"
        return f"/{name} {as_text(origin.get('commandArgs'))}"
    return f"/{as_text(origin.get('skillName'))} {as_text(origin.get('skillArgs'))}"
