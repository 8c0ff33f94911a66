"""Finds a session's folder. For a remote workspace, that is its path on the other machine."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, embedded_json, read_object
from agentvault.adapters.tools import absolute

_URI = re.compile(r"([a-z][a-z+.-]+)://([^/]*)(.*)", re.DOTALL)
_DRIVE = re.compile(r"/[A-Za-z]:")
_STRING = r'("(?:[^"\\\n]|\\.)*+")'
# A workspace file may have comments and trailing commas.
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")


def path_of(uri: object) -> str:
    """The path in a URI, which VS Code writes either as a string or as an object."""
    if match := _URI.fullmatch(as_text(uri)):
        uri = {"scheme": match[1], "authority": unquote(match[2]), "path": unquote(match[3])}
    parts = as_dict(uri)
    path, host = as_text(parts.get("path")), as_text(parts.get("authority"))
    if parts.get("scheme") not in ("file", "vscode-remote"):
        return ""
    if _DRIVE.match(path):
        path = path[1].upper() + path[2:]
    elif host and parts["scheme"] == "file":
        path = f"\\\\{host}{path}"
    return absolute(path, "")


def workspace_folders(session_file: Path) -> list[str]:
    workspace = read_object(session_file.parent.parent / "workspace.json")
    if folder := path_of(workspace.get("folder")):
        return [folder]
    uri = workspace.get("workspace") or workspace.get("configuration")
    file = path_of(uri)
    if not (file and as_text(uri).startswith("file:")):
        return []
    try:
        text = Path(file).read_text("utf-8-sig", "replace")
    except (OSError, ValueError):
        return []
    listed = as_dict(embedded_json(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))).get("folders")
    base = absolute("..", file)
    folders = (
        path_of(each.get("uri")) or absolute(as_text(each.get("path")), base) for each in as_dicts(listed)
    )
    return list(filter(None, folders))


def folders_named_in(requests: Iterable[dict[str, Any]]) -> list[str]:
    """A reply's links are relative to the workspace's first folder, so each reply names that."""
    for request in requests:
        for part in as_dicts(request.get("response")):
            if folder := path_of(part.get("baseUri")):
                return [folder]
    return []


def folder_worked_in(folders: Sequence[str], files: Iterable[str]) -> str:
    """Of several folders, the one with the first of the files, or else the first."""
    innermost_first = sorted(folders, key=len, reverse=True)
    for file in files if len(folders) > 1 else ():
        for folder in innermost_first:
            if file.lower().startswith((f"{folder}/".lower(), f"{folder}\\".lower())):
                return folder
    return folders[0] if folders else ""
