"""Cheap stamps of what an exchange would send, by which the daemon knows that one is due."""

from collections.abc import Hashable
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.projects.checkouts import known_checkouts
from agentvault.core.projects.corrections import decisions
from agentvault.notes.erasures import ERASURES_FILE
from agentvault.notes.vaults import Vault, personal_vault


def _stamp(path: Path) -> tuple[int, int] | None:
    """An empty file counts as none, since merely reading a database makes an empty log."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status.st_size else None


def history_stamp(ctx: Context) -> Hashable:
    """It changes with every turn that is stored."""
    return _stamp(ctx.data / "history" / "manifest.log"), _stamp(ctx.data / known_checkouts.FILE)


def edits_stamp(ctx: Context) -> Hashable:
    """It changes with a note, a todo, a rule, a verdict, a project's correction or a setting."""
    vault = personal_vault(ctx, ctx.config())
    listing = (ctx.shortcuts.list_vault or Vault.list)(vault)
    files = [ctx.config_path, vault.state / ERASURES_FILE]
    files += [ctx.data / name for name in (decisions.FILE, "state.db", "state.db-wal")]
    return hash(frozenset(listing.notes.items())), frozenset(listing.others), *map(_stamp, files)
