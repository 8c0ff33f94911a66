"""What a client's file must say, and the pieces that most of them are made from."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from agentvault.core.command_lines import powershell_command
from agentvault.core.machine import Machine
from agentvault.install.entries import (
    SERVER,
    Entry,
    Hooks,
    OwnFile,
    RemovedFile,
    Value,
    document_of,
    lookup,
)
from agentvault.install.jsonc import Keys
from agentvault.install.workflows import memory_skill, workflows

# What an event is to us. `reset` is a start at which nothing can be said, so the next prompt is briefed.
Moment = Literal["start", "reset", "prompt", "tool", "save"]
PLUGIN = "-plugin"  # After a client's name, it says that our plugin has started the hook or the server.
FOLDER_ARGUMENT = "_project_dir"


@dataclass(frozen=True)
class Hook:
    event: str
    moment: Moment
    matcher: str = ""


@dataclass(frozen=True)
class Setup:
    """One installation: for the user, or for a project."""

    machine: Machine
    program: tuple[str, ...]
    data: Path | None  # Our folder, unless it is where a process without any variables would look.
    project: Path | None = None
    approved: tuple[str, ...] = ()  # The tools that a client may run without asking,
    unapproved: tuple[str, ...] = ()  # and the others.
    served_everywhere: tuple[str, ...] = ()  # The tools that a server has by default in any folder.
    # By the path of a client's file, the tools for which an earlier `install` wrote a rule there.
    earlier_rules: Mapping[str, Collection[str]] = field(default_factory=dict)

    @property
    def env(self) -> dict[str, str]:
        return {"AGENTVAULT_HOME": str(self.data)} if self.data else {}

    def hook_arguments(self, client: str) -> list[str]:
        arguments = [*self.program, "hook", client]
        if self.data:
            arguments += ["--data", str(self.data)]
        return arguments

    def hook_command(self, client: str, *, powershell: bool = True) -> str:
        """For the shell that the client uses: on Windows, either PowerShell or Git's bash."""
        words = self.hook_arguments(client)
        if self.machine.platform != "win32":
            return shlex.join(words)
        words = [word.replace("\\", "/") for word in words]
        if not powershell or all(re.fullmatch(r"[\w:./-]+", word) for word in words):
            return shlex.join(words)
        return powershell_command(words)

    def serve(self, old: object = (), options: Iterable[str] = ()) -> list[str]:
        """The server's command. If there is an `old` one, its options are the user's choice."""
        if not (isinstance(old, list) and "serve" in old):
            return [*self.program, "serve", "--allow-write", *options]
        first = next(at for at, word in enumerate(old) if word == "serve" or str(word).startswith("--"))
        return [*self.program, *old[first:]]

    def variables(self, key: str, old: Mapping[str, Any], **defaults: str) -> dict[str, Any]:
        """The server's environment, under `key`. Variables that the user has added stay."""
        known = dict(defaults)
        if isinstance(old.get(key), dict):
            known |= old[key]
        others = {name: value for name, value in known.items() if name != "AGENTVAULT_HOME"}
        return {key: others | self.env} if known or self.env else {}


def text_in(fields: object, *keys: str) -> str:
    """The text under a path of keys in an event, or nothing."""
    for key in keys:
        fields = fields.get(key) if isinstance(fields, dict) else None
    return fields if isinstance(fields, str) else ""


def _claude_failure(event: Mapping[str, Any]) -> str:
    return "" if event.get("is_interrupt") else text_in(event, "error")


