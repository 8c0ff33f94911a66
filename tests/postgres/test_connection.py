import socket
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentvault.core.errors import InvalidInput, Unreachable
from agentvault.postgres.address import without_password
from agentvault.postgres.connection import NeedsPassword, connect
from tests.making import everything_stored, run

PASSWORD = "hunter-walrus"


def backend(ctx, address):
    with connect(ctx, address) as connection:
        return connection.info.backend_pid


@pytest.fixture
def locked(team):
    """The URL of a role that needs a password."""
    team.grant("shop", "locked")
    with team.server.connect("admin", "postgres") as admin:
        admin.execute(f"ALTER ROLE locked PASSWORD '{PASSWORD}'")
    return team.url("locked")


def test_a_connection_is_reused_and_replaced_after_a_restart(postgres, team, memory):
    ctx, url = memory._ctx, team.url()
    first = backend(ctx, url)
    with connect(ctx, url) as connection:
        assert connection.info.backend_pid == first != backend(ctx, url)
    postgres.stop()
    try:
        with pytest.raises(Unreachable):
            backend(ctx, url)
    finally:
        postgres.start()
    assert backend(ctx, url) != first


def test_a_server_that_falls_silent_is_given_up(team, memory):
    with (
        pytest.raises(Unreachable, match="no answer"),
        connect(memory._ctx, team.url(), seconds=0.2) as connection,
        connection.transaction(),
    ):
        connection.execute("SELECT pg_sleep(30)")


@pytest.mark.stress
def test_a_server_that_accepts_and_says_nothing_is_given_up(memory):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://ann@127.0.0.1:{mute.getsockname()[1]}/memory"
        with pytest.raises(Unreachable, match="timeout"), connect(memory._ctx, url, seconds=1):
            pass
    with pytest.raises(Unreachable, match="a moment ago"), connect(memory._ctx, url, seconds=1):
        pass


@pytest.mark.stress
def test_a_password_in_the_url_is_neither_shown_nor_stored(locked, home):
    url = locked.replace("locked@", f"locked:{PASSWORD}@")
    refused = run("remote", "add", url, code=2)
    assert ".pgpass" in refused.stderr
    (home / ".pgpass").write_text(f"*:*:*:locked:{PASSWORD}\n", encoding="utf-8")
    (home / ".pgpass").chmod(0o600)
    added = run("remote", "add", url)
    assert locked in added.stdout
    assert (
        PASSWORD not in f"{refused.stdout}{refused.stderr}{added.stdout}{added.stderr}{everything_stored()}"
    )


def test_the_callers_variables_count_and_not_only_the_daemons(locked, team, memory, home, monkeypatch):
    def caller(**variables):
        return replace(memory._ctx, machine=replace(memory._ctx.machine, env=variables))

    passwords = home / "passwords"
    passwords.write_text(f"*:*:*:*:{PASSWORD}\n", encoding="utf-8")
    passwords.chmod(0o600)
    assert backend(caller(PGPASSWORD=PASSWORD), locked) != backend(caller(PGPASSFILE=str(passwords)), locked)
    for ctx in (caller(), caller(PGPASSWORD="wrong")):
        with pytest.raises(NeedsPassword):
            backend(ctx, locked)
    with pytest.raises(Unreachable, match="SSL"):
        backend(caller(PGPASSWORD=PASSWORD, PGSSLMODE="require"), locked)
    service = f"[team]\nhost=127.0.0.1\nport={team.server.port}\ndbname={team.database}\n"
    service += f"user=locked\npassword={PASSWORD}\n"
    (home / ".pg_service.conf").write_text(service, encoding="utf-8")
    assert backend(caller(), without_password("postgresql://?service=team"))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann@db:5432/memory?sslmode=require",
        "postgres://[::1]:5432/a",
        "postgresql://db:5/a?user=a@b",
    ],
)
def test_a_url_without_a_password_stays_as_it_is(url):
    assert without_password(url) == url


@given(
    st.lists(st.sampled_from(["walrus", *"@:/?=&%#1 [,"]), max_size=7).map("".join),
    st.sampled_from(["ann:{}@db/memory", "ann:walrus{}@db:5432/memory?sslmode=require"]),
)
def test_no_part_of_a_password_is_kept_however_it_is_typed(password, form):
    try:
        shown = without_password("postgresql://" + form.format(password))
    except InvalidInput as error:
        shown = str(error)
    assert "walrus" not in shown


@pytest.mark.parametrize("option", ["password", "sslpassword", "pass%77ord"])
def test_a_password_among_the_options_is_dropped(option):
    assert without_password(f"postgresql://db/a?{option}=walrus&user=ann") == "postgresql://db/a?user=ann"
