import pytest

from agentvault.core.errors import InvalidInput
from agentvault.postgres import schema
from agentvault.postgres.schema import WrongSchema, migrations


def test_setup_is_for_the_owner_and_can_be_repeated(postgres, memory):
    database = postgres.new_database()
    postgres.add_role("ann")
    with pytest.raises(WrongSchema, match="not set up"):
        memory.remote.add(postgres.url("ann", database))
    with pytest.raises(InvalidInput, match="Only the owner"):
        memory.remote.setup(postgres.url("ann", database))
    assert memory.remote.setup(postgres.url("owner", database)).applied == list(migrations())
    assert memory.remote.setup(postgres.url("owner", database)).applied == []


def test_setup_says_who_can_add_pgvector(postgres, memory):
    with pytest.raises(InvalidInput, match="CREATE EXTENSION vector"):
        memory.remote.setup(postgres.url("owner", postgres.new_database("template0")))


def test_an_upgrade_is_whole_and_other_versions_are_refused(team, tmp_path, monkeypatch):
    ann = team.join("ann")
    ann.sync()  # Its connection is kept.
    last, good, bad = max(migrations()), tmp_path / "good.sql", tmp_path / "bad.sql"
    good.write_text("ALTER TABLE sessions ADD COLUMN later text", encoding="utf-8")
    bad.write_text("ALTER TABLE nothing ADD COLUMN later text", encoding="utf-8")
    with monkeypatch.context() as newer:
        newer.setattr(schema, "migrations", lambda: migrations() | {last + 1: good, last + 2: bad})
        with pytest.raises(Exception, match='"nothing" does not exist'):
            ann.memory.remote.setup(team.url())
        newer.setattr(schema, "migrations", lambda: migrations() | {last + 1: good})
        with pytest.raises(WrongSchema, match=r"older schema.*remote setup"):
            ann.sync()
        assert ann.memory.remote.setup(team.url()).applied == [last + 1]
        ann.sync()
    ann.chat("new").user("The walrus.")
    for attempt in (
        ann.sync,
        lambda: ann.memory.remote.setup(team.url()),
        lambda: ann.memory.remote.share("shop"),
    ):
        with pytest.raises(WrongSchema, match="newer schema"):
            attempt()
    assert "walrus" not in team.everything()
