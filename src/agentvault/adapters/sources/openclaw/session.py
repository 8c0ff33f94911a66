"""What OpenClaw adds to pi's entries."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from agentvault.adapters.formats.values import as_dict, as_text, read_object
from agentvault.adapters.keys import digest
from agentvault.adapters.records import Message, SessionInfo, session_kind
from agentvault.adapters.sources import pi
from agentvault.adapters.sources.openclaw import speakers
from agentvault.adapters.tools import make_call_as

CHECKPOINT = ".checkpoint."


class Listing(Struct, frozen=True):
    """What the client's list of sessions says about one."""

    key: str = ""  # Its route, such as `agent:main:telegram:group:42`.
    title: str = ""
    spawner: str = ""


class _Body(pi.Body, rename="camel", gc=False):
    provenance: Any = None
    details: Any = None
    marks: Any = field(default=None, name="__openclaw")


class Row(pi.Row, rename="camel", gc=False):
    message: _Body | str | None = None
    target_id: Any = None
    append_mode: Any = None


class _State(pi.State, omit_defaults=True):
    reply: str = ""  # A hash of the latest.


@lru_cache(maxsize=2)
def _listings(index: Path, modified: int) -> dict[str, Listing]:
    entries = {key: as_dict(entry) for key, entry in read_object(index).items()}
    return {
        as_text(entry.get("sessionId")): Listing(
            key,
            as_text(entry.get("label")),
            as_text(entries.get(as_text(entry.get("spawnedBy")), {}).get("sessionId")),
        )
        for key, entry in entries.items()
    }


class OpenClawSession(pi.PiSession):
    state: _State
    state_type = _State
    decoder = msgspec.json.Decoder(Row)

    @cached_property
    def listing(self) -> Listing:
        index = self.path.with_name("sessions.json")
        try:
            return _listings(index, index.stat().st_mtime_ns).get(self.state.id, Listing())
        except OSError:
            return Listing()

    @cached_property
    def _owners(self) -> set[str]:
        """The settings are beside `agents`, three folders above a transcript or a database."""
        settings = read_object(self.path.parent.parent.parent.parent / "openclaw.json")
        listed = as_dict(settings.get("commands")).get("ownerAllowFrom")
        return {speakers.bare_id(str(each)) for each in listed} - {"*"} if isinstance(listed, list) else set()

    def session(self) -> SessionInfo:
        state, listing = self.state, self.listing
        named = self.path.name.partition(".")[0]
        info = SessionInfo(
            id=state.id or named,
            kind=session_kind(is_subagent=":subagent:" in listing.key, is_fork=bool(state.parent)),
            parent=listing.spawner or state.parent,
            created=state.created,
            title=listing.title or self.title,
            cwd=state.cwd,
            scripted=speakers.is_automated(listing.key),
        )
        if CHECKPOINT in self.path.name:  # Its header has an ID of its own.
            return replace(info, id=named, kind="main", parent="", created=None)
        return info

    def take(self, row: pi.Row) -> bool:
        return super().take(row) or row.type in ("leaf", "reset")

    def _key(self, row: pi.Row, moment: object, *content: object) -> str:
        """To shorten old output, the client appends the later messages again under new IDs."""
        if not moment:
            return super()._key(row, moment, *content)
        return digest(msgspec.json.encode([self.state.cwd, moment, *content]))

    def _prompt(self, key: str, body: Any, text: str) -> None:
        is_owner = as_dict(body.marks).get("senderIsOwner")
        role, words = speakers.prompt(
            text, as_dict(body.provenance), is_owner, self.listing.key, self._owners
        )
        self.state.reply = ""
        if words:
            routine = role == "client" and speakers.is_routine(words)
            self.records.append(
                Message(key=key, time=self.state.time, role=role, text=words, boilerplate=routine)
            )

    def _reply(self, key: str, body: pi.Body, text: str) -> None:
        """A reply that is delivered to a chat may be recorded a second time."""
        words = speakers.reply_text(text)
        if words and not (body.model == "delivery-mirror" and digest(words) == self.state.reply):
            self.state.reply = digest(words)
            self._add_message(key, "assistant", words)

    def _has_failed(self, body: Any) -> bool:
        details = as_dict(body.details)
        return bool(body.is_error or details.get("exitCode") or details.get("status") in ("error", "failed"))

    def _call(self, key: str, request: dict[str, Any], nested: bool) -> None:
        tool, arguments = as_text(request.get("name")), as_dict(request.get("arguments"))
        if tool == "tool_call" and as_text(arguments.get("id")):  # A tool that the model had to search for.
            tool, arguments = arguments["id"].rpartition(":")[2], as_dict(arguments.get("args"))
        like = "bash" if tool == "exec" else tool
        call = make_call_as(like, key, self.state.time, tool, arguments, self.state.cwd)
        self.records.append(replace(call, nested=nested))
