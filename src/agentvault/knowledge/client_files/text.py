"""Reading a client's file: its title, its text without generated blocks, its imports and its parts."""

import json
import os
import re
from dataclasses import dataclass

from agentvault.core.regex import lazy_pattern
from agentvault.core.untrusted import one_line, without_wrapped
from agentvault.notes.client_vault import Content
from agentvault.notes.markdown.frontmatter import find_fences, read_frontmatter, strings
from agentvault.notes.visibility import is_secret_text, may_be_secret

MAX_BYTES = 1_000_000
_TITLE_CHARS = 200
_MOST_IMPORTS = 50
# Our own section, and the digest that claude-mem writes into every folder.
_GENERATED = (
    ("<!-- agent-vault:start -->", "<!-- agent-vault:end -->"),
    ("<claude-mem-context>", "</claude-mem-context>"),
)
_IMPORT = lazy_pattern(r"(?<!\S)@([\w~./-]{1,300})")
_IMPORT_LINE = lazy_pattern(r"^@[\w~./-]{1,300}[ \t]*$", re.M)
_CODE = lazy_pattern(r"^```.*?(?:^```|\Z)|`[^`\n]{1,300}`", re.S | re.M)
_HEADING = lazy_pattern(r"\s*# (.+)")
_INDEX_LINE = lazy_pattern(r"^[-*] \[[^\]\n]{1,300}\]\(([^)\n]{1,300}\.md)\).*\n?", re.M)
_GROUP = lazy_pattern(r"^# Task Group:", re.M)
_GROUP_FOLDER = lazy_pattern(r"\bcwd=[`\"']?((?:[/~]|[A-Za-z]:[/\\])[^;,`\"'\n)]*)")
_GROUP_POINTERS = lazy_pattern(r"^### rollout_summary_files\n(?:\n|- .*\n?)*", re.M)


def read_file(file: str) -> str:
    with open(file, "rb") as opened:
        data = opened.read(MAX_BYTES)
    text = data.decode(json.detect_encoding(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def imports_in(text: str) -> list[str]:
    names = _IMPORT.findall(_CODE.sub("", text))[:_MOST_IMPORTS] if "@" in text else []
    return [name.rstrip(".") for name in names]


def _without_generated(text: str) -> str:
    for start, end in _GENERATED:
        first, *rest = text.split(start)
        text = first + "".join(part.partition(end)[2] if end in part else start + part for part in rest)
    return _IMPORT_LINE.sub("", without_wrapped(text))


def content_of(text: str) -> Content:
    """A file that is marked as secret counts as empty."""
    fences = find_fences(text)
    fields = {}
    if fences or may_be_secret(text):
        frontmatter = read_frontmatter(text)
        if is_secret_text(text, frontmatter):
            return Content("")
        fields = frontmatter.fields
    if fences and not fields:  # Cursor writes `globs: *.ts`, which is not YAML.
        lines = (line.partition(":") for line in text[fences[0] : fences[1]].splitlines())
        fields = {key: value.strip(" \"'") for key, _, value in lines}
    body = _without_generated(text[fences[2] :] if fences else text).strip()
    heading = _HEADING.match(body)
    titles = [*strings(fields.get("description")), *strings(fields.get("name"))]
    title = next(filter(None, titles), heading[1] if heading else "")
    if heading and heading.end() == len(body):
        body = ""
    patterns = [each for key in ("paths", "globs", "applyTo") for each in strings(fields.get(key)) if each]
    return Content(body, one_line(title, _TITLE_CHARS), ", ".join(patterns))


def auto_memory(file: str) -> Content:
    """A line of Claude Code's `MEMORY.md` that only points at another file would list that one twice."""
    text = read_file(file)
    folder, name = os.path.split(file)
    if name == "MEMORY.md":
        text = _INDEX_LINE.sub(lambda line: "" if os.path.isfile(f"{folder}/{line[1]}") else line[0], text)
    return content_of(text)


def codex_summary(file: str) -> Content:
    """Its last section is an index of every project's memories."""
    text = read_file(file).partition("\n## What's in Memory")[0].removeprefix("v1\n")
    return Content(content_of(text).body, "What Codex knows of the user")


@dataclass(frozen=True)
class TaskGroup:
    content: Content
    folders: list[str]  # Where the work was done.


def task_groups(text: str) -> list[TaskGroup]:
    """The blocks of Codex's `MEMORY.md`, which holds all projects."""
    first, *blocks = _GROUP.split(text)
    groups = []
    for block in (first, *(f"#{each}" for each in blocks)):
        content = content_of(_GROUP_POINTERS.sub("", block))
        if content.body:
            folders = dict.fromkeys(each.strip() for each in _GROUP_FOLDER.findall(block))
            groups.append(TaskGroup(content, list(folders)))
    return groups
