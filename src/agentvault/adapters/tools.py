"""Turns any client's tool name and input into a `Call`: its shell command, its files and its edits."""

import ntpath
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import msgspec

from agentvault.adapters.formats.values import as_dicts, as_text
from agentvault.adapters.records import Call, Edit

# The spellings of each input field, in order of preference.
_COMMAND = ("command", "cmd")
_FOLDER = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_PATH = (
    *("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "targetFile"),
    *("target_notebook", "relativeWorkspacePath"),
)
_PATHS = ("paths", "file_paths")
_OLD = ("old_string", "oldString", "oldText", "old_str")
_NEW = (
    *("new_string", "newString", "newText", "new_str", "new_source", "code_edit"),
    *("content", "contents", "file_text", "streamingContent"),
)
_PATCH = ("input", "patch", "patchText")

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_SHELL = re.compile(r"(?:^|[\\/])(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?$", re.IGNORECASE)
_SCRIPT_FLAGS = {"-c", "-lc", "-command", "/c"}
_PATCH_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)\n?", re.MULTILINE)
_PATCH_COMMAND = re.compile(r"(?:cd (\S+) && )?apply_?patch\b")
_HUNK_START = re.compile(r"^@@.*\n?", re.MULTILINE)

Input = dict[str, Any]


def make_call(
    key: str, time: float | None, tool: str, arguments: Input, cwd: str, nested: bool = False
) -> Call:
    """A tool that takes plain text, such as `apply_patch`, is given it as `{"input": text}`."""
    rest = dict(arguments)
    reader = _READERS.get(tool.lower().replace("_", "").removesuffix("v2"))
    command, files, edits = reader(rest, cwd) if reader else ("", [], [])
    return Call(
        key=key,
        time=time,
        tool=tool,
        command=command,
        files=tuple(dict.fromkeys(files)),
        edits=tuple(edits),
        arguments=msgspec.json.encode(rest).decode() if rest else "",
        nested=nested,
    )


def make_call_as(like: str, key: str, time: float | None, tool: str, arguments: Input, cwd: str) -> Call:
    """A call of a tool that works as the one named `like` does, although its own name does not say so."""
    return msgspec.structs.replace(make_call(key, time, like, arguments, cwd), tool=tool)


@lru_cache(maxsize=1024)
def absolute(path: str, cwd: str) -> str:
    """A path or `file://` URL resolved by the rules of the system that wrote it, whichever runs this."""
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://"))
    if path.startswith("/") and path[2:3] == ":" and _WINDOWS.match(path, 1):
        path = path[1:]
    if not path or path.startswith("~"):
        return path
    if _WINDOWS.match(path) or (_WINDOWS.match(cwd) and not path.startswith("/")):
        return ntpath.normpath(ntpath.join(cwd, path))
    return posixpath.normpath(posixpath.join(cwd, path))


def shell_command(command: object) -> str:
    """A command as it would be typed, from a string or from an argument list such as `bash -lc SCRIPT`."""
    if not isinstance(command, list):
        return as_text(command)
    words = [str(word) for word in command]
    if len(words) >= 3 and words[-2].lower() in _SCRIPT_FLAGS and _SHELL.search(words[0]):
        return words[-1]
    return shlex.join(words)


def diff_edits(path: str, diff: str) -> Iterator[Edit]:
    """One edit for each hunk of a unified diff, or of one file's part of an `apply_patch` text."""
    hunks = _HUNK_START.split(diff)
    for hunk in hunks[1:] if diff.startswith(("--- ", "diff ", "Index: ")) else hunks:
        lines = hunk.removesuffix("\n").split("\n")
        old = "\n".join(line[1:] for line in lines if line[:1] in ("-", " ", ""))
        new = "\n".join(line[1:] for line in lines if line[:1] in ("+", " ", ""))
        if old != new:
            yield Edit(path, old, new)


# A reader takes the fields that it understands out of the input, and returns command, files and edits.
_Reading = tuple[str, list[str], list[Edit]]


def _take(fields: Input, names: tuple[str, ...]) -> str:
    for name in names:
        if isinstance(fields.get(name), str):
            return as_text(fields.pop(name))
    return ""


def _shell(fields: Input, cwd: str) -> _Reading:
    name = next((name for name in _COMMAND if isinstance(fields.get(name), str | list)), "")
    words = fields.pop(name, "")
    command = shell_command(words)
    # Codex's earlier models ran `apply_patch` through the shell tool.
    if patching := _PATCH_COMMAND.match(command):
        folder = next((as_text(fields[name]) for name in _FOLDER if name in fields), "")
        folder = absolute((patching[1] or ".").strip("'\""), absolute(folder, cwd) or cwd)
        _, files, edits = _patch({"input": str(words[-1]) if isinstance(words, list) else command}, folder)
        if files:
            return "", files, edits
    return command, [], []


def _read(fields: Input, cwd: str) -> _Reading:
    paths = [_take(fields, _PATH)]
    for name in _PATHS:
        if isinstance(fields.get(name), list):
            paths += map(as_text, fields.pop(name))
    return "", [absolute(path, cwd) for path in paths if path], []


def _edit(fields: Input, cwd: str) -> _Reading:
    path = absolute(_take(fields, _PATH), cwd)
    if not path:
        return _patch(fields, cwd)
    changes = [dict(change) for change in as_dicts(fields.get("edits"))]
    if changes:
        del fields["edits"]
    edits = [Edit(path, _take(change, _OLD), _take(change, _NEW)) for change in (fields, *changes)]
    return "", [path], [edit for edit in edits if edit.old or edit.new] or [Edit(path)]


def _patch(fields: Input, cwd: str) -> _Reading:
    name = next((name for name in _PATCH if _PATCH_HEADER.search(as_text(fields.get(name)))), None)
    if name is None:
        return "", [], []
    text = fields.pop(name).replace("\r\n", "\n").partition("\n*** End Patch")[0]
    parts = _PATCH_HEADER.split(text)[1:]
    files: list[str] = []
    edits: list[Edit] = []
    for written, body in zip(parts[1::3], parts[2::3], strict=True):
        files.append(absolute(written.strip(), cwd))
        edits += list(diff_edits(files[-1], body)) or [Edit(files[-1])]
    return "", files, edits


# By name in lower case, without underscores. Any other tool keeps its whole input as `arguments`.
_READERS: dict[str, Callable[[Input, str], _Reading]] = {
    name: reader
    for reader, names in (
        (_shell, "bash powershell shell shellcommand execcommand localshell container.exec commandexecution"),
        (_shell, "runshellcommand runterminalcmd runterminalcommand"),
        (_shell, "execute bashtool mcpworkspacebash"),
        (_edit, "create createfile"),
        (_read, "read readfile readmanyfiles notebookread viewimage"),
        (_edit, "edit multiedit write notebookedit replace writefile editfile editnotebook"),
        (_edit, "searchreplace strreplace delete deletefile"),
        (_patch, "applypatch patch"),
    )
    for name in names.split()
}
