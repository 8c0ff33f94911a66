import json
import time
from datetime import UTC, datetime

import pytest

from agentvault.adapters.records import SessionInfo
from agentvault.adapters.sources import claude_code_turns
from agentvault.adapters.sources.cursor_bubbles import bubble_items
from agentvault.adapters.sources.opencode_usage import message_usage
from agentvault.adapters.usage import Usage, make_usage
from agentvault.core.errors import InvalidInput
from agentvault.history.recall_log import Cue, log_folder
from agentvault.recall.delivered import Delivered
from agentvault.render import render
from agentvault.render.style import Style
from tests.history.stats.metered import reply, running_cost, wait
from tests.making import Chat, configure, data_folder
from tests.samples import unpack_client_home


@pytest.fixture(autouse=True)
def following():
    configure('[search]\nmodel = ""\n[history]\nsources = ["all"]')


def column(rows, field):
    return {row.name: getattr(row, field) for row in rows}


def text_of(stats):
    return render("stats", stats, Style())


# The scripted model says that each of its replies took 100 tokens and gave 20.
@pytest.mark.stress
@pytest.mark.parametrize(
    ("name", "calls", "cost"),
    [
        ("claude", 14, 0.0128),
        ("codex", 19, None),
        ("codex-0.118", 6, None),
        ("gemini", 8, None),
        ("pi", 7, None),
        ("opencode", 10, None),
        ("opencode-1.1", 6, None),
        ("opencode-2", 12, None),
    ],
)
def test_the_real_clients_calls_count_once(name, calls, cost, home, memory):
    unpack_client_home(name, home)
    memory.ingest()
    stats = memory.stats()
    assert (stats.total.input, stats.total.output, stats.total.cost) == (100 * calls, 20 * calls, cost)
    assert (stats.total.sessions_without_usage, stats.total.cost_is_partial) == (0, False)
    assert None not in column(stats.models, "tokens")


def test_cursor_gives_an_answer_the_model_of_its_prompt():
    bubbles = [
        {"type": 1, "text": "Go.", "modelInfo": {"modelName": "gpt"}, "tokenCount": {"inputTokens": 0}},
        {"type": 2, "text": "Done.", "tokenCount": {"inputTokens": 90, "outputTokens": 8}},
    ]
    items = bubble_items(SessionInfo(id="chat"), bubbles, None, lambda key: None)
    assert [(each.model, each.tokens) for each in items if isinstance(each, Usage)] == [("gpt", 98)]


@pytest.mark.parametrize(
    ("total", "year", "output"), [(130, 2026, 30), (120, 2027, 20), (None, 2026, 20), (None, 2027, 30)]
)
def test_opencodes_output_has_its_reasoning_once_in_every_version(total, year, output):
    message = {"tokens": {"total": total, "input": 100, "output": 20, "reasoning": 10}}
    [usage] = message_usage("key", datetime(year, 1, 1, tzinfo=UTC).timestamp(), message, [])
    assert (usage.output, usage.reasoning) == (output, 10)


def test_a_streamed_reply_counts_by_its_last_row_also_across_reads(memory):
    chat = reply(Chat("one").user("Go."), 1, name="a", input_tokens=5, cache_read_input_tokens=70)
    assert memory.stats().total.tokens == 76
    reply(chat, 40, name="a", input_tokens=5, cache_read_input_tokens=70)
    total = memory.stats().total
    assert (total.input, total.cache_read, total.output) == (5, 70, 40)


def test_a_subagent_adds_tokens_but_no_session_and_no_moment_twice(memory):
    chat = reply(wait(Chat("one").user("Go."), 99), 10)
    reply(wait(wait(chat.subagent("helper"), 50).user("Look."), 99), 7, model="haiku")
    reply(wait(chat, 3600).user("Back from lunch."), 1)
    stats = memory.stats()
    assert (stats.total.sessions, stats.total.output, stats.total.active_seconds) == (1, 18, 151)
    assert column(stats.models, "output") == {"opus": 11, "haiku": 7}
    assert column(stats.models, "active_seconds") == {"opus": 101, "haiku": 50}


def test_days_are_local_and_a_period_cuts_a_session(memory):
    noon = datetime(2026, 3, 15, 12, tzinfo=UTC).timestamp()
    midnight = datetime(2026, 3, 18).astimezone().timestamp()
    chat = reply(wait(Chat("one"), int(midnight - noon) - 61).user("Go."), 10)
    reply(wait(chat, 88), 5)
    days = memory.stats().days
    assert [(day.name, day.output, day.active_seconds, day.sessions) for day in days] == [
        ("2026-03-17", 10, 60, 1),
        ("2026-03-18", 5, 30, 1),
    ]
    later = memory.stats(since="2026-03-18").total
    assert (later.output, later.active_seconds) == (5, 30)
    assert "No sessions match" in text_of(memory.stats(since="2026-03-19"))


def test_filters_agree_with_the_rows(memory):
    reply(Chat("one").user("Go."), 10)
    bank = reply(Chat("two", cwd="/work/bank", branch="fix").user("Go on."), 5)
    reply(bank.subagent("helper").user("Look."), 2)
    assert column(memory.stats().projects, "output") == {"shop": 10, "bank": 7}
    assert memory.stats(project="bank").total.output == memory.stats(branch="fix").total.output == 7
    assert memory.stats(source="codex").total.sessions == 0