def claude_reply(event: str, text: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def escaped_reply(event: str, text: str) -> dict[str, object]:
    """For a client that escapes our wrapper's tags. Stored text that we have escaped would look the same."""
    return claude_reply(event, text.replace("&lt;", "&amp;lt;"))


@dataclass(frozen=True)
class Client:
    """All that `install`, `doctor` and the hooks know about one client."""

    name: str  # As in `--client`. Its reader in `adapters/sources/` has the same name.
    title: str
    programs: tuple[str, ...]  # If one of these is on the PATH, the client is present.
    folder: Callable[[Machine], Path]  # Of the user's settings.
    hooks: tuple[Hook, ...]
    entries: Callable[[Setup], Iterable[Entry]]  # What to put into which of its files.
    plan_command: str  # What the user types to run the `plan` workflow.
    # What only the user can do, for as long as it has not been done.
    manual_steps: Callable[[Setup], list[str]] = lambda setup: []
    failure: Callable[[Mapping[str, Any]], str] = _claude_failure  # The output, if a command has failed.
    briefs_at_prompts: bool = False  # If a start could not carry the briefing, the next prompt does.
    # For a client that has no event for it: how often the session with this transcript was compacted.
    compactions: Callable[[Path], int] = lambda transcript: 0
    reply: Callable[[str, str], object] = claude_reply  # A hook's output, from its event and text.
    # An event with Claude Code's names for its fields and tools.
    translate: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda event: event
    # Entries that another client reads too. They stay for as long as either is installed.
    shared_entries: Callable[[Setup], Iterable[Entry]] = lambda setup: ()
    other_folders: Callable[[Machine], list[Path]] = lambda machine: []  # Any of these shows it is present.
    is_present: Callable[[Machine], bool] | None = None  # If its folder or its command proves nothing.
    per_project: bool = True  # It can take a server from a project's files.
    briefs_in_instructions: bool = False  # No hook can tell it anything, so the server does.
    names_folder_in_calls: bool = False  # Our plugin adds `FOLDER_ARGUMENT` to each call of a tool.
    # For a client that has our plugin: the file in which `install` puts the hooks.
    hooks_file: Callable[[Setup], Path] | None = None

    def has_server(self, setup: Setup) -> bool:
        servers = (each for each in self.entries(setup) if isinstance(each, Value))
        return any(setting_in(each.path, *map(str, each.keys)) for each in servers)

    def has_hooks(self, setup: Setup) -> bool:
        """Whether `install` has added the hooks that our plugin brings too."""
        with suppress(OSError, ValueError, RecursionError):
            if self.hooks_file:
                path = self.hooks_file(setup)
                return any(hooks(path, self.name, {}).found(document_of(path, path.read_text("utf-8-sig"))))
        return False


def scopes_at(machine: Machine, cwd: Path) -> list[Setup]:
    """The installations that can be in effect in a folder, only for finding their files."""
    from agentvault.core.projects.places import checkout_of  # Most hooks end before they need it.

    checkout = checkout_of(str(cwd), machine.home)
    return [Setup(machine, (SERVER,), None, each) for each in (None, checkout.folder if checkout else cwd)]


def setting_in(path: Path, *keys: str) -> object:
    with suppress(OSError, ValueError, RecursionError):
        return lookup(document_of(path, path.read_text("utf-8-sig")), keys)
    return None


def server(
    setup: Setup,
    path: Path,
    under: Keys = ("mcpServers",),
    env: Mapping[str, str] | None = None,
    options: tuple[str, ...] = (),
    **defaults: object,
) -> Value:
    def make(old: Mapping[str, Any]) -> dict[str, Any]:
        command, *arguments = setup.serve(old.get("args"), options)
        chosen = {key: old.get(key, value) for key, value in defaults.items()}
        return {"command": command, "args": arguments, **chosen, **setup.variables("env", old, **(env or {}))}

    return Value(path, "server", (*under, SERVER), make)


def hooks(path: Path, client: str, wanted: Mapping[str, Mapping[str, Any]]) -> Hooks:
    ours = re.compile(rf"agent-?vault(?:\.exe)?['\"]? '?hook'? '?{client}\b")
    return Hooks(path, "hooks", ("hooks",), wanted, lambda command: bool(ours.search(command)))


def hook_groups(events: Iterable[Hook], command: str, timeout: int, **more: str) -> dict[str, dict[str, Any]]:
    """In the shape that Claude Code has, and others have taken over."""
    handler = {"type": "command", "command": command, "timeout": timeout, **more}
    groups: dict[str, dict[str, Any]] = {}
    for hook in events:
        if hook.matcher:
            groups[hook.event] = {"matcher": hook.matcher, "hooks": [handler]}
        else:
            groups[hook.event] = {"hooks": [handler]}
    return groups


def steps_to_enable_hooks(settings: Path) -> list[str]:
    if setting_in(settings, "disableAllHooks"):
        return [f"Remove disableAllHooks from {settings}, or no hook will run."]
    return []


def unless_brought(is_brought: bool, files: Iterable[OwnFile]) -> Iterator[OwnFile]:
    """Files that our plugin may bring. If it does, ours are taken out."""
    return (RemovedFile(each.path, each.part) if is_brought else each for each in files)


def skills(folder: Path, *, with_workflows: bool) -> Iterator[OwnFile]:
    yield OwnFile(folder / "vault-memory" / "SKILL.md", "skill", memory_skill())
    if with_workflows:
        for each in workflows().values():
            yield OwnFile(folder / f"vault-{each.name}" / "SKILL.md", "workflows", each.as_skill())
