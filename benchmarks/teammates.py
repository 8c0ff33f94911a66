"""`real-home` held by a teammate, against the same history held locally: are the answers the same?"""

import json
import os
import random
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import msgspec

from agentvault import Memory
from agentvault.adapters.records import Call, Edit, Result
from agentvault.core.remotes import Remote, remove_remote
from agentvault.history.catalogue.sessions import Filter
from agentvault.history.extract.errors import diagnostics
from agentvault.hooks.answer import answer
from agentvault.hooks.events import parse_event
from agentvault.workspace.workspace import open_workspace
from benchmarks import datasets
from benchmarks.scratch import scratch_home
from benchmarks.tables import Row, number, table

_SAMPLE = 48
_WHOLE_HANDOFF = 20_000  # Tokens. At a tight budget, the line that names the author pushes another out.
_OF_THE_CHECKOUT = ("since", "git", "plan", "notices", "author", "machine", "project")

Ask = Callable[[Memory, Any, str], object]  # The last argument is what follows the name in a ref.


def _git(folder: Path, *arguments: str, when: float = 1e9) -> str:
    date = f"@{int(when)} +0000"
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.invalid"]
    env = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True).stdout.decode()


def _apply(edit: Edit, file: Path) -> None:
    """The text that an edit replaced is missing if no recorded edit wrote it. Then its own is appended."""
    text = file.read_text("utf-8") if edit.old and file.exists() else ""
    text = text.replace(edit.old, edit.new, 1) if edit.old and edit.old in text else f"{text}{edit.new}\n"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def _rebuild_repository(memory: Memory, folder: Path) -> None:
    """`real-home` has no code, so the busiest project's edits are made again, a commit for a session."""
    folder.mkdir()
    _git(folder, "init", "-b", "main")
    _git(folder, "remote", "add", "origin", datasets.BUSIEST_REMOTE)
    with open_workspace(memory._ctx) as workspace:
        history, catalogue = workspace.history, workspace.stored_sessions()
        for document, _, ended in reversed(catalogue.select_with_times(Filter(datasets.BUSIEST_REMOTE))):
            cwd = f"{history.header(document).info.cwd}/"
            records = [each for _, each in history.records(document)]
            failed = {each.call for each in records if isinstance(each, Result) and each.failed}
            for call in records:
                for edit in call.edits if isinstance(call, Call) and call.key not in failed else ():
                    path = edit.path.removeprefix(cwd)
                    if path != edit.path and not re.search(r"(?:^|/)\.", path):
                        _apply(edit, folder / path)
            if _git(folder, "status", "--porcelain"):
                _git(folder, "add", "-A")
                _git(folder, "commit", "-m", "Work", when=ended + 1)


def _failures(memory: Memory) -> list[str]:
    with open_workspace(memory._ctx) as workspace:
        documents = workspace.stored_sessions().select(Filter())
        records = (each for document in documents for _, each in workspace.history.records(document))
        failed = (each.text for each in records if isinstance(each, Result) and each.failed)
        return [text for text in dict.fromkeys(failed) if diagnostics(text)]


def _plain(value: object) -> Any:
    """An answer without the author."""
    return json.loads(msgspec.json.encode(value).replace(b"@owner", b"").replace(b"Teammate: ", b"User: "))


def _decisions(memory: Memory, topic: str | None, _: str) -> object:
    return [(each.ref, each.text, each.superseded_by) for each in memory.decisions(topic).decisions]


def _why(memory: Memory, target: str, _: str) -> object:
    return [(each.ref, each.confidence, each.lines, each.request) for each in memory.why(target).sessions]


def _read(memory: Memory, name: str, suffix: str) -> object:
    return msgspec.structs.asdict(memory.read(name + suffix))["turns"]


def _handoff(memory: Memory, name: str, suffix: str) -> object:
    fields = msgspec.structs.asdict(memory.handoff(name + suffix, max_tokens=_WHOLE_HANDOFF))
    return {name: value for name, value in fields.items() if name not in _OF_THE_CHECKOUT}


def _cue(memory: Memory, failure: str, _: str) -> object:
    """The ref that it gives, and the steps."""
    fields = {"hook_event_name": "PostToolUseFailure", "session_id": str(time.time()), "error": failure}
    event = parse_event("claude-code", json.dumps(fields))
    reply = event and answer(memory._ctx, event)
    if not reply:
        return []
    _, first, *steps = json.loads(reply)["hookSpecificOutput"]["additionalContext"].split("\n")
    return [first.partition("(")[2].partition(" ")[0], *steps]


class Holders(NamedTuple):
    author: Memory  # Has the whole history.
    copy: Memory  # The author's second machine, which has the turns that were shared.
    teammate: Memory
    clone: Path


