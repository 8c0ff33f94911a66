import pytest

from agentvault.adapters.folder_guess import guess_after
from agentvault.adapters.records import Call, Edit


@pytest.mark.parametrize(
    ("edited", "folder"),
    [
        (["/Users/ann/shop/src/cart/total.py"], "/Users/ann/shop"),
        (["/Users/ann/src/shop/a.py"], "/Users/ann/src/shop"),
        (["/srv/shop/web/a.py", "/srv/shop/README.md", "/srv/other/b.py"], "/srv/shop"),
        (["C:\\work\\shop\\tests\\a.py"], "C:\\work\\shop"),
        (["/home/ann/.zshrc", "/home/ann/.copilot/plan.md", "/tmp/a.py", "/etc/hosts", "src/a.py"], ""),
    ],
)
def test_edits_show_the_folder(edited, folder):
    guess = ""
    for path in edited:
        guess = guess_after(guess, Call(key="k", tool="edit", files=(path,), edits=(Edit(path),)))
    assert guess == folder


def test_a_file_that_was_read_counts_only_through_its_checkout(home):
    call = Call(key="k", tool="read", files=(str(home / "shop/web/a.py"),))
    assert guess_after("", call) == ""
    (home / "shop/.git").mkdir(parents=True)
    assert guess_after("", call) == str(home / "shop")
