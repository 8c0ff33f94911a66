"""The edits in a reply, in each of Aider's edit formats."""

import re
from collections.abc import Iterator

from agentvault.adapters.records import Edit
from agentvault.adapters.sources.aider.blocks import fence_after
from agentvault.adapters.tools import diff_edits, make_call

_SEARCH = re.compile(r"<{5,9} SEARCH>?\s*$")
_DIVIDER = re.compile(r"={5,9}\s*$")
_REPLACE = re.compile(r">{5,9} REPLACE\s*$")
_DIFF_HEADER = re.compile(r"^--- .*\n\+\+\+ (?:b/)?(.+)\n", re.MULTILINE)
_LONGEST_NAME = 250


def _file_name(line: str) -> str:
    """Models dress a name up as a heading, as code or in bold."""
    name = line.strip().rstrip(":").lstrip("#").strip().strip("`*")
    is_name = len(name) < _LONGEST_NAME and not name.endswith(".") and (" " not in name or "." in name)
    return name if is_name else ""


def split_reply(reply: str) -> tuple[str, list[Edit]]:
    """The prose, and the SEARCH/REPLACE blocks with paths as written. An unfinished one is dropped."""
    prose: list[str] = []
    edits: list[Edit] = []
    name, is_after_block = "", False
    lines = iter(reply.split("\n"))
    for line in lines:
        if _SEARCH.match(line):
            name = _take_heading(prose) or name
            old, new = _until(_DIVIDER, lines), _until(_REPLACE, lines)
            if old is not None and new is not None and name:
                edits.append(Edit(name, old, new))
            is_after_block = True
        elif is_after_block and line.startswith("```"):
            is_after_block = False
        else:
            prose.append(line)
            is_after_block = is_after_block and not line.strip()
    return "\n".join(prose).strip(), edits


def _take_heading(prose: list[str]) -> str:
    """Remove the fence, and return the file's name if that stands before or after it."""
    if prose and prose[-1].startswith("```"):
        prose.pop()
        return _file_name(prose.pop()) if prose and _file_name(prose[-1]) else ""
    if not (prose and (name := _file_name(prose[-1]))):
        return ""
    prose.pop()
    if prose and prose[-1].startswith("```"):
        prose.pop()
    return name


def _until(marker: re.Pattern[str], lines: Iterator[str]) -> str | None:
    taken: list[str] = []
    for line in lines:
        if marker.match(line):
            return "\n".join(taken)
        taken.append(line)
    return None


def other_edits(reply: str) -> dict[str, list[Edit]]:
    """What may be a whole file, a diff or a patch, by path. Only Aider's note shows that it was an edit."""
    patch = make_call("", None, "apply_patch", {"input": reply}, "")
    edits = list(patch.edits)
    fence, before, name = "", "", ""
    body: list[str] = []
    for line in reply.split("\n"):
        was_open, fence = fence, fence_after(line, fence)
        if fence and was_open:
            body.append(line)
        elif fence:
            name, body = _file_name(before), []
        elif was_open:
            text = "\n".join(body)
            parts = _DIFF_HEADER.split(text)[1:]
            for path, diff in zip(parts[::2], parts[1::2], strict=True):
                edits += diff_edits(path.strip(), diff)
            if name and not parts:
                edits.append(Edit(name, "", text))
        before = line
    by_path: dict[str, list[Edit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, []).append(edit)
    return by_path
