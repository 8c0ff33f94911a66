"""Reads one session. A change can reach any part of it, so it is replayed whole each time."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import UNRECOGNISED, Item, file_batches
from agentvault.adapters.formats.values import as_dicts, as_text, as_time
from agentvault.adapters.records import Call, Message, SessionInfo
from agentvault.adapters.sources.vscode import folders, forks
from agentvault.adapters.sources.vscode.document import load
from agentvault.adapters.sources.vscode.request import Request
from agentvault.adapters.titles import own_title


class _Cursor(Struct, frozen=True):
    records: bytes = b""
    origin: forks.Origin | None = None  # It is kept, because VS Code deletes a workspace's oldest sessions.


def read_session(source: Source, cursor: bytes | None) -> Iterator[Batch]:
    try:
        saved = msgspec.json.decode(cursor or b"{}", type=_Cursor)
    except ValueError:
        saved = _Cursor()
    path = source.path
    session, problems = load(path)
    requests = as_dicts(session.get("requests"))
    if session and not isinstance(session.get("requests"), list):
        problems.append(UNRECOGNISED)

    origin = saved.origin or forks.find_origin(path, session)
    working = folders.path_of(session.get("workingDirectory"))
    roots = [working] if working else folders.workspace_folders(path) or folders.folders_named_in(requests)
    items: list[Item] = [*problems]
    for request, (key, time) in zip(requests, forks.identities(path, session, origin), strict=True):
        items += Request(request, key, time, roots[0] if roots else "").items()

    calls = [item for item in items if isinstance(item, Call)]
    files = [edit.path for call in calls for edit in call.edits]
    files += [file for call in calls for file in call.files]
    prompt = next((item.text for item in items if isinstance(item, Message)), "")
    info = SessionInfo(
        id=forks.session_id(path, session),
        kind="fork" if origin.parent else "main",
        parent=origin.parent,
        created=as_time(session.get("creationDate")),
        title=own_title(as_text(session.get("customTitle") or session.get("computedTitle")), prompt),
        cwd=folders.folder_worked_in(roots, files),
    )
    for batch in file_batches(info, items, saved.records, source.size, deletes=True):
        after = _Cursor(batch.cursor, origin if origin.parent else None)
        yield replace(batch, cursor=msgspec.json.encode(after))
