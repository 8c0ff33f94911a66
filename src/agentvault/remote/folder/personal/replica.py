"""This machine's copy of the vault. What it knows is kept in the log's marks, and committed with them."""

import os
import time
import uuid
from collections.abc import Callable
from functools import cache, cached_property

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.core.files import write_atomically
from agentvault.core.projects.places import Place
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.notes.entries import place_of
from agentvault.notes.erasures import Erasure, read_erasures
from agentvault.notes.note import revision_of
from agentvault.notes.vaults import personal_vault, stamp_of
from agentvault.remote.folder.log import Log
from agentvault.remote.folder.personal.reconciling import is_rule
from agentvault.remote.folder.personal.tracked import Tracked, decode_tracked
from agentvault.remote.folder.personal.vault_files import VaultFiles, as_note
from agentvault.remote.folder.personal.versions import (
    FORMAT,
    KIND,
    Clock,
    File,
    Outline,
    Version,
    decode_file,
    decode_outline,
    encode,
    short_hash,
)
from agentvault.remote.folder.personal.withheld_quotes import WithheldQuotes
from agentvault.remote.folder.personal.written_lines import forget_lines, note_lines
from agentvault.remote.folder.state import Held
from agentvault.remote.outcome import Outcome
from agentvault.workspace.workspace import Workspace

_OWN = "vault"
_SETTLING_NS = 2_000_000_000  # Within this time, a second edit may leave a file's stamp as it is.


class _Own(Struct):
    writer: str = ""
    name: str = ""  # Ours in clocks.
    changes: int = 0
    saves: int = 0
    root: str = ""
    exclusions: list[str] = []


