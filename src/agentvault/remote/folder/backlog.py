"""How much has changed since the last exchange. It does not touch the folder."""

from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.remotes import Remote
from agentvault.history.archive.forgotten import Forgotten
from agentvault.history.archive.frames import SessionFile
from agentvault.remote.folder.personal.tracked import count_changed
from agentvault.remote.folder.state import read_marks

# The kinds of item. Each is marked with the stamp that its local file had when the folder last had all of it.
SESSION = "session"
TOMBSTONE = "tombstone"


def tombstone_stamps(history_folder: Path) -> dict[str, str]:
    tombstones = Forgotten(history_folder)
    statuses = {name: tombstones.path(name).stat() for name in tombstones.names()}
    return {name: f"{status.st_size}:{status.st_mtime_ns}" for name, status in statuses.items()}


def waiting(ctx: Context, remote: Remote) -> int:
    folder, state_folder = ctx.data / "history", remote.state_folder(ctx.data)
    sessions = {name: SessionFile(folder, name).stamp() for name in SessionFile.names(folder)}
    unsent = sessions.items() - read_marks(state_folder, SESSION).items()
    forgotten = tombstone_stamps(folder).items() - read_marks(state_folder, TOMBSTONE).items()
    return len(unsent) + len(forgotten) + count_changed(ctx, remote)
