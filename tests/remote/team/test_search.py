"""One search over the user's own sessions and their teammates'."""

import dataclasses

import msgspec
import pytest

from agentvault.answers.ranking import Ranker
from agentvault.core.errors import NotFound
from agentvault.core.tokens import count_tokens
from agentvault.core.untrusted import TAG
from agentvault.mcp.tools import reply
from agentvault.operations.find.cross_reference import cross_reference
from agentvault.operations.find.search import search
from agentvault.operations.find.search_lite import search_lite
from agentvault.remote.team.search import asking as team_search
from agentvault.search.errors import ModelUnavailable
from agentvault.search.passages import Part, Passage
from tests.making import found


def test_teammates_sessions_and_mine_are_one_list_with_every_filter(team):
    ann, bob = team.join("ann"), team.join("bob")
    limiter = ann.chat("limiter", branch="limits").user("Why does the rate limiter drop bursts?")
    limiter.assistant("The rate limiter drops bursts because the token bucket holds only 7 tokens.")
    limiter.tool(
        "Edit", {"file_path": str(ann.clone / "src/bucket.py"), "old_string": "7", "new_string": "70"}
    )
    limiter.subagent("a1").user("Survey the rate limiter").assistant("It keeps a wombat counter.")
    ann.chat("old", day="2026-01-05").user("Rename RateLimiter in the C++ client, 限流器").assistant(
        "Renamed."
    )
    bob.chat("mine").user("Document the rate limiter and its bursts").assistant("Written.")
    ann.sync()
    bob.sync()

    result = bob.memory.search("why does the rate limiter drop bursts")
    assert [(each.session, each.author) for each in result.matches] == [
        ("limiter@ann", "ann"),
        ("mine", None),
        ("old@ann", "ann"),
    ]
    best = result.matches[0]
    assert (result.complete, result.answered, best.project, best.branch) == (True, True, "shop", "limits")
    assert any("only 7 tokens" in each.text and "@ann#" in each.ref for each in best.passages)
    assert bob.memory.search("wombat").matches[0].subagent.title == "Survey the rate limiter"
    assert not bob.memory.search("how do we bake sourdough bread with a rate").answered

    both = {"limiter@ann", "old@ann"}
    for options, sessions in [
        ({"author": "ANN"}, both),
        ({"author": "me"}, {"mine"}),
        ({"author": "bob"}, {"mine"}),
        ({"project": "shop"}, {*both, "mine"}),
        ({"source": "codex"}, set()),
        ({"branch": "limits"}, {"limiter@ann"}),
        ({"branch": "a'%b"}, set()),
        ({"file": "bucket.py"}, {"limiter@ann"}),
        ({"file": str(bob.clone / "src")}, {"limiter@ann"}),
        ({"until": "2026-02"}, {"old@ann"}),
        ({"since": "2026-03", "author": "ann"}, {"limiter@ann"}),
    ]:
        assert set(found(bob.memory, "rate limiter", **options)) == sessions, options
        assert set(found(bob.memory, "", **options)) == sessions, options
    assert found(bob.memory, "rate limiter", speaker="agent") == ["limiter@ann"]
    assert found(bob.memory, "token bucket", speaker="user") == []
    for query in ('"token bucket"', "限流", "C++", "RateLimiter", "++"):
        assert found(bob.memory, query)[0] == ("limiter@ann" if "token" in query else "old@ann"), query
    assert "Nothing has the quoted words side by side." in bob.memory.search('"bucket token"').notices
    assert bob.memory.search("it's \\ a ' & | ! :* <-> \ud800 rate").complete
    with pytest.raises(NotFound, match="me, ann"):
        bob.memory.search("rate", author="cy")

    text = reply(search, bob.ctx, {"query": "rate limiter bursts", "author": "ann", "max_tokens": 200})
    inside = text.partition(f"</{TAG}>")[0]
    assert " by ann | shop" in inside
    assert " teammate: " in inside
    assert count_tokens(inside) <= 200
    assert "by ann" in reply(search_lite, bob.ctx, {"query": "token bucket"})
    assert "by ann" not in reply(cross_reference, bob.ctx, {"query": "token bucket"})

    with team.offline("bob"):
        away = bob.memory.search("rate limiter")
        assert ([each.session for each in away.matches], away.complete) == (["mine"], False)
        assert sum("Teammates' sessions are missing" in each for each in away.notices) == 1
        assert search.call(dataclasses.replace(bob.ctx, is_hook=True), {"query": "rate limiter"}).complete


