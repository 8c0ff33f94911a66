import pytest

from agentvault.adapters.sources.goose.adapter import GooseAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.conformance.reading import touched
from tests.adapters.recordings import (
    DECIMAL,
    PROMPT,
    SUMMARY,
    assert_fixed_the_cart,
    change,
    laid_out,
    own_words,
    tokens,
)

ADAPTER = GooseAdapter()
MAIN, SUBAGENT, FORK = "20261231_1+32058", "20261231_2+32062", "20261231_3+32177"


@pytest.fixture
def database(tmp_path):
    """As 1.52.0 wrote it, without its list of extensions."""
    return laid_out("goose/current", tmp_path) / "sessions.db"


def test_the_platform_and_the_variable_move_the_history(home):
    assert ADAPTER.roots(Machine(home, platform="darwin")) == [home / ".local/share/goose/sessions"]
    assert ADAPTER.roots(Machine(home, platform="win32")) == [
        home / "AppData/Roaming/Block/goose/data/sessions"
    ]
    assert ADAPTER.roots(Machine(home, {"GOOSE_PATH_ROOT": "~/g"})) == [home / "g/data/sessions"]


def test_a_real_session_with_its_subagent_its_fork_and_a_compaction(database):
    got = Collected(ADAPTER).read(database)
    assert_fixed_the_cart(got, MAIN)
    assert got.said(MAIN)[2:] == [*DECIMAL, SUMMARY]
    assert (got.sessions[SUBAGENT].kind, got.sessions[SUBAGENT].parent) == ("subagent", MAIN)
    assert got.said(SUBAGENT)[0] == ("user", "Count the callers of total().")
    assert own_words(got, FORK, MAIN) == []
    assert tokens(ADAPTER, database) == 10 * 120


def test_a_migrated_file_is_stored_once(tmp_path):
    """The file is made up. The real client copied it into the database, and then went on with it."""
    folder = laid_out("goose/migrated", tmp_path)
    got = Collected(ADAPTER).read(folder)
    (name,) = got.sessions
    assert got.said(name) == [PROMPT, ("assistant", "Fixed."), *DECIMAL]
    assert (len(got.calls(name)), got.results(name)) == (1, [("Edited.", False)])
    assert tokens(ADAPTER, folder) == 3 * 120


def test_an_edited_prompt_abandons_what_it_replaced(database):
    got = Collected(ADAPTER).read(database)
    change(database, "UPDATE messages SET content_json = replace(content_json, 'Try Decimal', 'Try cents')")
    change(database, "UPDATE sessions SET updated_at = '2027-01-01 00:00:00'")
    assert got.read(touched(database)).abandoned(MAIN) == ["Try Decimal instead."]


def test_clearing_a_session_abandons_nothing(database):
    got = Collected(ADAPTER).read(database)
    change(database, "DELETE FROM messages WHERE id < 60")
    change(database, "UPDATE messages SET content_json = replace(content_json, '/compact', '/clear')")
    change(
        database, "UPDATE messages SET content_json = replace(content_json, 'Compaction complete', 'Hello.')"
    )
    assert ("assistant", "Hello.") in got.read(touched(database)).said(MAIN)
    assert got.abandoned(MAIN) == []


def test_scheduled_prompts_are_the_clients_and_hidden_sessions_are_not_read(database):
    change(database, "UPDATE sessions SET session_type = iif(id = '20261231_1', 'scheduled', 'hidden')")
    got = Collected(ADAPTER).read(database)
    assert (list(got.sessions), got.said(MAIN)[0]) == ([MAIN], ("client", "Fix the cart total."))


def test_a_recipes_prompt_is_the_clients(database):
    change(database, "UPDATE sessions SET recipe_json = json_object('prompt', ?)", PROMPT[1])
    said = Collected(ADAPTER).read(database).said(MAIN)
    assert (said[0], DECIMAL[0] in said) == (("client", PROMPT[1]), True)
