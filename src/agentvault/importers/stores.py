"""Telling which tool a file or a folder is from, and finding the stores on this machine."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agentvault.adapters.formats.sqlite import Database
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine
from agentvault.importers import basic_memory, beads, claude_mem, engram
from agentvault.importers.context_vault import is_database
from agentvault.importers.records import Store

_HEAD_BYTES = 65_536
_MOST_JSON_BYTES = 500_000_000
_FIRST_KEY = re.compile(r'\s*\{\s*"(\w+)"')
_EXPORT_KEY = re.compile(r'"(?:exported_at|exportedAt|observations)"\s*:')


class FoundStore(Struct, frozen=True):
    tool: str
    path: str


def _basic_memory_config(machine: Machine) -> Path:
    in_xdg = machine.path("XDG_CONFIG_HOME", machine.home / ".config") / "basic-memory"
    usual = in_xdg if in_xdg.is_dir() else machine.home / ".basic-memory"
    return machine.path("BASIC_MEMORY_CONFIG_DIR", usual) / basic_memory.CONFIG


def find_stores(machine: Machine, projects: Iterable[str]) -> list[FoundStore]:
    """`projects` are the folders in which to look for beads."""
    home = machine.home
    places = [
        (claude_mem.TOOL, machine.path("CLAUDE_MEM_DATA_DIR", home / ".claude-mem") / "claude-mem.db"),
        (engram.TOOL, machine.path("ENGRAM_DATA_DIR", home / ".engram") / "engram.db"),
    ]
    folders = basic_memory.projects_in(_basic_memory_config(machine), machine).values()
    places += [(basic_memory.TOOL, folder) for folder in folders]
    places += [(beads.TOOL, Path(folder, beads.FOLDER)) for folder in projects if Path(folder) != home]
    found = []
    for tool, path in places:
        with suppress(OSError):
            if path.exists():
                found.append(FoundStore(tool, str(path)))
    return found


def _basic_memory_projects(config: Path, machine: Machine) -> list[Store]:
    stores = []
    for name, folder in basic_memory.projects_in(config, machine).items():
        if folder.is_dir():
            stores.append(basic_memory.read_project(folder.resolve(), machine))
        else:
            notice = f"The folder of the project {name!r} is not on this machine."
            stores.append(Store(basic_memory.TOOL, folder, is_whole=False, notices=[notice]))
    return stores


def _from_database(ctx: Context, path: Path) -> list[Store]:
    with Database(path) as database:
        tables = database.tables()
        if claude_mem.is_database(tables):
            return [claude_mem.read_database(database)]
        if engram.is_database(tables):
            return [engram.read_database(database)]
        if beads.is_database(tables):
            return [beads.read_database(database, ctx.cwd)]
    if {"entity", "observation"} <= tables:
        if stores := _basic_memory_projects(path.with_name(basic_memory.CONFIG), ctx.machine):
            return stores
        raise InvalidInput(f"{path} is only basic-memory's index. Name the folder that has the notes.")
    return []


def _from_json(ctx: Context, path: Path) -> list[Store]:
    """One of our own exports may be gigabytes long, so the start of the file decides whether to parse it."""
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    head = start.decode(json.detect_encoding(start), errors="replace")
    if "agentvault-export" in head[:200]:
        return []
    if path.suffix == ".jsonl" or path.parent.name == beads.FOLDER:
        return [_issues(ctx, path)]
    first = _FIRST_KEY.match(head)
    if first and first[1] in ("id", "_type"):
        return [_issues(ctx, path)]
    if path.name == basic_memory.CONFIG:
        return _basic_memory_projects(path, ctx.machine)
    if not (first and _EXPORT_KEY.search(head)) or path.stat().st_size > _MOST_JSON_BYTES:
        return []
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not a whole JSON file ({error}). Export it again.") from None
    return [each.read_export(path, document) for each in (claude_mem, engram) if each.is_export(document)][:1]


def _issues(ctx: Context, path: Path) -> Store:
    store = beads.read_export(path, ctx.cwd)
    if store.left_out["damaged"] and not (store.records or store.deleted):
        raise InvalidInput(f"{store.notices[0]} Name a file that `bd export` wrote.")
    return store


def _from_note(ctx: Context, file: Path) -> list[Store]:
    projects = basic_memory.projects_in(_basic_memory_config(ctx.machine), ctx.machine).values()
    root = next((each.resolve() for each in projects if file.is_relative_to(each.resolve())), file.parent)
    return [basic_memory.read_project(root, ctx.machine, only=file)]


def _from_folder(ctx: Context, folder: Path) -> list[Store]:
    if folder.name == beads.FOLDER or (folder / "issues.jsonl").is_file():
        return [beads.read_folder(folder)]
    for name in ("claude-mem.db", "engram.db"):
        if (folder / name).is_file():
            return _from_database(ctx, folder / name)
    if any(folder.glob("chunks/*.jsonl.gz")):
        return [engram.read_chunks(folder)]
    if stores := _basic_memory_projects(folder / basic_memory.CONFIG, ctx.machine):
        return stores
    inside = [folder / name for name in (beads.FOLDER, ".engram") if (folder / name).is_dir()]
    if stores := [store for each in inside for store in _from_folder(ctx, each)]:
        return stores
    projects = basic_memory.projects_in(_basic_memory_config(ctx.machine), ctx.machine).values()
    if folder in [each.resolve() for each in projects]:
        return [basic_memory.read_project(folder, ctx.machine)]
    if folder != ctx.machine.home.resolve() and basic_memory.is_project(folder):
        return [basic_memory.read_project(folder, ctx.machine)]
    return []


def read_stores(ctx: Context, path: Path) -> list[Store]:
    """Empty if it is a file of none of these tools."""
    path = path.resolve()
    if path.is_dir():
        if stores := _from_folder(ctx, path):
            return stores
        raise InvalidInput(
            f"{path} is not a store of claude-mem, beads, engram or basic-memory. "
            "To search a folder of Markdown files, list it in the setting `notes.vaults`."
        )
    if is_database(path):
        return _from_database(ctx, path)
    if path.suffix.lower() == ".md" and basic_memory.is_note(path):
        return _from_note(ctx, path)
    return _from_json(ctx, path)
