"""Where our data lives. Thin clients need this before anything else, so it imports nothing."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def usual_data_folder(env: "Mapping[str, str]", home: str) -> str:
    def within(variable: str, usual: str) -> str:
        return os.path.abspath(os.path.join(env.get(variable) or os.path.join(home, usual), "agentvault"))

    if sys.platform == "darwin":
        return within("", "Library/Application Support")
    if sys.platform != "win32":
        return within("XDG_DATA_HOME", ".local/share")
    # What a packaged (MSIX) client and its servers create in AppData goes to a copy that only they see.
    folder, earlier = within("", ".local/share"), within("LOCALAPPDATA", "AppData/Local")
    return earlier if os.path.isdir(earlier) and not os.path.isdir(folder) else folder


def data_folder() -> str:
    if chosen := os.environ.get("AGENTVAULT_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    return usual_data_folder(os.environ, os.path.expanduser("~"))
