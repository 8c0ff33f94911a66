"""Finding the note that a caller means by its ref, path, ID, file name, title or alias, or by a wikilink."""

import os
import re
from contextlib import suppress
from pathlib import Path

from agentvault.core.errors import InvalidInput, NotFound
from agentvault.notes.catalogue.names import notes_named
from agentvault.notes.client_vault import PREFIX, is_client_ref
from agentvault.notes.file_names import folded
from agentvault.notes.library import Address, Library
from agentvault.notes.note import Note, stem
from agentvault.notes.resolver import name_of
from agentvault.notes.sync_conflicts import original_by_name
from agentvault.notes.vaults import Vault

_WIKILINK = re.compile(r"!?\[\[([^#|\]]*)[^\]]*\]\]")
_SHORTEST_ID_PREFIX = 8
_MOST_CANDIDATES_NAMED = 8
_MOST_ISSUES_NAMED = 3


def find_note(library: Library, reference: str, within: Vault | None = None) -> Address:
    """The vault `within` is tried first. For an agent, a secret note raises `Withheld`."""
    address = find_unchecked(library, reference, within)
    if not address.vault.reader.is_person:
        with suppress(InvalidInput):  # A file that is not text can still be moved.
            Note.load_unchecked(address.vault, address.path).checked()
    for copy in _conflicted_copies(address):
        library.ctx.reporter.warn(
            f"{address.ref} has a conflicted copy, {copy.ref}, which may have other edits."
        )
    return address


def _conflicted_copies(address: Address) -> list[Address]:
    """They are looked for on disk, because finding a note by its path does not wait for the index."""
    folder, slash, _ = address.path.rpartition("/")
    start = stem(address.path)
    copies = []
    with suppress(OSError, InvalidInput, NotFound):
        for name in sorted(
            each for each in os.listdir(address.vault.root / folder) if each.startswith(start)
        ):
            path = folder + slash + name
            if (
                original_by_name(path) == address.path
                and not Note.load_unchecked(address.vault, path).is_withheld
            ):
                copies.append(Address(address.vault, path))
    return copies


def find_unchecked(library: Library, reference: str, within: Vault | None) -> Address:
    """Like `find_note`, but the result may be secret, so it must not be shown to the caller."""
    reference = reference.strip()
    if link := _WIKILINK.fullmatch(reference):
        reference = link[1].strip()
    if within and (address := _existing(within, reference)):
        return address
    if is_client_ref(reference):
        return _client_file(library, reference)
    if address := _by_path(library, reference):
        return address
    by_id = _by_id(library, reference)
    if candidates := _own(by_id):
        # Of two notes with one ID, that in the nearer vault is no more likely to be the one that is meant.
        return _shown(library, _only_one(library, reference, candidates, None), within)
    by_name = _by_name(library, reference)
    candidates = _own(by_name) or by_id or by_name
    if not candidates:
        raise _not_found(library, reference)
    return _shown(library, _only_one(library, reference, candidates, within), within)


def _client_file(library: Library, reference: str) -> Address:
    vault, path = library.client_vault, reference.removeprefix(PREFIX)
    if vault is None or path not in vault.files:
        raise NotFound(
            f"{reference} is not a note. A client's file can only be searched and read, while it exists."
        )
    return Address(vault, path)


def _shown(library: Library, address: Address, within: Vault | None) -> Address:
    """A todo's file in the repository may be behind the team's copy of it."""
    if address.vault.role != "project" or within:
        return address
    copy = library.duplicates().get(library.document(address) or 0)
    return library.address(copy) if copy else address


def _own(addresses: list[Address]) -> list[Address]:
    """A teammate chooses their notes' names and IDs, so those never take the place of the user's own."""
    return [each for each in addresses if each.vault.role != "team"]


def _has_that_case(vault: Vault, path: str) -> bool:
    """Windows and macOS open `Atlas.md` as `atlas.md` too, but a note must have only one ref."""
    if not os.path.exists(vault.root / path.swapcase()):
        return True
    parts = path.split("/")
    return all(part in os.listdir(vault.root.joinpath(*parts[:depth])) for depth, part in enumerate(parts))


def _existing(vault: Vault, path: str) -> Address | None:
    for spelling in (path, f"{path}.md"):
        if vault.has_note(spelling) and _has_that_case(vault, spelling):
            return Address(vault, spelling)
    return None


def _by_path(library: Library, reference: str) -> Address | None:
    named = [vault for vault in library.vaults if vault.prefix and reference.startswith(vault.prefix)]
    for vault in named or [each for each in library.vaults if each.role != "team"]:
        path = reference.removeprefix(vault.prefix) if named else reference
        if address := _existing(vault, path):
            return address
    # It may be a path as a shell completes it. Only the part above the vault may have symbolic links.
    file = Path(os.path.normpath(library.ctx.resolve(reference)))
    for folder in file.parents:
        real_folder = folder.resolve()
        for vault in library.vaults:
            if vault.root == real_folder and (
                address := _existing(vault, file.relative_to(folder).as_posix())
            ):
                return address
    return None


def _by_id(library: Library, reference: str) -> list[Address]:
    found = library.with_id(reference)
    if not found and len(reference) >= _SHORTEST_ID_PREFIX:
        found = library.with_id(reference, is_prefix=True)
    return [each for each in found if not _is_copy_of_one(each, found)]


def _is_copy_of_one(address: Address, others: list[Address]) -> bool:
    original = original_by_name(address.path)
    return original is not None and Address(address.vault, original) in others


def _by_name(library: Library, reference: str) -> list[Address]:
    found = []
    for vault, number in library.numbers.items():
        destination = library.resolver(vault).resolve(reference.removeprefix(vault.prefix))
        if destination.ambiguous:
            for name in sorted({name_of(reference), folded(reference)}):
                found += [Address(vault, each.path) for each in notes_named(library.index, number, name)]
        elif destination.path:
            found.append(Address(vault, destination.path))
    return list(dict.fromkeys(found))


def _only_one(library: Library, reference: str, candidates: list[Address], within: Vault | None) -> Address:
    candidates = [each for each in candidates if each.vault == within] or candidates
    if len(candidates) > 1 and not library.vaults[0].reader.is_person:
        candidates = [each for each in candidates if each.path not in library.secret_paths(each.vault)]
    if not candidates:
        raise _not_found(library, reference)
    if len(candidates) > 1:
        refs = ", ".join(each.ref for each in candidates[:_MOST_CANDIDATES_NAMED])
        raise InvalidInput(f"{reference!r} fits several notes. Use one of: {refs}.")
    return candidates[0]


def _not_found(library: Library, reference: str) -> NotFound:
    if reference.lower().endswith(".md"):
        library.vaults[0].file(reference)  # This raises a better error for a path that is never read.
    issues = library.issues()[:_MOST_ISSUES_NAMED]
    unreadable = "".join(f" It may be {each.path}: {each.error}" for each in issues)
    return NotFound(f"There is no note {reference!r}. `agentvault search` finds notes.{unreadable}")
