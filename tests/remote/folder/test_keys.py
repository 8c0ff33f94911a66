import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentvault.core.errors import InvalidInput
from agentvault.core.redaction.redactor import Redactor
from agentvault.remote.folder import ranges
from agentvault.remote.folder.keys import key_text, parse_key
from tests.remote.folder.laptops import Laptop, files_in

KEY = bytes(range(32))
TEXT = key_text(KEY)


@pytest.mark.parametrize(
    "typed",
    [TEXT.upper(), TEXT.replace("-", " "), f'\ufeff "{TEXT}"\r\n', f"`{TEXT[6:]}`", TEXT.replace("o", "0")],
)
def test_a_key_may_be_typed_loosely(typed):
    assert parse_key(typed) == KEY


def test_every_wrong_character_is_noticed_and_no_error_repeats_the_key():
    typos = [f"{TEXT[:at]}{char}{TEXT[at + 1 :]}" for at in range(len(TEXT)) for char in "xé9"]
    for typed in {*typos, "", TEXT[:-1], TEXT * 2} - {TEXT}:
        with pytest.raises(InvalidInput, match=r"typing error|too short|too long") as error:
            parse_key(typed)
        assert not any(group in str(error.value) for group in TEXT.split("-")[1:])


def test_a_key_in_a_transcript_is_redacted():
    assert Redactor(()).redact(f"It is {TEXT}.") == "It is [REDACTED:agentvault-key]."


def test_the_key_is_in_one_private_file(ada, key, box):
    ada.sync()
    files = [path for path in [*ada.data.rglob("*"), *box.iterdir()] if path.is_file()]
    [holder] = [path for path in files if key.encode() in path.read_bytes()]
    assert holder.parent.parent == ada.data / "remotes"
    assert os.name == "nt" or holder.stat().st_mode & 0o777 == 0o600


def test_a_wrong_key_or_folder_changes_nothing(tmp_path, box, key):
    before, bob = files_in(box), Laptop(tmp_path, "bob")
    (tmp_path / "empty").mkdir()
    for folder, typed, message in [
        (box, TEXT, "wrong key"),
        (tmp_path / "empty", key, "no files"),
        (tmp_path / "absent", key, "does not exist"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            bob.add(folder, typed)
    assert (files_in(box), list(bob.data.rglob("key"))) == (before, [])


def test_a_folder_inside_the_vault_is_refused(ada, tmp_path):
    ada.configure(f"[notes]\npersonal = '{tmp_path / 'vault'}'")
    with pytest.raises(InvalidInput, match="inside the vault"):
        ada.add(tmp_path / "vault" / "box")


def test_two_keys_made_at_once_are_reported_and_one_can_give_way(tmp_path, ada, box, key):
    bob = Laptop(tmp_path, "bob")
    box.rename(tmp_path / "late")
    bob.add(box)
    bob.chat("one").user("walrus")
    bob.sync()
    for path in (tmp_path / "late").iterdir():
        path.rename(box / path.name)
    assert "two machines each made a key" in ada.sync().faults[0]
    bob.add(box, key)
    assert (bob.sync().faults, ada.sync().faults, ada.said("one")) == ([], [], ["walrus"])


@given(st.sets(st.integers(1, 30)))
def test_gaps_are_the_numbers_that_no_pack_covers(numbers):
    covered = ranges.union({"w": [(number, number)]} for number in numbers)
    gaps = ranges.gaps(covered, {"w": 30})
    assert {each for each in range(1, 32) if ranges.includes(gaps, "w", each)} == set(range(1, 31)) - numbers
