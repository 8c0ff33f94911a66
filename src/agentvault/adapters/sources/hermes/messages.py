"""Hermes's messages, which are in OpenAI's form.

Hermes often writes a message again, with a new row and a new time. So a key is made of the content, and
a copy is known by repeating an earlier message at the moment of a compaction or a branch.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from agentvault.adapters import spoken
from agentvault.adapters.batches import Item, Keys, Mark, make_key
from agentvault.adapters.formats.values import (
    as_dict,
    as_dicts,
    as_text,
    as_time,
    content_text,
    embedded_json,
)
from agentvault.adapters.records import Call, Message, Record, Result, Role, SessionInfo
from agentvault.adapters.sources.hermes import speakers
from agentvault.adapters.tools import make_call_as

Row = dict[str, Any]

_COPYING_SECONDS = 1.0
_JSON_CONTENT = "\x00json:"
# When nobody answers a question in time, the client does.
_UNANSWERED = ("The user did not provide a response", "[user did not respond", "[oneshot mode")


def _text(row: Row) -> str:
    content = row.get("content")
    if isinstance(content, str) and content.startswith(_JSON_CONTENT):
        content = embedded_json(content.removeprefix(_JSON_CONTENT))
    return content_text(content)


def _requests(row: Row) -> list[dict[str, Any]]:
    calls = row.get("tool_calls")
    return as_dicts(embedded_json(calls) if isinstance(calls, str) else calls)


def _identity(row: Row, text: str) -> str:
    """A copy may have shorter output and arguments, so calls and results count only by their IDs."""
    names = [row.get("tool_call_id"), *(request.get("id") for request in _requests(row))]
    return make_key(row.get("role"), names if any(names) else text.strip())


class Conversation:
    def __init__(self, session: SessionInfo, speaker: Role, copied_at: Sequence[float] = ()) -> None:
        self._session, self._speaker = session, speaker
        self._copied_at = sorted(copied_at)
        self._last_copy = 0.0
        self._seen: dict[str, set[float | None]] = {}  # The times at which each message came.
        self._keys = Keys(session.id)
        self._calls: dict[str, Call] = {}

    def inherit(self, rows: Iterable[Row]) -> None:
        """Take note of the messages of the session that this one continues."""
        for row in rows:
            summary, text = speakers.split_summary(_text(row))
            self._seen.setdefault(_identity(row, text), set()).add(as_time(row.get("timestamp")))
            self._seen.setdefault(make_key(summary), set())

    def items(self, rows: Iterable[Row | str]) -> Iterator[Item]:
        for row in rows:
            if isinstance(row, str):
                yield row
                continue
            if row.get("role") not in ("user", "assistant", "tool"):
                if row.get("role") not in ("system", "session_meta"):
                    yield Mark.UNKNOWN
                continue
            time, text = as_time(row.get("timestamp")), _text(row)
            if row["role"] != "tool":
                summary, text = speakers.split_summary(text)
                if summary and make_key(summary) not in self._seen:
                    self._seen[make_key(summary)] = set()
                    yield Mark.GAP
                    yield Message(key=self._keys.next(summary), time=time, role="summary", text=summary)
            identity = _identity(row, text)
            if self._is_copy(identity, time):
                continue
            is_undone = row.get("active") == 0 and not row.get("compacted")
            for record in self._records(self._keys.next(identity), time, row, text):
                yield replace(record, abandoned=True) if is_undone else record

    def _is_copy(self, identity: str, time: float | None) -> bool:
        times = self._seen.setdefault(identity, set())
        is_copy = False
        if times and time:
            nearest = bisect_left(self._copied_at, time - _COPYING_SECONDS)
            moments = [*self._copied_at[nearest : nearest + 1], self._last_copy]
            is_copy = time in times or any(abs(time - moment) <= _COPYING_SECONDS for moment in moments)
            if is_copy:
                self._last_copy = time  # A long branch takes a while to copy.
        times.add(time)
        return is_copy

    def _records(self, key: str, time: float | None, row: Row, text: str) -> Iterator[Record]:
        if row["role"] == "tool":
            yield from self._result(key, time, as_text(row.get("tool_call_id")), text)
        elif row["role"] == "user":
            role, words = speakers.prompt(text, "other_agent" if row.get("observed") else self._speaker)
            if words:
                yield Message(key=key, time=time, role=role, text=words)
        else:
            if text.strip() not in ("", "(empty)", "[SILENT]"):
                yield Message(key=key, time=time, role="assistant", text=text.strip())
            for index, request in enumerate(_requests(row)):
                call = self._call(f"{key}/{index}", time, as_dict(request.get("function")) or request)
                self._calls[as_text(request.get("id"))] = call
                yield call

    def _call(self, key: str, time: float | None, function: dict[str, Any]) -> Call:
        tool, given = as_text(function.get("name")), function.get("arguments")
        arguments = as_dict(embedded_json(given) if isinstance(given, str) else given)
        if tool == "tool_call" and as_text(arguments.get("name")):  # A tool that the model had to search for.
            tool, arguments = arguments["name"], as_dict(arguments.get("arguments"))
        like = "bash" if tool == "terminal" else tool
        if tool == "patch" and arguments.get("mode") != "patch":
            like = "edit"
        return make_call_as(like, key, time, tool, arguments, self._session.cwd)

    def _result(self, key: str, time: float | None, name: str, content: str) -> Iterator[Record]:
        call = self._calls.pop(name, None)
        call_key = call.key if call else key
        own_text, fields, steering = speakers.split_result(content)
        text, failed = speakers.outcome(own_text, fields)
        result = Result(key=f"{call_key}/result", time=time, call=call_key, text=text, failed=failed)
        yield result
        answer = as_text(fields.get("user_response")).strip()
        is_given = self._speaker == "user" and not answer.startswith(_UNANSWERED)
        if call and call.tool == "clarify" and answer and is_given:
            yield spoken.answer(result, as_text(fields.get("question")), answer)
        for number, words in enumerate(steering):
            yield Message(key=f"{key}/{number}", time=time, role=self._speaker, text=words.strip())
