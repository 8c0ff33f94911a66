import os
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from agentvault.cli.main import cli
from agentvault.cli.main import run as run_here
from agentvault.cli.shell import Shell
from tests.making import Chat, data_folder


@pytest.fixture
def offered(monkeypatch, capsys):
    def complete(line):
        monkeypatch.setenv("_AGENTVAULT_COMPLETE", "bash_complete")
        monkeypatch.setenv("COMP_WORDS", f"agentvault {line}")
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ") + 1))
        assert run_here([], Shell.here(None)) == 0
        return [item.partition(",")[2] or item for item in capsys.readouterr().out.split()]

    return complete


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sea", ["search"]),
        ("todo cl", ["claim"]),
        ("search auth --spe", ["--speaker"]),
        ("search auth --speaker ", ["user", "agent"]),
        ("search --source code", ["codex"]),
        ("resume --in gem", ["gemini"]),
        ("import ", ["file,"]),
        ("search --project ", []),
    ],
)
def test_commands_options_and_values_are_completed(offered, line, expected):
    assert offered(line) == expected
    assert not data_folder().exists()


def test_projects_are_completed_unless_a_shell_would_run_their_name(memory, offered):
    for number, name in enumerate(["shop", "ship", "s;touch x"]):
        Chat(f"abc{number}", cwd=f"/work/{name}").user("Fix the cart total.")
    memory.ingest()
    assert offered("search --project s") == ["ship", "shop"]


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="It needs bash")
def test_the_script_works_in_bash():
    script = """eval "$(agentvault completion bash)"
    COMP_WORDS=(agentvault hand) COMP_CWORD=1
    _agentvault_completion agentvault
    echo "${COMPREPLY[@]}" """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env).split() == [b"handoff"]


def test_the_help_names_every_command_on_one_screen():
    ctx = click.Context(cli, info_name="agentvault", terminal_width=78)
    lines = cli.get_help(ctx).splitlines()
    assert len(lines) <= 22
    assert max(map(len, lines)) < 80
    assert set(cli.list_commands(ctx)) <= set(" ".join(lines).replace(",", "").split())
    assert "Search notes and the past sessions" in cli.full_help(ctx)
