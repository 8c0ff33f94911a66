"""Search over a team's server: its recall against the same history held locally, and its speed when large."""

import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import quantiles
from typing import Any

from agentvault import Memory
from agentvault.answers.matches import Matches
from agentvault.core.remotes import Remote, save_remote
from agentvault.history.archive.frames import SessionFile
from agentvault.mcp.tools import reply_text
from agentvault.operations.find.search import search
from agentvault.postgres.projects import TeamProject, save_team_projects
from agentvault.postgres.schema import migrate, require_our_schema
from benchmarks import answers, datasets, team_load
from benchmarks.metrics import Answer, any_at, mean_by_gold
from benchmarks.scratch import scratch_home
from benchmarks.tables import Row, number, table
from tests.servers import OWNER, Server

_PASSAGES = 1_000_000
_AUTHOR, _READER = "dev0", "reader"
_FILTERS: dict[str, dict[str, Any]] = {
    "One author": {"author": "dev3"},
    "One project": {"project": "project2"},
    "One client": {"source": "codex"},
    "One week": {"since": "2026-05-18", "until": "2026-05-24"},
    "One file": {"file": "README.md"},
}
_FILTERED_SHARE = 8  # Every so many queries are asked with each filter too.


@contextmanager
def _real_home(data: Path, *, only_half: bool = False) -> Iterator[Memory]:
    with scratch_home() as home:
        datasets.unpack_real_home(data, home)
        for path in home.rglob("*.jsonl") if only_half else ():
            family = path.parts[-3] if path.parent.name == "subagents" else path.stem
            if zlib.crc32(family.encode()) % 2:
                path.unlink()
        memory = Memory()
        memory.ingest()
        memory.embed()
        yield memory


@contextmanager
def _without_history() -> Iterator[Memory]:
    with scratch_home():
        memory = Memory()
        memory.embed()
        yield memory


def _database_with(server: Server, memory: Memory) -> tuple[str, int]:
    """A database in which one author has all of a history, and how many passages that is."""
    database = server.new_database()
    for role in (_AUTHOR, _READER):
        server.add_role(role)
    with server.connect(OWNER, database) as connection:
        migrate(connection)
        for project in range(1, team_load.PROJECTS + 1):
            connection.execute("INSERT INTO projects (name) VALUES (%s)", [f"project{project}"])
            for role in (_AUTHOR, _READER):
                connection.execute("INSERT INTO members VALUES (%s, %s::regrole)", [project, role])
    with server.connect(_AUTHOR, database) as connection:
        require_our_schema(connection)
        return database, team_load.add_original(memory._ctx, connection)


def _join(memory: Memory, url: str) -> None:
    remote = Remote(kind="team", address=url)
    save_remote(memory._ctx.data, remote)
    projects = [TeamProject(id=each, name=f"project{each}") for each in range(1, team_load.PROJECTS + 1)]
    save_team_projects(memory._ctx.data, remote, projects)


def _search(memory: Memory, text: str, **options: Any) -> Matches:
    found = memory.search(text, **options)
    if not (found.complete and found.by_meaning):
        raise RuntimeError(f"The search did not run as intended: {found.notices}")
    return found


def _sessions(found: Matches) -> list[str]:
    return [getattr(match, "session", "").partition("@")[0] for match in found.matches]


def _figures(
    memory: Memory, data: Path, limit: int | None, children: Mapping[str, Sequence[str]]
) -> dict[str, float | None]:
    commits = [
        Answer(each, _sessions(_search(memory, each.text, as_of=each.asked)), strong=True)
        for each in datasets.commit_queries(data)[:limit]
    ]
    replies = []
    for question in [each for each in answers.questions() if each.is_held_out][:limit]:
        found = _search(memory, question.question)
        listed = set(_sessions(found))
        sessions = listed.union(*(children.get(each, ()) for each in listed))
        replies.append(answers.Reply(question, reply_text(search, found), sessions))
    figures = {f"Commit queries, any@{k}": mean_by_gold(any_at(k), commits) for k in (1, 5)}
    return figures | {name: value for name, value in answers.figures(replies).items() if "%" in name}


