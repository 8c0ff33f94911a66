"""Cowork in Claude Desktop: Claude Code's transcripts, in a folder `local_<id>` for each task.

They are written in a virtual machine. Only the file `local_<id>.json` says which of the user's folders the
task had, so a transcript is not read without it: it might be of a project that is excluded.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from msgspec.structs import replace

from agentvault.adapters import locations
from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import make_key
from agentvault.adapters.discovery import with_companion
from agentvault.adapters.formats.values import as_text, read_object
from agentvault.adapters.records import Call, Record, SessionInfo
from agentvault.adapters.sources.claude_code import ClaudeCodeAdapter
from agentvault.adapters.tools import absolute
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine

_TASK_PREFIX = "local_"
_DEEPEST_TASK = 4  # Below the application's folder come the sessions' folder, an account and an organisation.
_MOUNTED = re.compile(r"/sessions/[^/]+/mnt/([^/]+)/?(.*)")
_UNTITLED = "New session"


class CoworkAdapter(ClaudeCodeAdapter):
    name = "cowork"
    description = "Cowork in Claude Desktop"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.cowork(machine)

    def prompt_logs(self, root: Path) -> list[Path]:
        return []

    def discover(self, root: Path) -> Iterator[Source]:
        named = _task_around(root)
        for task in [named] if named else _tasks_below(root, _DEEPEST_TASK):
            projects = task / ".claude" / "projects"
            if _details_file(task).exists():
                for source in super().discover(
                    root if root.absolute().is_relative_to(projects) else projects
                ):
                    yield with_companion(source, _details_file(task))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        file = _details_file(_task_around(source.path) or source.path)
        details = read_object(file)
        if not details:
            raise InvalidInput(f"{file} is not a whole JSON object; its task is read when it changes")
        chosen = details.get("userSelectedFolders")
        folders = list(filter(None, map(as_text, chosen))) if isinstance(chosen, list) else []
        title = as_text(details.get("title"))
        # A new title or folder applies to the whole session, so it is then read from the top.
        mark = make_key(title, folders).encode()
        resumed = cursor.removeprefix(mark) if cursor and cursor.startswith(mark) else None
        for batch in super().read(source, resumed):
            yield replace(
                batch,
                cursor=mark + batch.cursor,
                session=batch.session and _on_host(batch.session, title, folders),
                records=[_with_host_paths(record, folders) for record in batch.records],
            )


def _details_file(task: Path) -> Path:
    return task.with_name(f"{task.name}.json")


def _task_around(path: Path) -> Path | None:
    path = path.absolute()
    folders = (folder for folder in (path, *path.parents) if folder.name.startswith(_TASK_PREFIX))
    return next((folder for folder in folders if (folder / ".claude").is_dir()), None)


def _tasks_below(folder: Path, depth: int) -> Iterator[Path]:
    """A task's own folder also holds all that it made, which is too much to walk."""
    try:
        with os.scandir(folder) as listing:
            names = [entry.name for entry in listing if entry.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return
    for name in names:
        if name.startswith(_TASK_PREFIX):
            yield folder / name
        elif depth > 1 and name != "skills-plugin":
            yield from _tasks_below(folder / name, depth - 1)


def _on_host(session: SessionInfo, title: str, folders: list[str]) -> SessionInfo:
    if session.kind != "subagent" and title not in ("", _UNTITLED):
        session = replace(session, title=title)
    return replace(session, cwd=folders[0] if folders else "", main_folder="", scripted=False)


def _with_host_paths(record: Record, folders: list[str]) -> Record:
    if isinstance(record, Call) and record.files:
        files = tuple(_host_path(path, folders) for path in record.files)
        edits = tuple(replace(edit, path=_host_path(edit.path, folders)) for edit in record.edits)
        record = replace(record, files=files, edits=edits)
    if record.cwd:
        cwd = _host_path(record.cwd, folders)
        record = replace(record, cwd="" if cwd == record.cwd else cwd)
    return record


def _host_path(path: str, folders: list[str]) -> str:
    """The virtual machine mounts each folder under its name."""
    if mounted := _MOUNTED.fullmatch(path):
        for folder in folders:
            if PureWindowsPath(folder).name == mounted[1]:  # That class knows both separators.
                return absolute(mounted[2] or ".", folder)
    return path
