"""`agentvault remote add`."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.remotes import Kind, Remote, save_remote
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.remotes import folder_address
from agentvault.remote.exchange import holding

_SERVER_SCHEMES = ("postgresql://", "postgres://")
# Another kind of URL, libpq's `name=value` form, or a URL that lacks its scheme.
_NO_FOLDER = re.compile(r"://|\b(?:host|dbname|password)\s*=|^[^/\\:]{2,}:.*@")


class AddedRemote(Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind
    address: str
    key: str | None = None  # Only when it has just been made.


@operation(
    command="remote add",
    on_history=True,
    local=True,
    writes=True,
    examples=(
        "remote add ~/Dropbox/agentvault",
        "remote add ~/Dropbox/agentvault --key KEY",
        "remote add postgresql://ana@db.example.com/memory",
    ),
)
def remote_add(
    ctx: Context,
    address: Annotated[str, Doc("A folder that your machines share, or the URL of a team's PostgreSQL")],
    *,
    key: Annotated[str | None, Doc("The key that the first machine showed", metavar="KEY")] = None,
) -> AddedRemote:
    """Keep your machines in step through a folder, or connect to your team's server.

    The first machine to add a folder is given its key. The others ask for that key, unless --key gives it.
    A server gets nothing until you run `remote share`.
    """
    address = address.strip()
    if address.startswith(_SERVER_SCHEMES):
        if key is not None:
            raise InvalidInput("--key is for a folder. A server's password goes in ~/.pgpass.")
        return _add_server(ctx, address)
    if not address or _NO_FOLDER.search(address):
        raise InvalidInput("A remote is a folder, or a URL that starts with postgresql://.")
    return _add_folder(ctx, Remote(kind="folder", address=folder_address(ctx, address)), key)


def _add_server(ctx: Context, url: str) -> AddedRemote:
    from agentvault.remote.team.joining import join

    remote = join(ctx, url)
    save_remote(ctx.data, remote)
    return AddedRemote(id=remote.id, kind=remote.kind, address=remote.address)


def _add_folder(ctx: Context, remote: Remote, key: str | None) -> AddedRemote:
    from agentvault.remote.folder.joining import join, needs_key

    _check_place(ctx, Path(remote.address))
    if key is None and remote.is_added(ctx.data):
        raise InvalidInput(f"{remote.address} is added already. `agentvault remote key` shows its key.")
    if key is None and needs_key(ctx, remote):
        key = ctx.reporter.ask_secret(f"Key of {remote.address}")
        if key is None:
            raise InvalidInput(
                f"{remote.address} was set up by another machine, so give its key with --key. "
                "`agentvault remote key` shows it there."
            )
    with holding(ctx, remote):
        stored = join(ctx, remote, key)
        save_remote(ctx.data, remote)
    return AddedRemote(
        id=remote.id, kind=remote.kind, address=remote.address, key=stored if key is None else None
    )


def _check_place(ctx: Context, folder: Path) -> None:
    real, data = folder.resolve(), ctx.data.resolve()
    if data.is_relative_to(real):
        raise InvalidInput(
            f"{folder} holds the data folder, whose files and key are not encrypted. Choose another folder."
        )
    if real.is_relative_to(data):
        raise InvalidInput(f"{folder} is inside the data folder. Choose one that your machines share.")