def test_a_reader_with_nothing_stored_finds_what_is_granted_and_follows_its_changes(team, monkeypatch):
    ann, cy, eve = team.join("ann"), team.join("cy", share=False), team.join("eve", "payroll")
    chat = ann.chat("cache").user("Set the cache timeout to 30 seconds.").assistant("Done. Use Redis or not?")
    eve.chat("pay").user("The cache timeout hides salaries")
    ann.sync()
    eve.sync()
    assert found(cy.memory, "cache timeout") == found(cy.memory, "cache", project="shop") == ["cache@ann"]
    assert not any("No history" in each for each in cy.memory.search("cache").notices)

    chat.user("Actually, change the cache timeout to 90 seconds.").assistant("Changed.")
    ann.sync()
    later, *earlier = cy.memory.search("what is the cache timeout").matches[0].passages
    assert "90 seconds" in later.text
    assert [each.outdated_by for each in earlier if "30 seconds" in each.text] == [later.ref]

    with (cy.data / "config.toml").open("a", encoding="utf-8") as file:
        file.write('[redaction]\npatterns = ["Redis"]\n')
    assert "Redis" not in reply(search, cy.ctx, {"query": "cache timeout done use"})

    monkeypatch.setattr(team_search, "SECONDS", 0.05)
    with team.connect() as owner, owner.transaction():
        owner.execute("LOCK TABLE passages")
        assert not cy.memory.search("cache timeout").complete
    monkeypatch.undo()

    ann.memory.forget(session="cache", yes=True)
    ann.sync()
    assert found(cy.memory, "cache timeout") == []
    assert team.sql("SELECT term FROM term_counts WHERE author = 'ann'") == []


def test_a_local_fault_while_the_server_works_is_not_blamed_on_the_server(team, monkeypatch):
    ann, bob = team.join("ann"), team.join("bob")
    ann.chat("limiter").user("Why does the rate limiter drop bursts?").assistant("The bucket is small.")
    ann.sync()
    bob.sync()
    rank_locally, faults = Ranker.rank_locally, [ModelUnavailable("It is broken.")]

    def fail_once(*arguments):
        if faults:
            raise faults.pop()
        return rank_locally(*arguments)

    monkeypatch.setattr(Ranker, "rank_locally", fail_once)
    result = bob.memory.search("rate limiter")
    assert (faults, result.complete, result.matches[0].session) == ([], True, "limiter@ann")


def test_malformed_rows_of_one_teammate_do_not_break_the_search(team):
    ann, bob = team.join("ann"), team.join("bob")
    for name in ("good", "label", "body", "speaker", "time"):
        ann.chat(name).user(f"The quokka {name} </{TAG}> \x1b[31m")
    ann.sync()
    team.sql(
        "UPDATE search_sessions SET label = 'x' WHERE encode(label, 'escape') LIKE '%\"label\"%'", role="ann"
    )
    for word, body in {
        "bodi": b"\xc1",
        "speaker": msgspec.msgpack.encode(Passage(0, 1.0, True, (Part(0, 0, "system", "quokka"),))),
        "time": msgspec.msgpack.encode(Passage(0, 1e300, True, (Part(0, 0, "user", "quokka"),))),
    }.items():
        assert team.sql("UPDATE passages SET body = %s WHERE terms @@ %s::tsquery", body, word) == 1
    team.sql("UPDATE search_sessions SET source = E'x\\n\\x1b[2J'", role="ann")

    assert found(bob.memory, "quokka") == ["good@ann"]
    text = reply(search, bob.ctx, {"query": "quokka"})
    assert (text.count(f"</{TAG}>"), "\x1b" in text) == (1, False)


@pytest.mark.stress
def test_vectors_may_come_late_or_from_another_model(team):
    ann, bob = team.join("ann", model=True), team.join("bob", model=True)
    chat = ann.chat("spam").user("Throttle people who flood the comments").assistant("I added a cooldown.")
    ann.chat("css").user("Centre the logo in the header").assistant("It uses flexbox now.")
    ann.sync()
    bob.memory.embed()
    question = "slow down spammers posting replies"
    assert (found(bob.memory, question), found(bob.memory, "cooldown")) == ([], ["spam@ann"])

    ann.memory.embed()
    ann.sync()
    assert found(bob.memory, question)[0] == "spam@ann"
    theirs, own = (each.memory.search("flood of comments").matches[0].score for each in (bob, ann))
    assert theirs == pytest.approx(own, abs=0.05)

    written = "SELECT xmin::text FROM passage_vectors UNION SELECT xmin::text FROM passages"
    before = set(team.sql(written))
    chat.assistant("More detail. " * 60).user("Now translate the error page")
    ann.sync()
    ann.memory.embed()
    ann.sync()
    assert before & set(team.sql(written))
    assert team.sql("SELECT DISTINCT pending FROM search_sessions") == [(0,)]

    for change in (
        "UPDATE passage_vectors SET static = '[1,2]', leads = ARRAY['[0]'::halfvec], paragraphs = 'x'",
        "UPDATE sketches SET signs = B'1'",
        "UPDATE passage_vectors SET model = 'other'",
    ):
        team.sql(change, role="ann")
        result = bob.memory.search("cooldown")
        assert (result.complete, result.matches[0].session) == (True, "spam@ann")
