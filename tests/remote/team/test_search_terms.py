"""Our terms in PostgreSQL's notation."""

import random

from agentvault.remote.team.search.terms import as_tsvector, side_by_side, spelled_like, tiers
from agentvault.search.passages import Part, Passage

PIECES = [
    "it's",
    "\\",
    "'",
    "loadHTTP",
    "限流器",
    "C++",
    "a.b",
    ":*",
    "&|!",
    "<->",
    "Größe",
    "\0",
    "日本",
    "=>",
    "x" * 70,
]


def test_any_text_is_stored_and_matches_its_own_literals(postgres):
    generator = random.Random(1)
    with postgres.connect("admin", "postgres") as connection:
        for _ in range(60):
            words = generator.choices(PIECES, k=5)
            terms, _ = as_tsvector(Passage(0, 0, True, (Part(0, 0, "user", " ".join(words), True),)))
            for condition in filter(None, map(spelled_like, words)):
                query = "SELECT %s::tsvector @@ %s::tsquery"
                assert connection.execute(query, [terms, condition]).fetchall() == [(True,)], words


def test_a_rare_term_is_enough_and_common_ones_must_come_together(postgres):
    counts = {("rare",): 20, ("a",): 9000, ("b",): 12_000, ("c",): 500_000, ("absent",): 0}
    rare, common = tiers(counts, 1_000_000, 800)
    assert rare == f"({side_by_side(['rare'])})"
    with postgres.connect("admin", "postgres") as connection:
        query = "SELECT %s::tsvector @@ %s::tsquery"
        matched = {
            text: connection.execute(query, [text, common]).fetchone()[0]
            for text in ("a b c", "a b", "b c", "a")
        }
    assert matched == {"a b c": True, "a b": True, "b c": False, "a": False}
    assert len(tiers({("a",): 9000, ("b",): 12_000}, 1_000_000, 50_000)) == 1
