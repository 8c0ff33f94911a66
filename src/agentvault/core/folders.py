"""Where our data lives. Thin clients need this before anything else, so it imports nothing."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def usual_data_folder(env: "Mapping[str, str]", home: str) -> str:
    variable, usual = {
        "win32": ("LOCALAPPDATA", "AppData/Local"),
        "darwin": ("", "Library/Application Support"),
    }.get(sys.platform, ("XDG_DATA_HOME", ".local/share"))
    return os.path.abspath(os.path.join(env.get(variable) or os.path.join(home, usual), "agentvault"))


def data_folder() -> str:
    if chosen := os.environ.get("AGENTVAULT_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    return usual_data_folder(os.environ, os.path.expanduser("~"))