def test_missing_usage_and_missing_prices_are_named(memory):
    reply(Chat("one").user("Go."), 1_000_000, model="opus-5", cache_read_input_tokens=300)
    Chat("old", cwd="/work/bank").user("Hello.").assistant("Hi.")
    stats = memory.stats()
    assert (stats.total.cost, stats.total.sessions_without_usage) == (None, 1)
    assert "No usage is known for 1 of 2 sessions (claude-code 1)" in text_of(stats)
    assert "$" not in text_of(stats)

    configure('[prices]\n"o*" = { output = 1 }\n"opus*" = { output = 25 }')
    stats = memory.stats()
    assert (stats.total.cost, stats.total.tokens_without_cost) == (25, 300)
    assert "$25.00+" in text_of(stats)

    configure('"opus-5" = { output = 20, cache_read = 0 }')
    stats = memory.stats()
    assert [(row.cost, row.cost_is_partial) for row in stats.projects] == [(20, False), (None, False)]
    assert stats.total.cost_is_partial

    configure("other-2.5 = { output = 1 }")
    with pytest.raises(InvalidInput, match="in quotes"):
        memory.stats()


def test_a_recorded_cost_wins_over_prices_and_a_fork_pays_only_its_own(memory):
    configure("[prices]\nopus = { output = 1_000_000 }")
    chat = reply(Chat("one").user("Go."), 10)
    reply(wait(chat, 3 * 86_400), 30)
    fork = reply(chat.fork("two").user("Another way."), 5)
    running_cost(chat, {"opus[1m]": 4, "haiku": 0.5})
    running_cost(fork, {"opus[1m]": 6, "haiku": 0.5})
    running_cost(reply(fork, 100), {"opus": 99}, hasUnknownModelCost=True)
    stats = memory.stats()
    assert [day.cost for day in stats.days] == [1, 3.5, 102]
    assert column(stats.models, "cost") == {"opus": 106, "haiku": 0.5}
    assert (stats.total.cost_from_prices, stats.total.cost_is_partial) == (100, False)


def test_a_running_cost_does_not_charge_a_fork_for_its_forgotten_parent(memory):
    chat = reply(Chat("one").user("Go."), 10)
    fork = running_cost(reply(chat.fork("two").user("Another way."), 5), {"opus": 50})
    running_cost(reply(fork, 7), {"opus": 52})
    memory.ingest()
    memory.forget(session="one", yes=True)
    total = memory.stats().total
    assert (total.cost, total.cost_is_partial, total.tokens_without_cost) == (2, True, 5)


def test_a_total_that_grows_counts_once_and_is_named(memory, monkeypatch):
    def total(row, key, time):
        return make_usage("session", time, "any", output=row.message.usage.output_tokens, is_total=True)

    monkeypatch.setattr(claude_code_turns, "reply_usage", total)
    chat = reply(Chat("one").user("Go."), 10)
    memory.ingest()
    reply(chat, 25)
    stats = memory.stats()
    assert stats.total.output == 25
    assert "Only a total is known for 1 session" in text_of(stats)


def test_a_models_name_is_redacted_and_stays_text(memory):
    reply(Chat("one").user("Go."), 1, model="arn:4711:\x1b]0;x\x07\nTotal")
    memory.ingest()
    configure("[redaction]\npatterns = ['arn:\\d{4}']")
    text = text_of(memory.stats())
    assert "4711" not in text
    assert "\x1b" not in text
    assert text.count("\nTotal") == 1


def test_what_recall_injected_is_summed_by_kind(memory):
    Chat("one").user("Go.")
    Chat("two", cwd="/work/bank").user("Go on.")
    for session, kind in (("one", "briefing"), ("two", "briefing"), ("two", "errors"), ("two", "repeated")):
        Delivered(log_folder(data_folder()), "claude-code", session).claim(Cue(kind, [kind], "", "word " * 8))
    recall = memory.stats().recall
    assert (recall.times, recall.sessions, recall.tokens, recall.repeated_rules) == (3, 2, 30, 1)
    assert {kind: each.times for kind, each in recall.kinds.items()} == {"briefing": 2, "errors": 1}
    assert memory.stats(project="shop").recall.times == 1
    assert memory.stats(until="yesterday").recall.times == 0


def test_a_codex_count_that_is_repeated_or_inherited_is_not_added(home, memory):
    def count(total, last):
        tokens = {"input_tokens": last - 10, "cached_input_tokens": 40, "output_tokens": 10}
        info = {
            "total_token_usage": {"total_tokens": total},
            "last_token_usage": tokens | {"reasoning_output_tokens": 4, "total_tokens": last},
        }
        return "event_msg", {"type": "token_count", "info": info}

    rows = [
        ("session_meta", {"id": "fork", "forked_from_id": "gone", "cwd": "/work/shop"}),
        ("turn_context", {"model": "gpt"}),
        ("event_msg", {"type": "user_message", "message": "Go."}),
        count(5000, 900),
        count(5100, 100),
        count(5100, 100),
    ]
    path = home / ".codex" / "sessions" / "rollout-fork.jsonl"
    path.parent.mkdir(parents=True)
    lines = [json.dumps({"timestamp": time.time(), "type": kind, "payload": body}) for kind, body in rows]
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
    [row] = memory.stats().models
    assert (row.name, row.input, row.cache_read, row.output, row.reasoning) == ("gpt", 50, 40, 10, 4)
