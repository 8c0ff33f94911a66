"""Whether a client still has a session that we have stored."""

from contextlib import suppress
from fnmatch import fnmatchcase

from agentvault.adapters.adapter import Adapter, Source
from agentvault.adapters.registry import load_adapters
from agentvault.core.errors import VaultError
from agentvault.history.archive.frames import Header
from agentvault.history.ingest.sources import roots
from agentvault.history.store import History

_DATABASES = (".db", ".sqlite", ".sqlite3")
_ID_CHARS = 8  # Gemini CLI puts no more of an ID into a file's name.


def client_has(history: History, header: Header, pattern: str) -> bool:
    """Only databases, and files whose path has the start of the ID, are opened."""
    adapter = load_adapters(history.ctx.reporter.warn).get(header.source)
    if adapter is None:
        return False
    session = header.info.id
    for _, root in roots(history.ctx, history.config.history, [adapter]):
        sources = [
            source
            for source in adapter.discover(root)
            if not source.is_log and fnmatchcase(source.path.as_posix(), pattern)
        ]
        # Some clients' IDs start with a time, so the whole ID is tried first.
        for source in sorted(sources, key=lambda each: session not in str(each.path)):
            may_have_it = source.path.suffix in _DATABASES or session[:_ID_CHARS] in str(source.path)
            if may_have_it and _holds(adapter, source, session):
                return True
    return False


def _holds(adapter: Adapter, source: Source, session: str) -> bool:
    with suppress(OSError, VaultError):
        return any(batch.session and batch.session.id == session for batch in adapter.read(source, None))
    return False