class Replica:
    """This machine's copy of the personal vault, for the length of one exchange."""

    def __init__(self, workspace: Workspace, log: Log, outcome: Outcome, deadline: float | None) -> None:
        self.workspace, self.log, self.outcome = workspace, log, outcome
        self.ctx = workspace.ctx
        self.vault = personal_vault(self.ctx, workspace.config)
        self.files = VaultFiles(self.ctx, self.vault)
        self.tracked = {key: decode_tracked(text) for key, text in log.marks(KIND).items() if text}
        self.withheld = WithheldQuotes(workspace.history, log)
        self.has_erased = False
        self.is_excluded: Callable[[Place], bool] = cache(self._is_excluded)
        self._deadline = deadline
        self._has_changed = False
        self._own = msgspec.json.decode(log.mark(_OWN, _OWN) or "{}", type=_Own)
        if self._own.writer != log.writer:  # A cloned data folder must not count on under the old name.
            self._own.writer, self._own.name = log.writer, uuid.uuid4().hex[:12]
        self._marker = self.vault.state / f"synced-{self._own.name}"

    @property
    def name(self) -> str:
        return self._own.name

    @property
    def is_late(self) -> bool:
        return self._deadline is not None and time.monotonic() > self._deadline

    @cached_property
    def erasures(self) -> list[Erasure]:
        return read_erasures(self.vault)

    @cached_property
    def _exclusions(self) -> Exclusions:
        return Exclusions(self.workspace.history)

    def _is_excluded(self, place: Place) -> bool:
        has_entries = bool(self.workspace.config.history.exclude_projects)
        return has_entries and place != Place() and self._exclusions.covers_place(place)

    def follow_exclusions(self) -> None:
        """What an entry has kept out is looked at again once that entry is gone."""
        settings = self.workspace.config.history
        entries = [*settings.exclude_projects, *settings.exclude_sources]
        if entries != self._own.exclusions:
            if not set(entries).issuperset(self._own.exclusions):
                self.log.untake(KIND)
            self._own.exclusions = entries
            self._save_own()

    @cached_property
    def is_as_we_left_it(self) -> bool:
        """False for a vault that is away, was replaced, or was put back from a backup."""
        try:
            return int(self._marker.read_bytes()) >= self._own.saves
        except (OSError, ValueError):
            return False

    @property
    def has_moved(self) -> bool:
        return self._own.root != str(self.vault.root)

    def get(self, key: str) -> Tracked:
        return self.tracked.get(key) or Tracked()

    def set(self, key: str, tracked: Tracked | None) -> None:
        self._has_changed = True
        if tracked is None:
            self.tracked.pop(key, None)
        else:
            self.tracked[key] = tracked
        if tracked is None or not tracked.is_present:
            forget_lines(self.log, key)
        self.log.set_mark(KIND, key, encode(tracked).decode() if tracked else "")

    def next_clock(self, clock: Clock) -> Clock:
        self._own.changes += 1
        self._save_own()
        return {**clock, self.name: self._own.changes}

    def track(self, key: str, file: File, path: str, *, is_unsent: bool) -> None:
        """Remember that the file at `path` is now this version."""
        old, version = self.get(key), file.version
        if version.revision is None:
            last = old.version.revision or old.last_revision
            self.set(key, replace(old, version=version, stamp=None, last_revision=last, is_unsent=is_unsent))
            return
        note = as_note(self.vault, path, file.data)
        note_id = short_hash(note.field("id")) if note and note.field("id") else ""
        if note:
            is_edit = old.is_present and is_unsent and not version.is_merge
            note_lines(self.log, key, file.data, version.clock.get(self.name, 0) if is_edit else 0)
        tracked = Tracked(
            version=replace(version, note_id=note_id),
            file=path,
            place=place_of(note, self.ctx.machine) if note else Place(),
            is_rule=is_rule(note),
            is_unsent=is_unsent,
        )
        self.set(key, tracked)

    def deletion(self, old: Version) -> Version:
        """The version that deletes another."""
        return Version(
            format=FORMAT,
            clock=self.next_clock(old.clock),
            note_id=old.note_id,
            copy_of=old.copy_of,
            erased=old.erased,
        )

    def observe(self, key: str, path: str) -> File:
        """The file as it is now. If that is not the tracked version, it becomes a new one."""
        old = self.get(key)
        try:
            status = os.lstat(self.files.place(path))  # First, so that a later edit changes the stamp.
        except (FileNotFoundError, NotADirectoryError):
            status = None
        data = self.files.read(path) if status else None
        if status is None or data is None:
            if old.is_present:
                raise FileNotFoundError(0, "It is not there now", path)
            return File(old.version)
        # A disk that ignores case may show a path that we have just written in a spelling of its own.
        is_renamed = path != old.file and (old.stamp is not None or self.files.is_gone(old.file or path))
        revision = revision_of(data)
        if is_renamed or revision != old.version.revision:
            version = Version(
                format=FORMAT,
                clock=self.next_clock(old.version.clock),
                revision=revision,
                path=old.version.path if old.is_present and not is_renamed else path,
                modified=status.st_mtime,
                machine=self.log.machine,
                copy_of=old.version.copy_of if old.is_present else "",
                erased=old.version.erased,
            )
            self.track(key, File(version, data), path, is_unsent=True)
        is_settled = abs(time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns)) > _SETTLING_NS
        now = replace(self.get(key), file=path, stamp=stamp_of(status) if is_settled else None)
        if now != self.get(key):
            self.set(key, now)
        return File(now.version, data)

    def outlines(self, key: str) -> list[tuple[Held, Outline]]:
        return [(held, decode_outline(held.outline)) for held in self.log.held(KIND, key)]

    def read(self, held: Held) -> File | None:
        item = self.log.read(held.id)
        return None if item is None else decode_file(item)

    def fail(self, path: str, doing: str, error: Exception) -> None:
        cause = f"{error.strerror}." if isinstance(error, OSError) else str(error)
        self.outcome.faults.append(f"{path} in the personal vault cannot be {doing}. {cause}")

    def _save_own(self) -> None:
        self.log.set_mark(_OWN, _OWN, encode(self._own).decode())

    def save(self) -> None:
        """The vault gets the number of this save first, so that it never seems to be behind."""
        if self.vault.state.is_dir() and (self._has_changed or (self.tracked and not self.is_as_we_left_it)):
            self._own.saves += 1
            self._own.root = str(self.vault.root)
            write_atomically(self._marker, b"%d" % self._own.saves)
            self._save_own()
            self._has_changed = False
        self.log.flush()
