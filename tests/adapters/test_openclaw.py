import pytest

from agentvault.adapters.sources.openclaw import speakers
from agentvault.adapters.sources.openclaw.adapter import OpenClawAdapter
from agentvault.core.machine import Machine
from agentvault.core.zstd import zstd
from tests.adapters.collected import Collected
from tests.adapters.conformance.cases.openclaw import write_database
from tests.adapters.conformance.script import Chat, Step
from tests.adapters.recordings import assert_fixed_the_cart, laid_out, tokens
from tests.adapters.transcripts import lines, read, write

ADAPTER = OpenClawAdapter()
HEADER = {"type": "session", "id": "s", "cwd": "/shop"}
GROUP = 'Conversation info (untrusted metadata):\n```json\n{"is_group_chat": true}\n```\n\n'
DIRECT = 'Conversation info: ⟦openclaw:ctx⟧\n```json\n{"sender": "Ann"}\n```\n\n'
HISTORY = (
    "[Chat messages since your last reply - for context]\nBob: hi\n\n[Current message - respond to this]\n"
)


def entry(name, parent, text, role="user", second=None, **fields):
    message = {
        "role": role,
        "content": text,
        "timestamp": 1_780_000_000_000 + (second or ord(name)),
        **fields,
    }
    return {"type": "message", "id": name, "parentId": parent, "message": message}


def test_the_variable_and_the_earlier_name_move_the_history(home):
    assert ADAPTER.roots(Machine(home, {"OPENCLAW_STATE_DIR": "~/claw"})) == [home / "claw/agents"]
    (home / ".clawdbot").mkdir()
    assert ADAPTER.roots(Machine(home)) == [home / ".clawdbot/agents"]


def test_a_real_session(tmp_path):
    """As 2026.9.6 wrote it, without its list of skills."""
    got = Collected(ADAPTER).read(laid_out("openclaw", tmp_path))
    (name,) = got.sessions
    assert_fixed_the_cart(got, name)
    assert tokens(ADAPTER, tmp_path) == 6 * 120


@pytest.mark.parametrize(
    ("text", "is_owner", "key", "role"),
    [
        (f"{DIRECT}[Mon 2026-03-02 09:00 UTC] Ship it.", None, "", "user"),
        ("[Telegram Ann id:1 2026-01-30 09:00 UTC] Ship it.\n[message_id: 5]", None, "", "user"),
        ("System: [2026-03-02 09:00:00 UTC] Exec finished\n\nShip it.", None, "", "user"),
        (f"[Queued messages while agent was busy]\n\n---\nQueued #1\n{DIRECT}Ship it.", None, "", "user"),
        (
            f"[Queued messages while agent was busy]\n\n---\nQueued #1\n{GROUP}Ship it.",
            None,
            "",
            "other_agent",
        ),
        (f"{GROUP}{HISTORY}Ship it.", True, "", "user"),
        (f"{GROUP}Ship it.", None, "", "other_agent"),
        (f"{HISTORY}Ship it.", None, "", "other_agent"),
        ("Ship it.", None, "agent:main:slack:channel:c1", "other_agent"),
        ("Ship it.", False, "agent:main:main", "other_agent"),
        ("Ship it.", True, "agent:main:cron:nightly", "client"),
    ],
)
def test_only_the_owners_words_are_the_persons(text, is_owner, key, role):
    assert speakers.prompt(text, {}, is_owner, key) == (role, "Ship it.")


def test_timers_other_sessions_and_silence(tmp_path):
    file = write(
        tmp_path / "s.jsonl",
        HEADER,
        entry("a", None, "[OpenClaw heartbeat poll]"),
        entry("b", "a", "HEARTBEAT_OK", "assistant"),
        entry("c", "b", "[cron:1 nightly] Back up."),
        entry("d", "c", "Restarted.", provenance={"kind": "internal_system"}),
        entry("e", "d", "I am done.", provenance={"kind": "inter_session"}),
        entry("f", "e", "[[reply_to_current]] Good.", "assistant"),
        entry("g", "f", "Good.", "assistant", model="delivery-mirror"),
    )
    reading = read(ADAPTER, file)
    assert [role for role, _ in reading.said] == ["client", "client", "client", "other_agent", "assistant"]
    assert [record.boilerplate for record in reading.records] == [True, False, False, False, False]


