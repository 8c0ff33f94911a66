"""Merging another data folder's settings into ours."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from agentvault.core.config import FORMAT, Config, edit_config
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.files import write_atomically
from agentvault.core.locks import locked
from agentvault.history.archive.frames import NewerFormat

Key = tuple[str, ...]

# The rest let us read, write, trust or download something on one machine. So does any new setting, until it
# is listed here.
_PORTABLE: tuple[Key, ...] = (
    ("history", "exclude_sources"),
    ("history", "exclude_projects"),
    ("redaction",),
    ("notes", "types"),
    ("mcp",),
    ("recall",),
    ("daemon",),
    ("prices",),
)
_PERSONAL_VAULT = ("notes", "personal")
_MODEL = ("search", "model")
_TOOLSETS = ("mcp", "toolsets")


@dataclass
class MergedSettings:
    taken: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def _flattened(table: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*above, name))
        elif (*above, name) != ("format",):
            yield (*above, name), value


def read_settings(text: str, export: Path) -> dict[Key, Any]:
    """Return the values that are written in a settings file, by their dotted path."""
    try:
        table = tomllib.loads(text)
        if isinstance(table.get("format"), int) and table["format"] > FORMAT:
            raise NewerFormat(export)
        msgspec.convert(table, Config)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise InvalidInput(f"The settings in {export} are not valid: {error}. Nothing was changed.") from None
    return dict(_flattened(table))


def settings_text(ctx: Context) -> str | None:
    return ctx.config_path.read_bytes().decode("utf-8-sig") if ctx.config_path.exists() else None


def is_portable(key: Key, value: object) -> bool:
    return any(key[: len(start)] == start for start in _PORTABLE) or (key == _MODEL and value == "")


def _shown(settings: Mapping[Key, Any]) -> str:
    return "; ".join(
        f"{'.'.join(key)} = {msgspec.json.encode(value).decode()}" for key, value in settings.items()
    )


def _compare(ours: Mapping[Key, Any], theirs: Mapping[Key, Any]) -> tuple[dict[Key, Any], dict[Key, Any]]:
    """Return the values that would add to ours, and those that contradict ours."""
    additions, differing = {}, {}
    for key, value in theirs.items():
        if key not in ours:
            if value != []:
                additions[key] = value
        elif isinstance(value, list) and key != _TOOLSETS:
            if added := [item for item in value if item not in ours[key]]:
                additions[key] = ours[key] + added
        elif value != ours[key]:
            differing[key] = value
    return additions, differing


def _write_first_settings(ctx: Context, text: str, left_out: list[Key]) -> None:
    """Where there are no settings yet, the file comes with its comments."""
    import tomlkit

    document = tomlkit.parse(text)
    for *tables, name in left_out:
        table: Any = document
        for each in tables:
            table = table[each]
        del table[name]
    with locked(ctx.config_path.with_suffix(".lock"), wait=10):
        if not ctx.config_path.exists():
            write_atomically(ctx.config_path.resolve(), tomlkit.dumps(document).encode())


def merge_settings(ctx: Context, text: str, export: Path, *, trust: bool) -> MergedSettings:
    merged = MergedSettings()
    theirs = read_settings(text, export)
    our_text = settings_text(ctx)
    ours = read_settings(our_text or "", ctx.config_path)
    additions, differing = _compare(ours, theirs)
    differing.pop(_PERSONAL_VAULT, None)
    if folder := additions.pop(_PERSONAL_VAULT, None):
        merged.notices.append(
            f"The personal vault was in {folder}, and is now in the data folder. "
            "To keep it elsewhere, move it and set notes.personal."
        )
    permissions = {key: value for key, value in additions.items() if not is_portable(key, value)}
    question = f"The export also says what may be read, written and trusted: {_shown(permissions)}."
    if permissions and not (trust or ctx.reporter.confirm(f"{question} Allow the same on this machine?")):
        merged.notices.append(f"{question} To allow the same on this machine, import it with --trust.")
        additions = {key: value for key, value in additions.items() if key not in permissions}
    if differing:
        merged.notices.append(f"These settings stay as they are here. The export has {_shown(differing)}.")
    if our_text is None:
        _write_first_settings(ctx, text, [key for key in theirs if key not in additions])
    if additions:
        edit_config(ctx.config_path, lambda config: additions)
    merged.taken = [".".join(key) for key in additions]
    return merged
