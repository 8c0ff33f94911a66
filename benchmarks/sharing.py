"""What it costs to share every project of `real-home` with a team, and how much of it leaves."""

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from agentvault.remote.exchange import exchange_with
from benchmarks.datasets import unpack_real_home
from benchmarks.scratch import scratch_home
from benchmarks.tables import number, table

_REPEATS = 9


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _turn_bytes(team: Any, mate: Any, name: str) -> int:
    """What the server writes to its log for one more turn of a short session."""
    chat = mate.chat(name).user("How do we round the tax?")
    mate.sync()
    chat.assistant("We round it down, to whole cents.")
    [(before,)] = team.sql("SELECT pg_current_wal_insert_lsn()::text")
    mate.sync()
    return int(team.sql("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", before)[0][0])


def sharing(data: Path, limit: int | None) -> str:
    from tests.servers import Server
    from tests.teams import Team

    with scratch_home() as home, closing(Server(full_page_writes="off", autovacuum="off")) as server:
        team = Team(server, home)
        laptop = team.join("owner", machine="laptop")
        desktop = team.join("owner", machine="desktop", share=False)
        small = _turn_bytes(team, laptop, "before")
        unpack_real_home(data, laptop.home)
        ingest = _seconds(laptop.memory.ingest)
        names = [each.name for each in laptop.memory.project.list().projects if each.name != "shop"][:limit]
        start = time.perf_counter()
        previews = [laptop.memory.remote.share(name, yes=True).preview for name in names]
        sending = time.perf_counter() - start
        idle = [_seconds(lambda: exchange_with(laptop.ctx, laptop.remote)) for _ in range(_REPEATS)]
        large = _turn_bytes(team, laptop, "after")
        joining = _seconds(lambda: exchange_with(desktop.ctx, desktop.remote))
    sessions = [session for preview in previews for session in preview.sessions]
    rows = [
        ("Projects, and sessions sent", f"{len(names)}, {len(sessions)}"),
        ("Records sent", f"{sum(each.turns for each in sessions):,}"),
        ("Records of those sessions that stayed", f"{sum(each.withheld_turns for each in sessions):,}"),
        ("First ingest (s)", number(ingest)),
        ("Previewing and sending all projects (s)", number(sending)),
        ("Copying them to a second machine (s)", number(joining)),
        ("An exchange with nothing new, median (ms)", number(statistics.median(idle) * 1000)),
        ("Bytes of the server's log for one turn, without and with that history", f"{small:,}, {large:,}"),
    ]
    return table("Sharing", "One process, a server on loopback, and no embeddings.", ("", "Result"), rows)
