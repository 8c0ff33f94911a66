"""What the server itself allows, tried with plain SQL."""

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

NAME = "0123456789abcdef"
SESSION = f"INSERT INTO sessions (project, author, name, source, header) VALUES (%s, %s, '{NAME}', 'pi', '')"
RECORD = f"INSERT INTO records VALUES (%s, %s, '{NAME}', %s, 'walrus')"
TABLES = ("projects", "members", "shares", "sessions", "records", "withheld", "holds")


@pytest.fixture
def shop(team):
    """Ann has sent a session to `shop`, which Bob was granted too. Eve was granted only `blog`."""
    shop = team.grant("shop", "ann", "bob")
    team.grant("blog", "eve")
    with team.connect("ann") as ann:
        ann.execute("INSERT INTO shares VALUES (%s)", [shop])
        ann.execute(SESSION, [shop, "ann"])
        ann.execute(RECORD, [shop, "ann", 0])
        ann.execute(f"INSERT INTO withheld VALUES (%s, 'ann', '{NAME}', 'laptop', '{{}}', '')", [shop])
        ann.execute(f"INSERT INTO holds VALUES ('ann', '{NAME}', true, '{{}}')")
    return shop


def counts(connection):
    return [connection.execute(f"SELECT FROM {table}").rowcount for table in TABLES]


def changes(connection, query, *values):
    try:
        return connection.execute(query, values or None).rowcount
    except InsufficientPrivilege:
        return 0


def test_every_table_and_function_is_guarded(team):
    ours = "'agentvault'::regnamespace"
    tables = team.sql(
        f"""SELECT relname, relrowsecurity,
            has_table_privilege('public', oid, 'TRUNCATE, TRIGGER, REFERENCES')
        FROM pg_class WHERE relnamespace = {ours} AND relkind IN ('r', 'p', 'm')"""
    )
    assert set(TABLES) < {name for name, _, _ in tables}
    assert [name for name, is_guarded, is_open in tables if is_open or not is_guarded] == []
    views = team.sql(
        f"SELECT relname, reloptions FROM pg_class WHERE relnamespace = {ours} AND relkind = 'v'"
    )
    assert [name for name, options in views if "security_invoker" not in str(options)] == []
    functions = team.sql(f"SELECT proname, proconfig FROM pg_proc WHERE pronamespace = {ours} AND prosecdef")
    assert functions
    for name, settings in functions:
        paths = [each for each in settings or () if each.startswith("search_path=")]
        assert [each.endswith("pg_temp") for each in paths] == [True], name
    assert team.sql("SELECT has_schema_privilege('public', 'agentvault', 'CREATE')") == [(False,)]


def test_a_role_sees_only_its_projects(team, shop):
    with team.connect("bob") as bob, team.connect("eve") as eve, team.connect("stranger") as stranger:
        assert counts(bob) == [1, 2, 1, 1, 1, 0, 0]
        assert counts(stranger) == [0] * len(TABLES)
        assert counts(eve) == [1, 1, 0, 0, 0, 0, 0]
        eve.execute(
            "CREATE TEMP TABLE members AS SELECT %s::bigint AS project, 'eve'::regrole AS member", [shop]
        )
        assert eve.execute("SELECT name FROM agentvault.projects").fetchall() == [("blog",)]


def test_nobody_changes_or_forges_the_rows_of_another(team, shop):
    before = team.everything()
    for role in ("bob", "eve", "stranger"):
        with team.connect(role) as other:
            for table in (*TABLES, "migrations"):
                assert changes(other, f"DELETE FROM {table}") == 0
                with pytest.raises(InsufficientPrivilege):
                    other.execute(f"TRUNCATE {table} CASCADE")
            for query in (
                "UPDATE sessions SET title = 'x'",
                "UPDATE sessions SET author = author()",
                "UPDATE records SET body = 'x'",
                "UPDATE holds SET held = false",
                "UPDATE withheld SET keys = '{x}'",
                "UPDATE projects SET remote = 'x'",
                "INSERT INTO projects (name) VALUES ('squatted')",
                "INSERT INTO migrations VALUES (99)",
                f"INSERT INTO members VALUES ({shop}, 'eve')",
                f"INSERT INTO shares VALUES ({shop}, 'carl')",
                f"INSERT INTO holds VALUES ('ann', '{NAME[::-1]}', true, '{{}}')",
                f"INSERT INTO withheld VALUES ({shop}, 'ann', '{NAME}', 'other', '{{}}', '')",
            ):
                assert changes(other, query) == 0, query
            assert (
                changes(
                    other,
                    f"{SESSION} ON CONFLICT (project, author, name) DO UPDATE SET title = 'x'",
                    shop,
                    "ann",
                )
                == 0
            )
            assert changes(other, RECORD, shop, "ann", 1) == 0
            if role != "bob":
                assert changes(other, "INSERT INTO shares VALUES (%s)", shop) == 0
                other.execute("SELECT identify_project(%s, 'x', '')", [shop])
    assert team.everything() == before


def test_a_row_cannot_be_given_away_or_moved_and_a_name_cannot_be_taken(team, shop):
    [(blog,)] = team.sql("INSERT INTO shares SELECT id FROM projects RETURNING project", role="eve")
    with team.connect("bob") as bob:
        bob.execute("INSERT INTO shares VALUES (%s)", [shop])
        assert changes(bob, SESSION, shop, "bob") == 1  # Ann has one of that name.
        for change in ("author = 'ann', name = '1111111111111111'", f"project = {blog}"):
            assert changes(bob, f"UPDATE sessions SET {change} WHERE author = 'bob'") == 0
        for remote in ("first", "second"):
            bob.execute("SELECT identify_project(%s, %s, '')", [shop, remote])
        assert bob.execute("SELECT remote FROM projects").fetchall() == [("first",)]


def test_after_a_revoke_an_author_can_only_read_and_delete_their_own(team, shop):
    team.sql("DELETE FROM members")
    with team.connect("ann") as ann, team.connect("bob") as bob:
        assert counts(bob) == [0] * len(TABLES)
        assert counts(ann) == [0, 0, 1, 1, 1, 1, 1]
        assert changes(ann, RECORD, shop, "ann", 1) == 0
        assert changes(ann, "UPDATE sessions SET title = 'x'") == 0
        assert changes(ann, "DELETE FROM shares") == 1
    assert "walrus" not in team.everything()


def test_a_grant_follows_a_group_and_not_a_reused_name(team, shop):
    team.grant("shop", "backend", "leaver")
    team.server.add_role("newcomer")
    with team.server.connect("admin", "postgres") as admin:
        admin.execute("GRANT backend TO newcomer; DROP ROLE leaver")
    assert team.sql("SELECT body FROM records", role="leaver") == []
    with team.connect("newcomer") as newcomer:
        assert newcomer.execute("SELECT FROM records").rowcount == 1
        newcomer.execute("SET ROLE backend")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            newcomer.execute("INSERT INTO shares VALUES (%s, 'backend')", [shop])
