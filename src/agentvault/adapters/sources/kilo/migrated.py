"""A task that Kilo has copied into its database stays one session, with the keys that it had as a task."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters.batches import Item, Mark
from agentvault.adapters.formats.json_document import Json
from agentvault.adapters.formats.values import as_dict, as_text
from agentvault.adapters.records import SessionInfo
from agentvault.adapters.sources.cline import tasks
from agentvault.adapters.sources.cline.task_turns import TaskTurns
from agentvault.adapters.sources.opencode_turns import Turn


def session_id(task: str) -> str:
    """The ID that Kilo gives the task when it migrates it, whether or not it has yet."""
    return f"ses_migrated_{hashlib.sha1(task.encode('utf-8', 'replace')).hexdigest()[:26]}"


def split_migrated(
    roots: Sequence[Path], session: SessionInfo, task: str, turns: Iterator[Turn | str]
) -> tuple[SessionInfo, Iterable[Item], Iterable[Turn | str]]:
    """The session, the items of the task that it began as, and its later turns. `task` is its slug."""
    later = (turn for turn in turns if isinstance(turn, str) or not turn.is_migrated)
    if not session.id.startswith("ses_migrated_"):
        return session, (), later  # In a fork, the task's turns are the parent's.
    # The migration dates a session by its end, titles it with its prompt, and makes up its project's ID.
    session = replace(session, kind="main", created=None, title="", commit="")
    if original := tasks.find_task(task, roots, tasks.KILO):  # The copy lacks tokens and the order of parts.
        parent = session_id(original.session.parent) if original.session.parent else ""
        cwd = original.session.cwd or session.cwd
        return replace(original.session, id=session.id, parent=parent, cwd=cwd), original.items(), later
    following: list[Turn | str] = []
    return session, _copied_items(replace(session, id=task), turns, following), _after(following, later)


def _after(following: list[Turn | str], later: Iterator[Turn | str]) -> Iterator[Turn | str]:
    """`following` is filled only while the task's items are taken."""
    yield from chain(following, later)


def _copied_items(
    task: SessionInfo, turns: Iterator[Turn | str], following: list[Turn | str]
) -> Iterator[Item]:
    yield Mark.GAP  # The copy has less than the task that may have been stored.
    reader = TaskTurns(task, is_dated=True)
    replied = None
    for turn in turns:
        if isinstance(turn, str):
            yield turn
            continue
        if not turn.is_migrated:
            following.append(turn)
            return
        texts = [as_text(part.get("text")) for part in turn.parts if part.get("type") == "text"]
        tools = [part for part in turn.parts if part.get("type") == "tool"]
        if turn.reply:  # Its role is "empty" if it only made calls.
            replied = turn.time
            yield from reader.take(_message("assistant", replied, texts, map(_use, tools)), replied)
            continue
        if tools:  # The migration has moved each call to the message with its result.
            yield from reader.take(_message("assistant", replied, [], map(_use, tools)), replied)
        if replied is None and texts and not texts[0].startswith("<"):
            texts = [f"<task>\n{texts[0]}\n</task>"]
        texts.sort(key=lambda text: not text.startswith("["))  # A result's heading comes before it.
        yield from reader.take(_message("user", turn.time, texts, map(_result, tools)), turn.time)


def _message(role: str, time: float | None, texts: list[str], blocks: Iterable[Json]) -> Json:
    return {
        "role": role,
        "ts": time,
        "content": [*({"type": "text", "text": text} for text in texts), *blocks],
    }


def _use(part: Json) -> Json:
    # The result that the model gave with `attempt_completion` is in a text part already.
    given = {} if part.get("tool") == "attempt_completion" else as_dict(part.get("state")).get("input")
    return {"type": "tool_use", "id": part.get("callID"), "name": part.get("tool"), "input": given}


def _result(part: Json) -> Json:
    output = as_dict(part.get("state")).get("output")
    return {"type": "tool_result", "tool_use_id": part.get("callID"), "content": output}
