from contextlib import suppress

import psutil
import pytest

from benchmarks.agent import Agent
from tests.making import COMMAND, repository


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "config.toml").write_bytes(b'[search]\nmodel = ""\n')
    return tmp_path / "data"


@pytest.fixture
def shop(home):
    return repository(home / "shop")


@pytest.fixture(autouse=True)
def connect(memory, shop, data, monkeypatch):
    """Starts agents. Afterwards they and this test's daemon are ended."""
    monkeypatch.delenv("AGENTVAULT_NO_DAEMON")
    agents = []

    def connect(*arguments, cwd=shop, write=True):
        agents.append(Agent([*COMMAND, "serve", *["--allow-write"] * write, *arguments], cwd))
        return agents[-1]

    yield connect
    for agent in agents:
        agent.close()
    memory.daemon.stop()
