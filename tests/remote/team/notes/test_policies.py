import psycopg
import pytest


def test_a_role_changes_only_its_own_rows_and_adds_versions_only_to_todos(team):
    shop, bank = team.grant("shop", "ann", "bob"), team.grant("bank", "bob", "eve")
    with team.connect("ann") as ann, team.connect("bob") as bob, team.connect("eve") as eve:
        ann.execute("INSERT INTO shares VALUES (%s)", [shop])
        bob.execute("INSERT INTO shares VALUES (%s), (%s)", [shop, bank])

        def put(role, id, expected, text, is_work=False):
            query = "SELECT put_note(%s, %s, %s, encode(sha256(convert_to(%s, 'UTF8')), 'hex'), %s)"
            return role.execute(query, [shop, id, is_work, expected, text]).fetchone()[0]

        assert (put(ann, "note", None, "n"), put(ann, "todo", None, "t", True)) == ("saved", "saved")
        ann.execute("INSERT INTO withdrawn_notes (project, hash) VALUES (%s, repeat('0', 64))", [shop])
        tables = ("notes", "note_versions", "withdrawn_notes")
        before = [team.sql(f"SELECT * FROM {table}") for table in tables]

        for table in tables:
            assert eve.execute(f"SELECT FROM {table}").rowcount == 0
            for role in (bob, eve):
                assert role.execute(f"DELETE FROM {table}").rowcount == 0
                for query in (f"UPDATE {table} SET project = {bank}", f"TRUNCATE {table} CASCADE"):
                    with pytest.raises(psycopg.errors.InsufficientPrivilege):
                        role.execute(query)
        assert eve.execute("SELECT latest_version(%s, 'todo')", [shop]).fetchone() == (0,)
        for role, query in [
            (bob, "INSERT INTO notes VALUES (%s, 'forged', 'ann', false)"),
            (bob, "INSERT INTO note_versions VALUES (%s, 'todo', 2, 'ann', '', 'forged')"),
            (bob, "INSERT INTO note_versions VALUES (%s, 'note', 2, 'bob', '', 'not a todo')"),
            (bob, "INSERT INTO note_versions VALUES (%s, 'todo', 9, 'bob', '', 'out of turn')"),
            (bob, "INSERT INTO note_versions VALUES (%s, 'todo', 2, 'bob', '', repeat('x', 1000001))"),
            (bob, "INSERT INTO withdrawn_notes VALUES (%s, 'ann', repeat('1', 64))"),
            (eve, "INSERT INTO notes VALUES (%s, 'outsider', 'eve', false)"),
            (eve, "INSERT INTO note_versions VALUES (%s, 'todo', 2, 'eve', '', 'outsider')"),
        ]:
            with pytest.raises(psycopg.DatabaseError):
                role.execute(query, [shop])
        assert (put(bob, "note", "n", "x"), put(bob, "note", None, "x")) == ("refused", "stale")
        assert (put(eve, "todo", "t", "x"), put(eve, "todo", None, "x")) == ("stale", "refused")
        assert [team.sql(f"SELECT * FROM {table}") for table in tables] == before

        versions = "SELECT version, author, text FROM note_versions WHERE note = 'todo' ORDER BY version"
        assert (put(bob, "todo", "t", "t2"), put(ann, "todo", "t", "late")) == ("saved", "stale")
        assert bob.execute("DELETE FROM note_versions").rowcount == 0
        assert team.sql(versions) == [(1, "ann", "t"), (2, "bob", "t2")]
        assert put(ann, "todo", "t2", "t3") == "saved"
        assert team.sql(versions) == [(3, "ann", "t3")]
