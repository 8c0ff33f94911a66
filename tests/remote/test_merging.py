import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentvault.notes.markdown.frontmatter import read_frontmatter
from agentvault.remote.merging import merge_note

BASE = "---\n# kept\nstatus: open\ntags: [a, b]\nupdated: 2026-01-01\n---\n# Title\n\n- [ ] one\n- [ ] two\n"
QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def test_properties_merge_by_key_and_the_body_by_line():
    ours = BASE.replace("open", "done").replace("[a, b]", "[a, c]").replace("01-01", "01-03")
    theirs = BASE.replace("[a, b]", "[a, b, d]").replace("01-01", "01-02\nowner: me")
    merged = merge_note(BASE, ours.replace("[ ] one", "[x] one"), theirs.replace("[ ] two", "[x] two"))
    assert read_frontmatter(merged).fields == {
        "status": "done",
        "tags": ["a", "c", "d"],
        "updated": "2026-01-03",
        "owner": "me",
    }
    assert merged.startswith("---\n# kept\n")
    assert merged.endswith("- [x] one\n- [x] two\n")


def test_two_additions_at_the_end_are_both_kept_and_one_made_twice_is_kept_once():
    assert merge_note(BASE, BASE + "\nx\n", BASE + "\ny\n") == BASE + "\nx\n\ny\n"
    assert merge_note(BASE, BASE + "x\n", BASE + "x\ny\n") == BASE + "x\ny\n"


@pytest.mark.parametrize("word", ["open", "Title", "two"])
def test_different_changes_to_one_thing_clash(word):
    assert merge_note(BASE, BASE.replace(word, "left"), BASE.replace(word, "right")) is None


def test_an_edit_inside_deleted_lines_clashes():
    assert merge_note(BASE, BASE.replace("- [ ] one\n- [ ] two\n", ""), BASE.replace("two", "2")) is None


def test_an_editor_that_saves_with_crlf_and_a_bom_makes_no_clash():
    saved = "\ufeff" + BASE.replace("one", "1").replace("\n", "\r\n").rstrip()
    assert merge_note(BASE, saved, BASE.replace("two", "2")) == saved.replace("two", "2")


PIECES = [
    "---\n",
    "a: 1\n",
    "a: 2\n",
    "t: [x]\n",
    "t:\n  - y\n",
    "b: &n 1\n",
    "c: *n\n",
    "\n",
    "text\r\n",
    "{",
]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
notes = st.one_of(texts, st.builds("---\n{}---\n{}".format, texts, texts))


@QUICK
@given(notes, notes, notes)
def test_the_merge_of_any_texts_is_the_same_from_both_sides(base, ours, theirs):
    assert merge_note(base, ours, theirs) == merge_note(base, theirs, ours)
    assert merge_note(base, ours, base) == ours


edits = st.dictionaries(st.integers(0, 7), st.sampled_from(["change", "delete", "insert"]), max_size=3)


@QUICK
@given(edits, edits)
def test_a_merge_has_every_added_line_once_and_no_removed_line(ours, theirs):
    def edited(side, changes):
        lines = []
        for number in range(8):
            if changes.get(number) in ("change", "insert"):
                lines.append(f"{side} {number}\n")
            if changes.get(number) in (None, "insert"):
                lines.append(f"line {number}\n")
        return lines

    base, left, right = edited("", {}), edited("ours", ours), edited("theirs", theirs)
    merged = merge_note("".join(base), "".join(left), "".join(right))
    if merged is None:
        assert any(abs(one - other) <= 1 for one in ours for other in theirs)
    else:
        expected = {*left, *right} - {line for line in base if line not in left or line not in right}
        assert sorted(merged.splitlines(keepends=True)) == sorted(expected)
