"""The tables and functions of search, tried with plain SQL by ordinary roles."""

import pytest
from psycopg.errors import ForeignKeyViolation, InsufficientPrivilege

TABLES = ("search_sessions", "passages", "passage_vectors", "sketches", "term_counts")
NAME = "0123456789abcdef"
SCOPE = "ROW('{1,2}', '{ann}', NULL, NULL, NULL, NULL, NULL, true)::search_scope"
BY_KEYWORD = (
    f"SELECT sessions_by_keyword({SCOPE}, %s, '{{quokka}}', 9, 9, 1, '{{quokka}}', '{{quokka}}', '{{1}}')"
)
ROWS = {
    "passages": "({project}, {session}, 7, 7, 0, 0, 1, true, {author}, 'quokka:1', '')",
    "passage_vectors": "({project}, {session}, 7, {author}, 'm', '[1]', '{{}}', '')",
    "sketches": "({project}, {session}, 0, 0, 0, {author}, 'm', B'1')",
}


def add_session(connection, project):
    connection.execute("INSERT INTO shares VALUES (%s)", [project])
    connection.execute(
        "INSERT INTO sessions (project, name, source, header) VALUES (%s, %s, '', '')", [project, NAME]
    )
    [(session,)] = connection.execute(
        """INSERT INTO search_sessions
        (project, name, head, observer, source, branches, files, started, ended, size, label)
        VALUES (%s, %s, '', false, '', '{}', '{/src/pay.py/}', 0, 0, 1, '') RETURNING id""",
        [project, NAME],
    )
    return session


def test_only_members_read_and_only_authors_write(team):
    shop, other = team.grant("shop", "ann", "bob"), team.grant("other", "bob", "eve")
    with team.connect("ann") as ann, team.connect("bob") as bob, team.connect("eve") as eve:
        session = add_session(ann, shop)
        for table, row in ROWS.items():
            ann.execute(
                f"INSERT INTO {table} VALUES " + row.format(project=shop, session=session, author="'ann'")
            )
        add_session(bob, shop)
        before = team.everything()

        for table in TABLES:
            assert bob.execute(f"SELECT FROM {table} WHERE author = 'ann'").rowcount
            assert not eve.execute(f"SELECT FROM {table}").rowcount
        assert not eve.execute(f"SELECT FROM sessions_in({SCOPE})").rowcount
        by_file = "SELECT FROM sessions_with_file(%s)"
        for file, count in (("/pay.py/", 2), ("/src/pay.py/", 2), ("/pay.py/src/", 0), ("/pay/", 0)):
            assert bob.execute(by_file, [file]).rowcount == count
            assert not eve.execute(by_file, [file]).rowcount
        for way in ("all", "filtered", "few"):
            assert bob.execute(BY_KEYWORD, [way]).fetchall() == [(session,)]
            assert eve.execute(BY_KEYWORD, [way]).fetchall() == []

        for change in (
            "UPDATE search_sessions SET label = 'x'",
            "UPDATE passage_vectors SET model = 'x'",
            "UPDATE sketches SET model = 'x'",
            *(f"DELETE FROM {table}" for table in ROWS),
        ):
            assert not bob.execute(f"{change} WHERE author = 'ann'").rowcount
        for table, row in ROWS.items():
            insert = f"INSERT INTO {table} VALUES " + row
            for role, author in ((bob, "'ann'"), (eve, "'eve'")):
                with pytest.raises(InsufficientPrivilege):
                    role.execute(insert.format(project=shop, session=session, author=author))
            with pytest.raises(ForeignKeyViolation):
                bob.execute(insert.format(project=shop, session=session, author="'bob'"))
        bob.execute("CREATE TEMPORARY TABLE mine (LIKE passages)")
        for role, refused in (
            (ann, f"UPDATE sketches SET project = {other}"),
            (ann, "UPDATE passage_vectors SET author = 'bob'"),
            (ann, f"UPDATE search_sessions SET project = {other}"),
            (ann, "UPDATE passages SET terms = ''"),
            (ann, "UPDATE term_counts SET count = 9"),
            (ann, f"INSERT INTO term_counts VALUES ({shop}, 'x', 'ann', 9)"),
            (bob, "INSERT INTO search_sessions (id) OVERRIDING SYSTEM VALUE VALUES (99)"),
            (bob, "CREATE TRIGGER t AFTER INSERT ON mine EXECUTE FUNCTION count_added_terms()"),
            *((bob, f"TRUNCATE {table} CASCADE") for table in TABLES),
        ):
            with pytest.raises(InsufficientPrivilege):
                role.execute(refused)
        assert team.everything() == before

        team.sql("DELETE FROM members WHERE member = 'bob'::regrole")
        assert bob.execute(BY_KEYWORD, ["all"]).fetchall() == []
        ann.execute("DELETE FROM shares")
        for table in TABLES:
            assert team.sql(f"SELECT author FROM {table} WHERE author = 'ann'") == []
