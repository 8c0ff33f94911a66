from pathlib import Path
from types import SimpleNamespace

import pytest

from agentvault.adapters.tools import absolute
from agentvault.core import folders
from agentvault.core.machine import Machine


def test_on_windows_the_data_folder_is_outside_appdata_unless_one_is_there_already(home, monkeypatch):
    monkeypatch.setattr(folders, "sys", SimpleNamespace(platform="win32"))
    usual, earlier = home / ".local" / "share" / "agentvault", home / "AppData" / "Local" / "agentvault"
    env = {"LOCALAPPDATA": str(earlier.parent), "XDG_DATA_HOME": str(home / "only for some shells")}
    assert folders.usual_data_folder(env, str(home)) == str(usual)
    earlier.mkdir(parents=True)
    assert folders.usual_data_folder(env, str(home)) == str(earlier)
    usual.mkdir(parents=True)
    assert folders.usual_data_folder(env, str(home)) == str(usual)


@pytest.mark.parametrize("root", ["/c:/Work/shop", "/C:/Work/shop", "c:/Work/shop", "C:/Work/shop"])
def test_a_root_on_windows_is_one_folder_however_the_editor_spells_its_drive(home, root):
    assert Machine(home, platform="win32").expand(root).as_posix() == "C:/Work/shop"
    assert Machine(home, platform="linux").expand(root) == Path(root)
    assert absolute(root, "")[1:] == r":\Work\shop"


@pytest.mark.parametrize("path", ["/code/shop", "a:b", "/", "", "//server/share", "/1:/x"])
def test_other_paths_on_windows_stay_as_they_are(home, path):
    assert Machine(home, platform="win32").expand(path) == Path(path)
