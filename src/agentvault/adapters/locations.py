"""Where each client keeps its history, whether or not the places exist.

These functions run before every search, for clients that the user has never had too. So they import no
reader, and look at the disk as little as they can. They are in alphabetical order.
"""

import os
from pathlib import Path

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, read_object
from agentvault.core.app_folders import (
    application_data,
    claude_desktop_folders,
    config_home,
    data_home,
    local_application_data,
    vscode_user_folders,
)
from agentvault.core.machine import Machine

AIDER_HISTORY = ".aider.chat.history.md"
OPENCODE_DATABASES = "opencode*.db"  # Each release channel has its own.
KILO_DATABASES = "kilo*.db"


def nowhere(machine: Machine) -> list[Path]:
    """For an export, and for a client that keeps its history in each project."""
    return []


def aider(machine: Machine) -> list[Path]:
    """Usually the history is in each repository instead."""
    named = machine.path("AIDER_CHAT_HISTORY_FILE", Path())
    return [named] if named.is_absolute() else []


def amp(machine: Machine) -> list[Path]:
    return [data_home(machine) / "amp/threads"]


def antigravity(machine: Machine) -> list[Path]:
    names = ("antigravity", "antigravity-cli", "antigravity-ide")
    return [machine.home / f".gemini/{name}/brain" for name in names]


def claude_code(machine: Machine) -> list[Path]:
    usual = machine.home / ".claude"
    folder = machine.path("CLAUDE_CONFIG_DIR", usual)
    roots = [folder / "projects"]
    if folder == usual:
        other = config_home(machine) / "claude" / "projects"
        if other.parent.is_dir() and os.path.realpath(other) != os.path.realpath(roots[0]):
            roots.append(other)
    return roots


def cline(machine: Machine) -> list[Path]:
    store = machine.path("CLINE_DATA_DIR", machine.path("CLINE_DIR", machine.home / ".cline") / "data")
    sessions = machine.path("CLINE_SESSION_DATA_DIR", store / "sessions")
    return [sessions, store / "tasks", *_extension_tasks(machine, "saoudrizwan.claude-dev")]


def codex(machine: Machine) -> list[Path]:
    home = machine.path("CODEX_HOME", machine.home / ".codex")
    return [home / "sessions", home / "archived_sessions"]


def continue_dev(machine: Machine) -> list[Path]:
    return [machine.path("CONTINUE_GLOBAL_DIR", machine.home / ".continue") / "sessions"]


def copilot(machine: Machine) -> list[Path]:
    return [machine.path("COPILOT_HOME", machine.home / ".copilot") / "session-state"]


def cowork(machine: Machine) -> list[Path]:
    return [folder / "local-agent-mode-sessions" for folder in claude_desktop_folders(machine)]


def crush(machine: Machine) -> list[Path]:
    return list(dict.fromkeys(database for _, database in crush_projects(machine)))


def crush_projects(machine: Machine) -> list[tuple[str, Path]]:
    """Each folder in which Crush has been used, with its database."""
    is_local = machine.platform == "win32" and not machine.env.get("XDG_DATA_HOME")
    usual = (local_application_data(machine) if is_local else data_home(machine)) / "crush"
    listed = as_dicts(read_object(machine.path("CRUSH_GLOBAL_DATA", usual) / "projects.json").get("projects"))
    places = ((as_text(project.get("path")), as_text(project.get("data_dir"))) for project in listed)
    return [(folder, Path(folder, data, "crush.db")) for folder, data in places if folder and data]


def cursor(machine: Machine) -> list[Path]:
    user = application_data(machine) / "Cursor" / "User"
    # The IDE writes transcripts to the default folder even when the CLI's has been moved.
    default = machine.home / ".cursor"
    moved = machine.path("CURSOR_CONFIG_DIR", default)
    homes = dict.fromkeys((moved, default, config_home(machine) / "cursor"))
    return [
        user / "globalStorage" / "state.vscdb",
        user / "workspaceStorage",
        *(home / folder for home in homes for folder in ("chats", "projects")),
    ]


def droid(machine: Machine) -> list[Path]:
    return [machine.path("FACTORY_HOME_OVERRIDE", machine.home) / ".factory/sessions"]


