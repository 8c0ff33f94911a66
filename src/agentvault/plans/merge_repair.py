"""Resolving the git conflicts in a note that can be settled by keeping both sides."""

import re

from agentvault.core.files import replacing
from agentvault.core.open_files import remove_file
from agentvault.notes.markdown.frontmatter import find_body, read_frontmatter
from agentvault.notes.vaults import Vault
from agentvault.plans import home
from agentvault.plans.blocks import NOTHING, read_blocks

_PROPERTY = re.compile(r"^([A-Za-z_]\w*):[^\n]*\n(?:[ \t-][^\n]*\n)*", re.M)
_SIDE = r"(?:(?![<|=>]{7}\s).*\n)*+"
_HUNK = re.compile(rf"^<{{7}} .*\n({_SIDE})(?:\|{{7}} .*\n{_SIDE})?={{7}}\r?\n({_SIDE})>{{7}} .*\n", re.M)
_DERIVED_LINE = re.compile(r"- (?:Status|Current phase status|Previous phase|Next phase|Last touched):")
_LOG_ENTRY = re.compile(r"- (?:\d{4}-\d\d-\d\d|\d\d:\d\d)\b")
_LINK_TARGET = re.compile(r"\[\[([^\]|#]+)")
_CHECKBOX = re.compile(r"\A(\s*[-*] )\[.\]")
_UNION_RULES = [
    f"/{pattern} merge=union".encode()
    for pattern in ("00_Home/Active_Context.md", "00_Home/*_Index.md", "02_Phases/*/Phase.md")
]


def stop_union_merges(vault: Vault) -> None:
    """Take out the rules that the first release wrote, by which git kept both sides of any changed line."""
    path = vault.root / ".gitattributes"
    if not path.is_file() or path.is_symlink():
        return
    lines = path.read_bytes().splitlines(keepends=True)
    kept = [line for line in lines if line.strip() not in _UNION_RULES]
    if kept == lines:
        return
    if kept:
        with replacing(path, 0o644) as file:
            file.writelines(kept)
    else:
        remove_file(path)


def _subjects(side: str, other: str) -> set[str]:
    """What the lines that only this side has are about: a link, or else "" for free text."""
    shared = {_CHECKBOX.sub(r"\1", line) for line in other.splitlines()}
    subjects = set()
    for line in side.splitlines():
        if not line.strip() or _CHECKBOX.sub(r"\1", line) in shared or line == NOTHING:
            continue
        if not (_DERIVED_LINE.match(line) or _LOG_ENTRY.match(line)):
            link = _LINK_TARGET.search(line)
            is_next_action = line.startswith("- Next action:")
            subjects.add(link[1] if link and not is_next_action else "")
    return subjects


def has_conflict(text: str) -> bool:
    return "<<<<<<< " in text and bool(_HUNK.search(text))


def resolve_conflicts(text: str) -> str:
    """Conflicts in prose stay, and so do those in the properties unless all of them can be joined."""
    blocks = read_blocks(text).found

    def in_block(hunk: re.Match[str]) -> str:
        ours, theirs = hunk[1], hunk[2]
        for name, block in blocks.items():
            if not (block.inside[0] <= hunk.start() and hunk.end() <= block.inside[1]):
                continue
            # Two lines on one subject may be two wordings of it, and only a person can choose.
            if name in home.REWRITTEN or not _subjects(ours, theirs) & _subjects(theirs, ours):
                return _both(ours, theirs)
        return hunk[0]

    if has_conflict(text):
        text = _HUNK.sub(in_block, text)
    if not read_frontmatter(text).error:
        return text
    end = text.rfind("---", 0, find_body(text))
    joined = _without_duplicate_keys(_HUNK.sub(r"\1\2", text[:end])) + text[end:]
    return text if read_frontmatter(joined).error else joined


def _both(ours: str, theirs: str) -> str:
    lines = ours.splitlines(keepends=True)
    lines += [line for line in theirs.splitlines(keepends=True) if line not in lines]
    dates = [line for line in lines if line.startswith("- Last touched:")]
    return "".join(line for line in lines if line not in dates or line == max(dates))


def _without_duplicate_keys(head: str) -> str:
    """Where a key appears twice, two lists are joined, and of two dates the later one is kept."""
    seen: dict[str, str] = {}
    for match in _PROPERTY.finditer(head):
        joined = _joined(seen[match[1]], match[0]) if match[1] in seen else match[0]
        if joined is None:
            return head
        seen[match[1]] = joined
    return _PROPERTY.sub(lambda match: seen.pop(match[1], ""), head)


def _joined(first: str, second: str) -> str | None:
    if first == second or first.startswith("updated:"):
        return max(first, second, key=lambda line: re.sub(r"\D", "", line))
    opening, *items = first.splitlines(keepends=True)
    other, *more = second.splitlines(keepends=True)
    are_lists = all(line.partition(":")[2].strip() in ("", "[]") for line in (opening, other))
    if are_lists and all(line.lstrip().startswith("- ") for line in (*items, *more)):
        return (opening if items else other) + "".join(dict.fromkeys([*items, *more]))
    return None
