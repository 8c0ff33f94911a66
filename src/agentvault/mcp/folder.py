"""The project's folder, for a client that does not start the server in it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext

from agentvault.adapters.tools import absolute
from agentvault.core.context import Context

_ROOTS_SECONDS = 2


def is_outside_projects(ctx: Context) -> bool:
    """VS Code starts a user's server in the home folder, and desktop applications start one in the root."""
    return ctx.cwd in (ctx.machine.home, ctx.cwd.parent) or ctx.cwd.resolve() == ctx.machine.home.resolve()


def existing_folder(path: object) -> Path | None:
    with suppress(OSError):
        if isinstance(path, str) and Path(path).is_absolute() and Path(path).is_dir():
            return Path(path)
    return None


async def first_root(request: ServerRequestContext[Any]) -> Path | None:
    """The first of the folders that the client has open, if it tells."""
    session = request.session
    if not (session.client_capabilities and session.client_capabilities.roots and session.can_send_request):
        return None
    with suppress(MCPError, ValueError):
        answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult, _ROOTS_SECONDS)
        return next(
            filter(None, (existing_folder(absolute(str(root.uri), "")) for root in answer.roots)), None
        )
    return None
