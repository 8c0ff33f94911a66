"""A three-way merge of a Markdown note: its properties by key, and its body by line.

It is pure, and symmetric: two machines that merge the same versions get the same bytes.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from agentvault.core.errors import InvalidInput
from agentvault.notes.markdown.frontmatter import BOM, find_fences, read_frontmatter
from agentvault.notes.markdown.lines import LINE_END, line_start, newline
from agentvault.notes.properties import property_name
from agentvault.notes.yaml.edit import set_fields
from agentvault.remote.merging_lines import merge_lines

T = TypeVar("T")
# Chooses between two values of one property that both sides have changed. It must be symmetric.
Settle = Callable[[Any, Any], Any]

_FENCE = "---\n"
_COMMENTS = None  # In place of a key, for the lines before the first property.


def later(ours: Any, theirs: Any) -> Any:
    return max(ours, theirs, key=lambda value: (str(value), repr(value)))


def earlier(ours: Any, theirs: Any) -> Any:
    return min(ours, theirs, key=lambda value: (str(value), repr(value)))


DATES: Mapping[str, Settle] = {
    "created": earlier,
    "started_at": earlier,
    "updated": later,
    "completed_at": later,
    "reviewed": later,
    "verified": later,
    "changed_by": later,  # It is no date, but either teammate's name will do as the label.
}


class _Clash(Exception):
    """Both sides have changed one thing, in different ways."""


class _Property(NamedTuple):
    text: str  # Its lines, with the comments that follow it.
    value: Any


def merge_note(base: str, ours: str, theirs: str, settle: Mapping[str, Settle] = DATES) -> str | None:
    """A note with both sides' changes since `base`, or None if they clash and both must be kept.

    A list keeps both sides' additions and removals. Any other property that both have changed clashes,
    unless `settle` has a rule for it.
    """
    if ours == theirs or base == theirs:
        return ours
    if base == ours:
        return theirs
    texts = [base, *sorted([ours, theirs])]
    heads, bodies = zip(*map(_split, texts), strict=True)
    try:
        head = _merge_heads(heads[0], heads[1], heads[2], settle)
        merged = head + _merge_text(*bodies)
    except _Clash:
        return None
    if not _changed(*[text.endswith(("\n", "\r")) for text in texts]):
        merged = merged.removesuffix("\n")
    mark = _changed(*[BOM if text.startswith(BOM) else "" for text in texts])
    return mark + merged.replace("\n", _changed(*map(newline, texts)))


def _changed(base: T, first: T, second: T) -> T:
    return second if first == base else first


def _split(text: str) -> tuple[str, str]:
    """The frontmatter with its fences, and the body. Every line ends with LF."""
    text = LINE_END.sub("\n", text.removeprefix(BOM))
    if text and not text.endswith("\n"):
        text += "\n"
    fences = find_fences(text)
    return (text[: fences[2]], text[fences[2] :]) if fences else ("", text)


def _merge_text(*texts: str) -> str:
    lines = merge_lines(*[text.split("\n")[:-1] for text in texts])
    if lines is None:
        raise _Clash
    return "".join(f"{line}\n" for line in lines)


def _merge_heads(base: str, first: str, second: str, settle: Mapping[str, Settle]) -> str:
    if first == second or base in (first, second):
        return _changed(base, first, second)
    versions = [_properties(head) for head in (base, first, second)]
    merged = {}
    for key in dict.fromkeys([*versions[1], *versions[2]]):
        old, one, other = (version.get(key) for version in versions)
        if chosen := _merge_property(key, old, one, other, settle):
            merged[key] = chosen
    head = _FENCE + "".join(each.text for each in merged.values()) + _FENCE
    # An alias may have lost its anchor, or the sides may indent differently.
    result = read_frontmatter(head)
    if result.error or result.fields != {key: each.value for key, each in merged.items() if key is not None}:
        raise _Clash
    return head


def _properties(head: str) -> dict[str | None, _Property]:
    frontmatter = read_frontmatter(head)
    if frontmatter.error or (frontmatter.root and frontmatter.root.style != "block"):
        raise _Clash
    start, end, _ = find_fences(head) or (0, 0, 0)
    entries = frontmatter.root.entries() if frontmatter.root else {}
    edges = [*(line_start(head, key.start) for key, _ in entries.values()), end]
    found: dict[str | None, _Property] = {_COMMENTS: _Property(head[start : edges[0]], None)}
    for number, (name, (_, value)) in enumerate(entries.items()):
        found[name] = _Property(head[edges[number] : edges[number + 1]], value.value)
    return found


def _merge_property(
    key: str | None,
    old: _Property | None,
    first: _Property | None,
    second: _Property | None,
    settle: Mapping[str, Settle],
) -> _Property | None:
    if first == second or old in (first, second):
        return _changed(old, first, second)
    if first is None or second is None:
        return first or second  # An edit outlives a removal.
    if key is None:
        return _Property(_merge_text(old.text if old else "", first.text, second.text), None)
    if rule := settle.get(property_name(key)):
        both_changed = old is None or old.value not in (first.value, second.value)
        if both_changed and first.value != second.value:
            return _with_value(key, first, second, rule(first.value, second.value))
    return _with_value(
        key, first, second, _merge_values(old.value if old else None, first.value, second.value)
    )


def _with_value(key: str, first: _Property, second: _Property, value: Any) -> _Property:
    for each in (first, second):
        if each.value == value:
            return each
    try:
        head = set_fields(_FENCE + first.text + _FENCE, {key: value})
    except InvalidInput:
        raise _Clash from None
    return _Property(head[len(_FENCE) : -len(_FENCE)], value)


def _merge_values(old: Any, first: Any, second: Any) -> Any:
    if first == second or old in (first, second):
        return _changed(old, first, second)
    if isinstance(first, dict) and isinstance(second, dict):
        old = old if isinstance(old, dict) else {}
        keys = dict.fromkeys([*first, *second])
        values = {key: _merge_values(old.get(key), first.get(key), second.get(key)) for key in keys}
        return {key: value for key, value in values.items() if value is not None}
    if isinstance(first, list) or isinstance(second, list):
        old, first, second = map(_as_list, (old, first, second))
        kept = [item for item in first if item in second or item not in old]
        return kept + [item for item in second if item not in first and item not in old]
    raise _Clash


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