def _compared(name: str, ask: Ask, questions: Sequence[str | None], holders: Holders) -> Row:
    """A question that neither side has an answer to is timed, but not counted."""
    sides = ((holders.author, ""), (holders.copy, ""), (holders.teammate, "@owner"))
    replies: list[list[object]] = [[], [], []]
    taken: list[list[float]] = [[], [], []]
    for question in questions:
        for side, (memory, suffix) in enumerate(sides):
            start = time.perf_counter()
            reply = ask(memory, question, suffix)
            taken[side].append(1000 * (time.perf_counter() - start))
            replies[side].append(_plain(reply))
    ordered = map(sorted, taken)
    times = [f"{number(statistics.median(ms))} / {number(ms[len(ms) * 95 // 100])}" for ms in ordered]
    shares = []
    for local in replies[:2]:
        same = [mine == theirs for mine, theirs in zip(local, replies[2], strict=True) if mine or theirs]
        shares.append(f"{sum(same)} of {len(same)}")
    return [name, *shares, *times[1:]]


def questions_of(holders: Holders, data: Path, most: int) -> Iterator[tuple[str, Ask, list[str]]]:
    def sample(items: Sequence[str], count: int) -> list[str]:
        return random.Random(0).sample(list(items), min(max(1, count), len(items)))

    topics = [each.text for each in datasets.commit_queries(data)]
    yield "`decisions TOPIC`, the first ten", _decisions, sample(topics, most // 3)
    files = _git(holders.clone, "ls-files").splitlines()
    lines = [
        f"{file}:{at}"
        for file in files
        for at, line in enumerate((holders.clone / file).read_text("utf-8").split("\n"), 1)
        if line.strip()
    ]
    yield "`why` of a line", _why, sample(lines, most)
    yield "`why` of a file", _why, sample(files, most // 3)
    yield "`why` of a commit", _why, sample(_git(holders.clone, "rev-list", "HEAD").split(), most // 3)
    names = sample(sorted(each.ref for each in holders.copy.sessions(limit=1000).sessions), most // 2)
    yield "`read`, the first page", _read, names
    yield "`handoff REF`", _handoff, names
    yield "Error cues", _cue, sample(_failures(holders.author), most * 2)


def _all_decisions(holders: Holders) -> Row:
    *local, theirs = (
        {str(_plain([each.ref, each.text, each.superseded_by])) for each in found.decisions}
        for found in (memory.decisions(limit=100_000) for memory in holders[:3])
    )
    shares = [f"{len(mine & theirs)} of {len(mine | theirs)}" for mine in local]
    return ["Each decision, with its status", *shares, "", ""]


def _joined(home: Path, repository: Path, url: str) -> Memory:
    _git(repository, "clone", ".", str(home / "clone"))
    _git(home / "clone", "remote", "set-url", "origin", datasets.BUSIEST_REMOTE)
    with mock.patch.dict(os.environ, HOME=str(home), AGENTVAULT_HOME=str(home / "data")):
        memory = Memory(cwd=home / "clone")
    memory.remote.add(url)
    memory.sync()
    return memory


def share_real_home(data: Path, home: Path, owners_url: str, teammates_url: str) -> Holders:
    datasets.unpack_real_home(data, home)
    Memory().ingest()
    _rebuild_repository(Memory(), home / "repository")
    author = Memory(cwd=home / "repository")
    author.remote.setup(owners_url)
    author.remote.add(owners_url)
    for project in author.project.list().projects:
        author.remote.share(project.name, yes=True)
        author.remote.grant(project.name, "bob")
    copy = _joined(home.with_name("copy"), home / "repository", owners_url)
    teammate = _joined(home.with_name("bob"), home / "repository", teammates_url)
    for memory in (author, copy):  # They are timed as users without a team.
        remove_remote(memory._ctx.data, Remote(kind="team", address=owners_url))
    return Holders(author, copy, teammate, home.with_name("bob") / "clone")


def report(holders: Holders, data: Path, limit: int | None) -> str:
    rows = [_compared(*each, holders) for each in questions_of(holders, data, limit or _SAMPLE)]
    header = ["", "As from all turns", "As from the shared turns", "Locally (ms)", "From the server (ms)"]
    note = "How many answers are the same as local ones. Times are the median and the 95th percentile."
    return table("Teammates' sessions", note, header, [_all_decisions(holders), *rows])


def teammates(data: Path, limit: int | None) -> str:
    from tests.servers import OWNER, Server  # It needs the extra `team`.

    with closing(Server()) as server, scratch_home() as home:
        database = server.new_database()
        server.add_role("bob")
        holders = share_real_home(data, home, server.url(OWNER, database), server.url("bob", database))
        return report(holders, data, limit)
