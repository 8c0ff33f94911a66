"""Making a folder's key, or joining a folder with its key."""

import math
import os
from contextlib import suppress
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.files import make_private_folder
from agentvault.core.remotes import Remote
from agentvault.notes.vaults import visible_vaults
from agentvault.remote.folder.keys import key_text, load_key, new_key, parse_key, save_key
from agentvault.remote.folder.log import open_log
from agentvault.remote.folder.machines import load_writer, new_writer
from agentvault.remote.folder.packs import Packs, pack_files
from agentvault.remote.folder.scanning import missing_packs, scan
from agentvault.remote.folder.state import remove_state


def needs_key(ctx: Context, remote: Remote) -> bool:
    """Whether a machine has set the folder up, other than this one in a run that was interrupted."""
    folder = Path(remote.address)
    if not (folder.is_dir() and pack_files(folder)):
        return False
    key = _stored(ctx, remote)
    return key is None or not Packs(folder, key).listing().packs


def stored_key(ctx: Context, remote: Remote) -> str:
    return key_text(load_key(remote.state_folder(ctx.data)))


def join(ctx: Context, remote: Remote, key: str | None) -> str:
    """Return the key. Joining again ends the wait for missing files, and sends what they held."""
    folder, state_folder = Path(remote.address), remote.state_folder(ctx.data)
    _check_place(ctx, folder)
    stored = _stored(ctx, remote)
    if key is None and needs_key(ctx, remote):
        raise InvalidInput(f"{folder} was set up by another machine, so give its key with --key.")
    secret = (stored or new_key()) if key is None else parse_key(key)
    if key is not None:
        _check_key(folder, secret, is_ours=secret == stored)
    make_private_folder(folder)
    if secret != stored:
        if stored:
            _remove_own_packs(Packs(folder, stored), load_writer(state_folder).id)
        remove_state(state_folder)
        save_key(state_folder, secret)
        new_writer(state_folder)
    if key is None or secret == stored:
        with open_log(ctx.data, remote) as log:
            found = scan(log, math.inf, repairing=True)
            log.cover(missing_packs(log, found))  # This writes a pack, by which the folder is known.
            log.flush()
    return key_text(secret)


def _stored(ctx: Context, remote: Remote) -> bytes | None:
    with suppress(InvalidInput):
        return load_key(remote.state_folder(ctx.data))
    return None


def _check_place(ctx: Context, folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder. Choose one that your machines share.")
    for vault in visible_vaults(ctx, ctx.config()):
        if folder.resolve().is_relative_to(vault.root):
            raise InvalidInput(f"{folder} is inside the vault {vault.root}. Choose a folder outside it.")
        if vault.role == "personal" and vault.root.is_relative_to(folder.resolve()):
            raise InvalidInput(f"{folder} holds your notes, which are not encrypted. Choose another folder.")


def _check_key(folder: Path, key: bytes, *, is_ours: bool) -> None:
    if not folder.is_dir():
        raise InvalidInput(f"{folder} does not exist. Check the path, and that it is mounted or has arrived.")
    listing = Packs(folder, key).listing()
    if listing.packs:
        return
    if listing.foreign:
        raise InvalidInput(
            f"That is the wrong key for {folder}. `agentvault remote key` shows the right one on a machine "
            "that uses the folder."
        )
    if not is_ours:
        raise InvalidInput(
            f"{folder} has no files of Agent Vault yet. Check the path, or wait until they have arrived."
        )


def _remove_own_packs(packs: Packs, writer: str) -> None:
    """What they hold is sent again under the new key, and `forget` could not reach it in them."""
    for name, paths in packs.listing().packs.items():
        if name.writer == writer:
            for path in paths:
                path.unlink(missing_ok=True)
