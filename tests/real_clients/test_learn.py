"""`learn` through each client, and the `learn` workflow inside it."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.making import Chat, everything_stored
from tests.real_clients.clients import CLIENTS, say
from tests.real_clients.harness import PROJECT, Machine, needs_clients
from tests.real_clients.rig.mock_model import offered_tools

pytestmark = needs_clients

SAID, RULE = "sort the walrus imports", "Sort the imports of every file that you change."
REPLY = {"rules": [{"rule": RULE, "quotes": [f"{SAID} first", f"{SAID} again"], "scope": "shop"}]}
PAGES = 1600  # Nearly a whole batch.
PRIVATE = "Nobody may send this file."
# What a user has in the client's settings, and the rig gives on the command line of a turn.
CODEX = """model_provider = "mock"
model_providers.mock = {name = "mock", base_url = "http://127.0.0.1:8399/v1", env_key = "MOCK_KEY"}
"""
PI = {"defaultProvider": "mock", "defaultModel": "mock-1"}
GEMINI = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"}}
# What the user's yes to the client's question would allow.
APPROVAL = {
    "claude": ("--allowedTools", "mcp__agentvault__vault_learn_batch", "--verbose"),
    "codex": ("-c", 'mcp_servers.agentvault.tools.vault_learn_batch.approval_mode="approve"'),
    "opencode": ("--auto",),
    "gemini": ("--approval-mode", "yolo"),
}
PI_APPROVAL = "AGENTVAULT_APPROVE=vault_learn_batch"


@pytest.fixture(params=["claude-code", "codex", "opencode-1", "opencode-2", "pi", "gemini"])
def client(request):
    return CLIENTS[request.param]


@pytest.fixture
def machine(client, tmp_path):
    machine = Machine(tmp_path / "machine")
    files = {"private.txt": PRIVATE, ".pi/agent/settings.json": json.dumps(PI)}
    files |= {".gemini/settings.json": json.dumps(GEMINI), ".codex/config.toml": CODEX}
    for name, text in files.items():
        (machine.home / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.home / name).write_text(text, "utf-8")
    for name, when in (("one", "first"), ("two", "again")):
        path = machine.home / f".claude/projects/-shop/{name}.jsonl"
        day = "2026-03-01" if name == "one" else "2026-03-09"
        Chat(name, cwd=PROJECT, path=path, day=day).user(f"See @/home/dev/private.txt and {SAID} {when}")
    return machine.set_up(client)


def files_with(machine, words):
    """Among the clients' own, apart from the transcripts above. A database keeps deleted rows for a while."""
    paths = (path for path in machine.home.rglob("*") if path.is_file() and "agentvault" not in path.parts)
    return [
        path
        for path in paths
        if path.parent.name != "-shop"
        and "opencode.db" not in path.name
        and words.encode() in path.read_bytes()
    ]


def opencode_rows(machine):
    for path in machine.home.glob(".local/share/opencode/opencode.db"):
        with closing(sqlite3.connect(path)) as database:
            yield from database.iterdump()


def test_learn_asks_once_with_no_tools_and_leaves_no_session(machine, client):
    machine.vault(
        "capture", "--type", "constraint", "--title", "Never deploy the shop on a Friday", "--everywhere"
    )
    long = Chat("long", cwd=PROJECT, path=machine.home / ".claude/projects/-shop/long.jsonl")
    for number in range(PAGES):
        long.user(
            f"Translate page {number} of the manual into Dutch, with all of its tables and captions." * 2
        )
    bodies = machine.lend(client, json.dumps(REPLY), "learn", "--client", client.source, "--yes")
    [asked] = [body for body in bodies if SAID in json.dumps(body)]
    assert [name for name, _ in offered_tools(asked) if name] == []
    assert json.dumps(asked).count("Translate page") == 2 * PAGES
    assert PRIVATE not in json.dumps(asked)
    assert "Friday" not in json.dumps(asked)
    assert RULE in machine.vault("briefing")
    assert "agentvault-learn" not in machine.vault("project", "list", "--json")
    assert files_with(machine, SAID) == []
    assert SAID not in "".join(opencode_rows(machine))
    assert json.loads(machine.vault("sync", "--json"))["total_sessions"] == 3
    assert json.loads(machine.vault("learn", "--packet", "--json"))["batches"] == []


def test_the_workflow_learns_a_rule_and_stores_neither_the_batch_nor_the_reply(machine, client):
    prompt, options = client.workflow("learn", "for this shop")
    steps = [
        *client.tool("vault_learn_batch", part=1),
        *client.tool("vault_learn_batch", answer=json.dumps(REPLY)),
        *say("One rule is in effect."),
    ]
    options = (*options, *APPROVAL.get(client.program, ()))
    run = machine.run(client, prompt, steps, options=options, when="for this shop", env=[PI_APPROVAL])
    assert f"{SAID} again" not in run.requests[0]
    assert "Order the rules by importance" in run.requests[-1]
    assert RULE in machine.vault("briefing")
    assert json.loads(machine.vault("sync", "--json"))["total_sessions"] == 3
    stored = everything_stored(machine.home / ".local/share/agentvault/history").decode(errors="replace")
    assert "One rule is in effect." in stored
    assert (stored.count(SAID), stored.count(RULE)) == (2, 0)
