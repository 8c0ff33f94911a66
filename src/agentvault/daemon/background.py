"""Following the clients' history folders, and having vectors made."""

import os
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import watchfiles

from agentvault.core.context import Context
from agentvault.core.errors import Busy, VaultError
from agentvault.core.inotify import is_on_one_local_disk
from agentvault.core.listing_cache import WATCHED_SECONDS
from agentvault.core.machine import Machine
from agentvault.ipc.address import daemon_command
from agentvault.search.embedding import count_pending
from agentvault.search.errors import ModelUnavailable
from agentvault.search.model_files import find_model, prepare_model
from agentvault.tasks.store.processes import has_ended, start_time
from agentvault.workspace.followed import followed_roots, record_moved_folders
from agentvault.workspace.recovery import recovering
from agentvault.workspace.workspace import Workspace, open_workspace

_SETTLE_SECONDS = 2.0  # A client writes many lines in a burst.
_TURN_SECONDS = 2.0
_RETRY_SECONDS = 3600.0  # After a download of the model has failed.
_WATCH_STEP_MS = 500
_SLOW_POLL_SECONDS = 60.0
_MISSING_POLL_SECONDS = 5.0
_UNREPORTED_POLL_SECONDS = 15.0


def _reports_every_change(folder: Path) -> bool:
    """macOS and Windows may report an append only when the file is closed, and shares report nothing."""
    return sys.platform == "linux" and is_on_one_local_disk(folder.resolve())


