import gc
import os
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from agentvault import Memory
from agentvault.ipc import address
from run import postgres_programs
from tests.making import configure, has_roomy_ram_disk

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# All tests share one model cache, which must be fixed before HOME moves.
os.environ.setdefault("HF_HOME", str(Path(__file__).parents[1] / ".model_cache"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if "WINELOADER" in os.environ:  # Imports are slow there.
    address._START_SECONDS *= 6

gc.set_threshold(50_000)  # As the command sets it. A worker's heap is large, and slow to walk.

# The product flushes every write, which on a disk is a good part of the suite's time.
if has_roomy_ram_disk():
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")

# Variables that begin so could lead outside the scratch home. CI and the benchmarks use the same file.
_PREFIXES = Path(__file__).with_name("client_variables.txt").read_text(encoding="utf-8").split()
CLIENT_VARIABLES = (*_PREFIXES, "GIT_", "PG")


_PRIVILEGE_NOT_HELD = 1314


@pytest.hookimpl(wrapper=True)
def skip_without_links():
    try:
        return (yield)
    except OSError as error:
        if getattr(error, "winerror", None) != _PRIVILEGE_NOT_HELD:
            raise
        pytest.skip("Symbolic links need a privilege on Windows, and Wine cannot make them")


pytest_runtest_setup = pytest_runtest_call = skip_without_links


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch home folder, data folder and working folder, so that no test can touch real ones."""
    for name in list(os.environ):
        if name.startswith(CLIENT_VARIABLES):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("APPDATA", str(home / "AppData" / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(home / "AppData" / "Local"))
    monkeypatch.setenv("AGENTVAULT_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("AGENTVAULT_NO_DAEMON", "1")
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def memory(home):
    return Memory()


@pytest.fixture
def in_turn(tmp_path_factory):
    """A hook gives up after three seconds, so it must not run beside a test that starts a crowd."""
    with FileLock(tmp_path_factory.getbasetemp().parent / "turn.lock"):
        yield


@pytest.fixture
def with_daemon(memory, monkeypatch):
    """For tests that run many commands, each of which would otherwise import the whole product."""
    configure('[search]\nmodel = ""')
    monkeypatch.delenv("AGENTVAULT_NO_DAEMON")
    memory.daemon.start()
    yield
    memory.daemon.stop()


@pytest.fixture(scope="session")
def postgres():
    """One server for each worker. A test that stops it must start it again."""
    if postgres_programs() is None:
        pytest.skip("PostgreSQL with pgvector was not found. CONTRIBUTING.md says how to get it.")
    from tests.servers import Server

    with closing(Server(fsync="off", shared_buffers="16MB")) as server:
        yield server


@pytest.fixture
def team(postgres, tmp_path):
    from tests.teams import Team

    return Team(postgres, tmp_path)