def gemini(machine: Machine) -> list[Path]:
    return [machine.path("GEMINI_CLI_HOME", machine.home) / ".gemini" / "tmp"]


def goose(machine: Machine) -> list[Path]:
    windows = machine.platform == "win32"
    usual = application_data(machine) / "Block/goose/data" if windows else data_home(machine) / "goose"
    moved = machine.path("GOOSE_PATH_ROOT", Path())
    return [(moved / "data" if moved.is_absolute() else usual) / "sessions"]


def hermes(machine: Machine) -> list[Path]:
    """Its folder also holds the program and its caches, so only the history in it is named."""
    windows = machine.platform == "win32"
    usual = local_application_data(machine) / "hermes" if windows else machine.home / ".hermes"
    home = machine.path("HERMES_HOME", usual)
    profiles = [database.parent for database in sorted(home.glob("profiles/*/state.db"))]
    return [folder / name for folder in (home, *profiles) for name in ("state.db", "sessions")]


def kilo(machine: Machine) -> list[Path]:
    data = data_home(machine) / "kilo"
    tasks = [*_extension_tasks(machine, "kilocode.kilo-code"), machine.home / ".kilocode/cli/global/tasks"]
    named = data / machine.path("KILO_DB", Path("kilo.db"))
    listed = named.parent == data and named.match(KILO_DATABASES)
    return [data, *tasks] if listed or named.name == ":memory:" else [data, named, *tasks]


def kimi(machine: Machine) -> list[Path]:
    current = machine.path("KIMI_CODE_HOME", machine.home / ".kimi-code")
    older = machine.path("KIMI_SHARE_DIR", machine.home / ".kimi")
    return list(dict.fromkeys([current / "sessions", older / "sessions"]))


def kiro(machine: Machine) -> list[Path]:
    sessions = machine.path("KIRO_HOME", machine.home / ".kiro") / "sessions"
    return [sessions, local_application_data(machine) / "kiro-cli/data.sqlite3"]


def openclaw(machine: Machine) -> list[Path]:
    home = machine.path("OPENCLAW_HOME", machine.home)
    state = machine.path("OPENCLAW_STATE_DIR", home / ".openclaw")
    if not state.exists() and (home / ".clawdbot").exists():  # Its earlier name.
        state = home / ".clawdbot"
    return [state / "agents"]


def opencode(machine: Machine) -> list[Path]:
    data = data_home(machine) / "opencode"
    named = data / machine.path("OPENCODE_DB", Path("opencode.db"))
    listed = named.parent == data and named.match(OPENCODE_DATABASES)
    return [data] if listed or named.name == ":memory:" else [data, named]


def pi(machine: Machine) -> list[Path]:
    agent = machine.path("PI_CODING_AGENT_DIR", machine.home / ".pi" / "agent")
    setting = as_text(read_object(agent / "settings.json").get("sessionDir"))
    chosen = [machine.expand(path) for path in (machine.env.get("PI_CODING_AGENT_SESSION_DIR", ""), setting)]
    # A relative folder is a different one in each project.
    return list(dict.fromkeys([agent / "sessions", *(path for path in chosen if path.is_absolute())]))


def qwen(machine: Machine) -> list[Path]:
    home = machine.path("QWEN_HOME", machine.home / ".qwen")
    setting = as_text(as_dict(read_object(home / "settings.json").get("advanced")).get("runtimeOutputDir"))
    chosen = machine.path("QWEN_RUNTIME_DIR", machine.expand(setting))
    # A relative folder is a different one in each project.
    moved = [chosen / "projects"] if chosen.is_absolute() else []
    return list(dict.fromkeys([home / "projects", home / "tmp", *moved]))


def roo(machine: Machine) -> list[Path]:
    command_line = machine.home / ".vscode-mock/global-storage/tasks"
    return [*_extension_tasks(machine, "rooveterinaryinc.roo-cline"), command_line]


def vscode(machine: Machine) -> list[Path]:
    stores = ("workspaceStorage", "globalStorage/emptyWindowChatSessions")
    return [user / store for user in vscode_user_folders(machine) for store in stores]


def _extension_tasks(machine: Machine, extension: str) -> list[Path]:
    return [user / f"globalStorage/{extension}/tasks" for user in vscode_user_folders(machine)]
