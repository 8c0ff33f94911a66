"""basic-memory's projects, which are folders of Markdown. Its database is only an index of them."""

import json
import os
from itertools import islice
from pathlib import Path
from typing import Any

from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine
from agentvault.core.projects.places import checkout_of
from agentvault.importers.records import Record, Store, text, time
from agentvault.notes.markdown.frontmatter import first_value, read_frontmatter, strings, tag_names
from agentvault.notes.note import MAX_BYTES, decode, stem
from agentvault.notes.properties import BOOKKEEPING
from agentvault.notes.team_vaults import FIXED
from agentvault.notes.types import BUILT_IN, type_name
from agentvault.notes.vaults import Vault
from agentvault.notes.visibility import is_secret_text

TOOL = "basic-memory"
CONFIG = "config.json"
_SAMPLED = 200
# These would tell us what a note is, whose it is or what it waits for.
_NOT_TAKEN = BOOKKEEPING | FIXED | {"modified", "depends_on", "blocks", "subtask_of", "reopened"}
_KNOWN = {each.name for each in BUILT_IN if each.offered}
_TYPES = {"spec": "reference", "guide": "reference", "meeting": "event", "conversation": "event"}


def _read(file: Path) -> str:
    with file.open("rb") as opened:
        return decode(opened.read(MAX_BYTES + 1), "it")


def is_note(file: Path) -> bool:
    try:
        return "permalink" in read_frontmatter(_read(file)).fields
    except (OSError, InvalidInput):
        return False


def is_project(folder: Path) -> bool:
    return any(is_note(folder / path) for path in islice(Vault(folder, "knowledge").list().notes, _SAMPLED))


def projects_in(config: Path, machine: Machine) -> dict[str, Path]:
    """Older versions give a project's folder as a string."""
    try:
        projects = json.loads(config.read_bytes())["projects"].items()
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    found = {}
    for name, entry in projects:
        folder = entry.get("local_sync_path") or entry.get("path") if isinstance(entry, dict) else entry
        if isinstance(folder, str) and folder:
            found[name] = config.parent / machine.expand(folder)
    return found


def _record(root: Path, path: str, name: str, checkout: str) -> Record:
    written = _read(root / path)
    frontmatter = read_frontmatter(written)
    own = frontmatter.fields
    kind = first_value(own.get("type")).lower()
    type = type_name(_TYPES.get(kind, kind))
    fields: dict[str, Any] = {key: value for key, value in own.items() if key.lower() not in _NOT_TAKEN}
    title = first_value(own.get("title")) or stem(path)
    # Links name a note by its title, its file or its permalink.
    names = [*strings(own.get("aliases")), stem(path), first_value(own.get("permalink"))]
    fields["aliases"] = [each for each in names if each != title]
    is_known = type in _KNOWN
    fields["tags"] = [*tag_names(own.get("tags")), *([] if is_known else [kind])]
    if is_secret_text(written, frontmatter):
        fields["sensitivity"] = "secret"
    changed = time(int(os.path.getmtime(root / path)))
    return Record(
        key=f"{name}/{first_value(own.get('permalink')) or path}",
        former_key=f"{name}/{path}",
        type=type if is_known else "note",
        title=title,
        body=text(written if frontmatter.error else written[frontmatter.body_start :]),
        created=time(first_value(own.get("created"))) or changed,
        updated=time(first_value(own.get("modified"))) or changed,
        folder=checkout,
        files=[str(root / path)],
        fields=fields,
    )


def read_project(root: Path, machine: Machine, only: Path | None = None) -> Store:
    """Its notes are about a project of ours only if the folder is in that project's repository."""
    store = Store(TOOL, root, is_whole=only is None, is_one_of_many=True)
    checkout = checkout_of(str(root), machine.home)
    listing = Vault(root, "knowledge").list()
    for path, problem in listing.issues:
        store.damaged(f"{root / path}:", problem)
    for path in [only.relative_to(root).as_posix()] if only else sorted(listing.notes):
        try:
            store.records.append(_record(root, path, root.name, str(checkout.folder) if checkout else ""))
        except (OSError, InvalidInput) as error:
            store.damaged(f"{root / path}:", str(error))
    if not only:
        store.left_out["files that are not Markdown"] += len(listing.others)
    return store