def test_the_list_of_sessions_names_a_subagents_parent(tmp_path):
    child = {"sessionId": "s", "spawnedBy": "agent:main:main", "label": "Callers"}
    write(tmp_path / "sessions.json", {"agent:main:main": {"sessionId": "p"}, "agent:main:subagent:1": child})
    write(tmp_path / "s.jsonl", HEADER, entry("a", None, "Count them."))
    session = read(ADAPTER, tmp_path).session
    assert (session.kind, session.parent, session.title) == ("subagent", "p", "Callers")


def test_checkpoint_and_reset_copies_are_one_session(tmp_path):
    folder, rows = tmp_path / "main/sessions", [entry("a", None, "One"), entry("b", "a", "Two")]
    write(folder / "s.checkpoint.0a.jsonl", HEADER | {"id": "other", "parentSession": "s.jsonl"}, rows[0])
    write(folder / "s.trajectory.jsonl", {"type": "trace"})
    write(tmp_path / "main/agent/codex-home/sessions/rollout.jsonl", {"type": "session_meta"})
    live = write(folder / "s.jsonl", HEADER, *rows)
    assert [source.path for source in ADAPTER.discover(tmp_path)] == [live]

    got = Collected(ADAPTER).read(tmp_path)
    live.unlink()
    later = zstd.compress(lines(HEADER, *rows, entry("c", "b", "Three")))
    (folder / "s.jsonl.reset.2026-03-02T09-00-00.000Z.zst").write_bytes(later)
    assert [text for _, text in got.read(tmp_path).said("s")] == ["One", "Two", "Three"]
    assert (list(got.sessions), got.sessions["s"].kind, got.problems) == (["s"], "main", [])


def test_resets_side_entries_and_rewrites_abandon_nothing(tmp_path):
    file = write(
        tmp_path / "s.jsonl",
        HEADER,
        entry("a", None, "One"),
        entry("b", "a", "Two"),
        entry("c", "a", "Two", second=ord("b")),
        entry("d", "a", "Aside", "assistant") | {"appendMode": "side"},
        {"type": "reset", "id": "r", "parentId": None},
        entry("e", "r", "Three"),
    )
    got = Collected(ADAPTER).read(file)
    assert ([text for _, text in got.said("s")], got.abandoned("s")) == (["One", "Two", "Aside", "Three"], [])


def test_a_rewind_continues_the_session_in_a_new_window(home):
    def window(name, second, previous, *events):
        chat = Chat(name, "/shop", (Step("prompt", seconds=second),))
        return write_database(home, chat, previous=previous, events=[HEADER | {"id": name}, *events])

    rows = [entry("a", None, "One"), entry("b", "a", "Two")]
    window("s", 1, None, *rows)
    window(
        "t",
        2,
        "s",
        *rows,
        {"type": "leaf", "id": "l", "parentId": "b", "targetId": "a"},
        entry("c", "a", "Three"),
    )
    got = Collected(ADAPTER).read(window("u", 3, "t", entry("d", None, "A new day")))
    assert (list(got.sessions), got.abandoned("s")) == (["s", "u"], ["Two"])
    assert [text for _, text in got.said("s")] == ["One", "Two", "Three"]


def test_a_direct_message_from_someone_who_is_no_owner_is_not_the_persons(tmp_path):
    write(tmp_path / "openclaw.json", {"commands": {"ownerAllowFrom": ["telegram:1"]}})
    info = 'Conversation info (untrusted metadata):\n```json\n{"sender_id": "%s"}\n```\n\nGo.'
    texts = [info % 1, info % 2, "[Telegram Bob id:2 2026-01-30 09:00 UTC] Go.", "From the terminal."]
    rows = [entry(name, None, text) for name, text in zip("abcd", texts, strict=True)]
    file = write(tmp_path / "agents/main/sessions/s.jsonl", HEADER, *rows)
    assert [role for role, _ in read(ADAPTER, file).said] == ["user", "other_agent", "other_agent", "user"]
