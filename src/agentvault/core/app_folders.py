"""Where other programs keep their files on each platform."""

import os
from pathlib import Path

from agentvault.core.machine import Machine

VSCODE_EDITORS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf")
# On a machine that an editor reaches by SSH, WSL or a container, its extensions store their files there.
_VSCODE_SERVERS = (".vscode-server", ".vscode-server-insiders", ".cursor-server", ".windsurf-server")
_VSCODE_FLATPAKS = (("com.visualstudio.code", "Code"), ("com.vscodium.codium", "VSCodium"))
_CLAUDE_STORE_PACKAGE = "Claude_pzs8sxrjxfjjc"


def config_home(machine: Machine) -> Path:
    """The XDG folder, which many command-line programs use on macOS and Windows too."""
    return machine.path("XDG_CONFIG_HOME", machine.home / ".config")


def data_home(machine: Machine) -> Path:
    """The XDG folder, which many command-line programs use on macOS and Windows too."""
    return machine.path("XDG_DATA_HOME", machine.home / ".local/share")


def application_data(machine: Machine) -> Path:
    """The folder in which each desktop application has one of its own."""
    if machine.platform == "darwin":
        return machine.home / "Library/Application Support"
    if machine.platform == "win32":
        return machine.path("APPDATA", machine.home / "AppData/Roaming")
    return config_home(machine)


def local_application_data(machine: Machine) -> Path:
    """The platform's folder for data that stays on this machine."""
    if machine.platform == "darwin":
        return application_data(machine)
    if machine.platform == "win32":
        return machine.path("LOCALAPPDATA", machine.home / "AppData/Local")
    return data_home(machine)


def vscode_user_folders(machine: Machine) -> list[Path]:
    """The `User` folder of VS Code, and that of each of its variants that is there."""
    usual, *variants = VSCODE_EDITORS
    applications, home = application_data(machine), machine.home
    # These are joined as strings, which is several times faster, since most of them do not exist.
    others = [f"{applications}/{name}/User" for name in variants]
    others += [f"{home}/{name}/data/User" for name in _VSCODE_SERVERS]
    others += [f"{home}/.var/app/{app}/config/{name}/User" for app, name in _VSCODE_FLATPAKS]
    others.append(f"{data_home(machine)}/code-server/User")
    if portable := machine.env.get("VSCODE_PORTABLE"):
        others.append(f"{portable}/user-data/User")
    return [applications / usual / "User", *(Path(folder) for folder in others if os.path.isdir(folder))]


def claude_desktop_folders(machine: Machine) -> list[Path]:
    """Windows redirects the files of the packaged application to the second."""
    folders = [application_data(machine) / "Claude"]
    if machine.platform == "win32":
        package = local_application_data(machine) / "Packages" / _CLAUDE_STORE_PACKAGE
        folders.append(package / "LocalCache/Roaming/Claude")
    return folders