def team_recall(data: Path, limit: int | None) -> str:
    with closing(Server(fsync="off")) as server:
        with _real_home(data) as memory:
            children = defaultdict(list)
            for session in memory.sessions(limit=1000, all=True).sessions:
                if session.kind == "subagent" and session.parent:
                    children[session.parent].append(session.session)
            columns = [_figures(memory, data, limit, children)]
            database, _ = _database_with(server, memory)
        with _without_history() as memory:
            _join(memory, server.url(_READER, database))
            columns.append(_figures(memory, data, limit, children))
        with _real_home(data, only_half=True) as memory, server.connect(OWNER, database) as connection:
            own = list(SessionFile.names(memory._ctx.data / "history"))
            connection.execute("DELETE FROM agentvault.sessions WHERE name = ANY (%s)", [own])
            _join(memory, server.url(_READER, database))
            columns.append(_figures(memory, data, limit, children))
    return table(
        "Recall through the server",
        "The commit queries and the held-out, model-labelled questions about `real-home`, with meaning.",
        ["", "All local", "All on the server", "Half on each"],
        (
            [name, *("n/a" if each[name] is None else each[name] or 0 for each in columns)]
            for name in columns[0]
        ),
    )


def timed_searches(memory: Memory, data: Path, limit: int | None) -> list[Row]:
    commits, questions = datasets.commit_queries(data)[:limit], answers.questions()[:limit]
    texts = [each.text for each in commits] + [each.question for each in questions]
    _search(memory, "loads the model and connects")
    rows: list[Row] = []
    for name, options in {"None": {}, **_FILTERS}.items():
        seconds = []
        for text in texts[:: _FILTERED_SHARE if options else 1]:
            start = time.perf_counter()
            _search(memory, text, **options)
            seconds.append(time.perf_counter() - start)
        cuts = quantiles(seconds * 2, n=20)
        rows.append([name, str(len(seconds)), number(cuts[9] * 1000), number(cuts[18] * 1000)])
    return rows


def found_first(memory: Memory, queries: Sequence[datasets.Question]) -> float:
    """Only the first place compares, since the copies of one wrong session can fill all the others."""
    found = (Answer(each, _sessions(_search(memory, each.text, as_of=each.asked))) for each in queries)
    return mean_by_gold(any_at(1), found)


def team_scale(data: Path, limit: int | None) -> str:
    """With `limit`, the server gets a thousand passages for each query."""
    wanted = min(_PASSAGES, limit * 1000) if limit else _PASSAGES
    with closing(Server(shared_buffers="2GB", max_wal_size="8GB", fsync="off", autovacuum="off")) as server:
        with _real_home(data) as memory:
            database, size = _database_with(server, memory)
            with server.connect("admin", database) as admin:
                require_our_schema(admin)
                team_load.add_copies(admin, wanted - size)
                hidden = team_load.sessions_without_copies(admin)
                [(passages, stored)] = admin.execute(
                    "SELECT sum(size), pg_database_size(current_database()) FROM search_sessions"
                )
            queries = [each for each in datasets.commit_queries(data) if each.gold <= hidden][:limit]
            locally = found_first(memory, queries)
            _join(memory, server.url(_READER, database))
            rows = timed_searches(memory, data, limit)
        with _without_history() as memory:
            _join(memory, server.url(_READER, database))
            among_copies = found_first(memory, queries)
    return table(
        "Team search",
        f"{passages:,} passages by {team_load.AUTHORS} authors, at {stored / passages:,.0f} bytes each. "
        f"For the {len(queries)} commit queries about sessions that have no copy, any@1 is "
        f"{among_copies:.1f} there, and {locally:.1f} in `real-home` alone.",
        ["Filter", "Searches", "Median (ms)", "p95 (ms)"],
        rows,
    )
