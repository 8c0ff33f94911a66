"""Teammates' latest errors and their fixes, kept in a small file so that a hook needs no network.

Each exchange makes the file agree with the server, so what was forgotten, unshared or revoked leaves it.
It lies in the remote's own folder, which nothing exports.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.errors import Unreachable
from agentvault.core.files import write_atomically
from agentvault.core.remotes import Remote, list_remotes
from agentvault.history.extract.errors import are_alike
from agentvault.history.refs import Count, ref, team_name
from agentvault.history.store import History
from agentvault.postgres.connection import NeedsPassword
from agentvault.postgres.projects import team_projects
from agentvault.remote.team.store import findings

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_FILE = "errors.json"
_MOST = 2000
_MOST_OF_ONE = 500  # Of one teammate in one project.
# libpq gives no error code for a refused login.
_LOCKED_OUT = ("not permitted to log in", "does not exist", "permission denied for database", "pg_hba.conf")

_Line = Annotated[str, Meta(max_length=600)]


class FixedError(Struct, frozen=True, array_like=True):
    key: _Line
    line: _Line
    number: Count  # Of the turn with the last run that failed.
    source: _Line
    steps: Annotated[list[_Line], Meta(max_length=6)]  # There are none if what ended it is not known.


class TeamError(Struct, frozen=True, array_like=True):
    ref: str
    author: str
    project: str
    time: float
    error: FixedError


class _Digest(Struct):
    stamp: str = ""
    errors: list[TeamError] = []


def _read(ctx: Context, remote: Remote) -> _Digest:
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):  # The next exchange writes it again.
        return msgspec.json.decode((remote.state_folder(ctx.data) / _FILE).read_bytes(), type=_Digest)
    return _Digest()


def _redacted(history: History, error: FixedError) -> FixedError:
    redact = history.redactor.text
    return replace(
        error,
        key=redact(error.key)[:600],
        line=redact(error.line)[:600],
        source=redact(error.source)[:600],
        steps=[redact(step)[:600] for step in error.steps],
    )


def refresh_error_digest(history: History, connection: "Connection", remote: Remote) -> None:
    ctx = history.ctx
    names = {each.id: each.name for each in team_projects(ctx.data, remote)}
    stamp = f"{findings.errors_stamp(connection, list(names), _MOST_OF_ONE)} {history.redactor.rules}"
    if _read(ctx, remote).stamp == stamp:
        return
    errors = []
    for (project, author, name), time, data, _ in findings.errors(
        connection, list(names), _MOST_OF_ONE, _MOST
    ):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            error = _redacted(history, msgspec.json.decode(data or b"", type=FixedError))
            turn = f"{ref(team_name(name, author))}#{error.number}"
            errors.append(TeamError(turn, author, names[project], time, error))
    write_atomically(remote.state_folder(ctx.data) / _FILE, msgspec.json.encode(_Digest(stamp, errors)))


@contextmanager
def without_digest_if_locked_out(ctx: Context, remote: Remote) -> Iterator[None]:
    """A role that may no longer log in has lost every project. A server that is only away changes nothing."""
    try:
        yield
    except Unreachable as error:
        if isinstance(error, NeedsPassword) or any(words in str(error) for words in _LOCKED_OUT):
            (remote.state_folder(ctx.data) / _FILE).unlink(missing_ok=True)
        raise


def teammates_precedent(history: History, errors: Mapping[str, str]) -> TeamError | None:
    """The latest of these errors that a teammate fixed, or else the latest that one got past."""
    found = [
        each
        for remote in list_remotes(history.ctx.data, "team")
        for each in _read(history.ctx, remote).errors
        if each.error.key in errors and are_alike(each.error.line, errors[each.error.key])
    ]
    order = list(errors)
    best = max(
        found,
        key=lambda each: (bool(each.error.steps), -order.index(each.error.key), each.time),
        default=None,
    )
    # The user's patterns may have changed since the last exchange.
    return replace(best, error=_redacted(history, best.error)) if best else None
