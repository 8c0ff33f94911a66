"""What a person adds to our pages in Obsidian."""

import shutil

import pytest

from agentvault.notes.markdown.frontmatter import read_frontmatter
from tests.making import Chat, configure, data_folder, everything_stored


@pytest.fixture
def vault(home):
    (home / "Documents" / "Obsidian" / ".obsidian").mkdir(parents=True)
    return home / "Documents" / "Obsidian"


@pytest.fixture
def chat(memory, vault):
    chat = Chat("s").user("Feed the xylophonic walrus").assistant("It is fed.")
    memory.init(obsidian=vault, yes=True)
    return chat


@pytest.fixture
def page(chat, vault):
    return vault / "agent-history" / "shop" / "2026-03-15-s.md"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def append(path, text):
    path.write_bytes(path.read_bytes() + text.encode())


def lose(what, vault):
    """The first release kept no record of the lines that it wrote."""
    if what:
        shutil.rmtree(data_folder() / "index")
    if what == "record":
        shutil.rmtree(vault / "agent-history" / ".written", ignore_errors=True)


def test_yes_does_not_choose_a_vault(memory, vault):
    Chat("s").user("private")
    assert memory.init(yes=True).obsidian is None
    memory.sync()
    assert [path.name for path in vault.iterdir()] == [".obsidian"]


@pytest.mark.parametrize("lost", [None, "index", "record"])
def test_remarks_stay_in_place_as_the_session_grows(memory, vault, chat, page, lost):
    digest = vault / "agent-history" / "2026-03-15.md"
    edit(page, "\n### Assistant", "\nWhich one?\n\n> [!tip] Mine\n> The old one.\n\n### Assistant")
    edit(page, "generator: agentvault\n", "generator: agentvault\nrating: 5\n")
    edit(page, "  - agent-history\n", "  - agent-history\n  - zoo\n")
    append(page, "\n## My notes\n- Buy fish\n")
    append(digest, "\nA good day.\n")
    lose(lost, vault)

    for turn in ("And the narwhal", "And the seal"):
        chat.user(turn)
        memory.sync()

    text = page.read_text(encoding="utf-8")
    assert text.partition("## Transcript\n\n")[2] == (
        "### You\n\n> Feed the xylophonic walrus\n\nWhich one?\n\n> [!tip] Mine\n> The old one.\n\n"
        "### Assistant\n\n> It is fed.\n\n## My notes\n- Buy fish\n\n"
        "### You\n\n> And the narwhal\n\n> And the seal\n"
    )
    fields = read_frontmatter(text).fields
    assert (fields["rating"], fields["tags"]) == (5, ["agent-history", "claude-code", "zoo"])
    assert text.count("claude-code · ") == 1
    assert [digest.read_text(encoding="utf-8").count(part) for part in ("A good day.", "[[")] == [1, 1]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_words_typed_into_our_lines_stay(memory, chat, page, newline):
    edit(page, "> It is fed.", "> It is fed. NOT TRUE")
    edit(page, "> Feed the xylophonic", "> Feed the (hungry) xylophonic")
    page.write_bytes(newline.join(page.read_bytes().splitlines()) + newline + b"caf\xe9")
    chat.user("More")
    memory.sync()
    parts = (b"NOT TRUE", b"(hungry)", b"It is fed.", b"caf\xe9", b"> More")
    assert [page.read_bytes().partition(b"## Transcript")[2].count(part) for part in parts] == [1] * 5


@pytest.mark.parametrize(
    "line",
    [b"due: 2026-05-01", b"see: [[Plan]]", b"a: {b: [1, null]}", b"empty:", b"x: caf\xe9", b"x: [open"],
)
def test_any_property_stays(memory, chat, page, line):
    page.write_bytes(page.read_bytes().replace(b"\nsource:", b"\n" + line + b"\nsource:"))
    for turn in ("More", "Still more"):
        chat.user(turn)
        memory.sync()
    assert [page.read_bytes().count(part) for part in (b"\n" + line.split(b":")[0] + b":", b"> Still")] == [
        1,
        1,
    ]


@pytest.mark.parametrize("lost", [None, "record"])
def test_forget_removes_the_history_and_keeps_the_remarks(memory, vault, page, lost):
    digest = vault / "agent-history" / "2026-03-15.md"
    edit(page, "> Feed the xylophonic", "> Feed the ==xylophonic==")
    append(page, "\nBuy fish.\n")
    append(digest, "\nA good day.\n")
    lose(lost, vault)

    memory.forget(session="s", yes=True)

    assert b"xylophon" not in everything_stored(vault)
    assert (page.read_bytes(), digest.read_bytes()) == (b"Buy fish.\n", b"A good day.\n")


def test_a_page_whose_mark_was_removed_is_never_written_over(memory, vault, chat):
    for turn in ("two", "three"):
        for page in vault.rglob("*.md"):
            page.write_bytes(b"Mine now")
        chat.user(turn)
        memory.sync()
    assert [page.read_bytes() for page in vault.rglob("*.md")].count(b"Mine now") == 4


@pytest.mark.parametrize("lost", [None, "record"])
def test_text_that_a_new_rule_hides_is_not_taken_for_a_remark(memory, vault, page, lost):
    append(page, "\nBuy fish.\n")
    lose(lost, vault)
    configure("[redaction]\npatterns = ['xylophon\\w+']\n")
    memory.reindex()
    assert b"xylophon" not in everything_stored(vault)
    assert page.read_bytes().endswith(b"> It is fed.\n\nBuy fish.\n")


@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize(
    "edited",
    ["> Feed the xylophonic walrus", "> Feed the **old** xylophonic\n> sea lion", "> xylophonic walrus, the"],
)
def test_forget_keeps_a_persons_own_quote_but_not_an_edited_turn(memory, vault, chat, page, edited, grows):
    edit(page, "> Feed the xylophonic walrus", f"{edited}\n\n> Ada says the fish is off.")
    edit(page, "## Transcript", "## Transcript\n\n- *Ask* the keeper")
    if grows:
        chat.user("More")
        memory.sync()

    memory.forget(session="s", yes=True)

    assert page.read_bytes() == b"- *Ask* the keeper\n\n> Ada says the fish is off.\n"