def embed_quietly(folder: Path, daemon: int) -> None:
    """Run this in its own process: a thread of low priority would block the others while it has the GIL."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS)
    else:
        os.nice(19)
    ctx = Context(Machine.current(), folder, folder)
    started = start_time(daemon)

    def check_parent(_: int) -> None:
        if has_ended(daemon, started):  # On Windows, our parent is a launcher, and its ID never changes.
            sys.exit(0)

    try:
        files = prepare_model(ctx, ctx.config().search.model)
        with open_workspace(ctx) as workspace:
            workspace.embed(files, check_parent)
    except ModelUnavailable as error:
        sys.exit(str(error))
    except VaultError:
        return  # The index was rebuilt under us. The next turn starts again.


class Background:
    """A thread that reads new history shortly after it is poked or a watched folder changes."""

    def __init__(self, ctx: Context) -> None:
        # Clients strip the environment, so only the usual folders and those in the settings count.
        self._ctx = replace(ctx, machine=Machine(ctx.machine.home))
        self._client = ctx.machine
        self._due = threading.Event()
        self._watched: dict[Path, int] = {}  # With inodes: a watch stays with a folder that is replaced.
        self._missing: list[Path] = []  # These cannot be watched until they are there.
        self._must_poll = False
        self._unwatch = threading.Event()
        self._embedder: subprocess.Popen[bytes] | None = None
        self._no_model_until = 0.0
        self._is_reading = False
        self._has_changed = True
        self._last_thorough = 0.0

    @property
    def is_busy(self) -> bool:
        return self._is_reading or self._embedder is not None

    def start(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()
        self.poke()

    def history_changed(self, client: Machine | None = None) -> None:
        """Have it read soon. The client's variables may name a history folder that the settings lack."""
        self._client = client or self._client
        self._has_changed = True
        self.poke()

    def poke(self) -> None:
        self._due.set()

    def stop(self) -> None:
        if embedder := self._embedder:
            embedder.kill()

    def _wait_for_change(self) -> None:
        """Until there is one, or until it is time to look for one that would not be reported."""
        began = time.monotonic()
        while not self._due.wait(_MISSING_POLL_SECONDS if self._missing or self._must_poll else None):
            if any(map(os.path.exists, self._missing)):
                return
            if self._must_poll and time.monotonic() >= began + _UNREPORTED_POLL_SECONDS:
                return

    def _work(self) -> None:
        while True:
            self._wait_for_change()
            time.sleep(_SETTLE_SECONDS)
            self._due.clear()
            self._is_reading = True
            try:
                recovering(self._ctx, self._catch_up)
            except Busy:
                self.history_changed()
            except Exception:  # Whatever it is, a command will meet it too, and say so.
                traceback.print_exc()
                self._has_changed = True
            finally:
                self._is_reading = False

    def _catch_up(self) -> None:
        self._missing = []
        if not self._ctx.data.is_dir():
            return
        record_moved_folders(replace(self._ctx, machine=self._client))
        with open_workspace(self._ctx) as workspace:
            history = workspace.history
            roots = followed_roots(history)
            self._missing = [root for _, root in roots if not root.exists()]
            present = {root for _, root in roots}.difference(self._missing)
            folders = set(filter(Path.is_dir, present))
            logs = {log for adapter, root in roots for log in adapter.prompt_logs(root)}
            self._watch(folders | logs, present - folders)
            self._ctx.listings.watched = {root for _, root in roots if root in self._watched}
            reliable = set(filter(_reports_every_change, self._watched))
            self._ctx.listings.reliably_watched = reliable & set(self._ctx.listings.watched)
            self._must_poll = reliable != self._watched.keys()
            thorough = self._has_changed or time.monotonic() > self._last_thorough + WATCHED_SECONDS
            self._has_changed = False
            if thorough:
                self._last_thorough = time.monotonic()
            if not workspace.ingest(roots, _TURN_SECONDS, thorough=thorough).complete:
                self.history_changed()
            should_embed = self._should_embed(workspace)
        if should_embed and self._embedder is None:
            self._embedder = subprocess.Popen(
                daemon_command(str(self._ctx.data), "--embed", str(os.getpid())), stdin=subprocess.DEVNULL
            )
            threading.Thread(target=self._await_embedder, args=[self._embedder], daemon=True).start()

    def _should_embed(self, workspace: Workspace) -> bool:
        name = workspace.config.search.model
        if not name:
            return False
        files = find_model(self._ctx, name)
        if files is None and time.monotonic() <= self._no_model_until:
            return False
        return count_pending(workspace.index, files) > 0

    def _await_embedder(self, embedder: "subprocess.Popen[bytes]") -> None:
        if embedder.wait():
            self._no_model_until = time.monotonic() + _RETRY_SECONDS
        self._embedder = None

    def _watch(self, folders: set[Path], files: set[Path]) -> None:
        """A file is watched through its folder, without the subfolders, which may be a whole project."""
        inodes = {folder: folder.stat().st_ino for folder in folders}
        inodes |= {file: file.parent.stat().st_ino for file in files}
        if inodes == self._watched:
            return
        self._unwatch.set()
        self._unwatch = threading.Event()
        self._watched = inodes
        self._has_changed = True
        if folders:
            threading.Thread(target=self._listen, args=(folders, (), self._unwatch), daemon=True).start()
        if files:
            arguments = ({file.parent for file in files}, tuple(file.name for file in files), self._unwatch)
            threading.Thread(target=self._listen, args=arguments, daemon=True).start()

    def _listen(self, folders: set[Path], names: tuple[str, ...], stop: threading.Event) -> None:
        """With `names`, only those files count, and a database's log beside them."""

        def matters(_: watchfiles.Change, path: str) -> bool:
            if names and not os.path.basename(path).startswith(names):
                return False
            return not path.endswith("-shm")  # Our own reading of a database touches that.

        with suppress(OSError, RuntimeError):
            changes = watchfiles.watch(
                *folders,
                watch_filter=matters,
                stop_event=stop,
                recursive=not names,
                step=_WATCH_STEP_MS,
                rust_timeout=0,
                ignore_permission_denied=True,
                force_polling=False,  # Under WSL it would otherwise stat every file, three times a second.
            )
            for batch in changes:
                if all(self._ctx.listings.is_recent(Path(path)) for _, path in batch):
                    self.poke()  # A session goes on, which is no reason to list thousands of others.
                else:
                    self.history_changed()
        while not stop.wait(_SLOW_POLL_SECONDS):  # The system has run out of watches.
            self.history_changed()
