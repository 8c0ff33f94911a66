"""Taking other machines' versions into the vault."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from agentvault.core.errors import InvalidInput
from agentvault.core.projects.identity import identity_of
from agentvault.notes.entries import place_of
from agentvault.notes.note import revision_of
from agentvault.notes.writer import changing
from agentvault.remote.folder.personal import erasing
from agentvault.remote.folder.personal.ancestry import NotYet, common_base, follow_move
from agentvault.remote.folder.personal.reconciling import Reconciler, Result, is_rule
from agentvault.remote.folder.personal.replica import Replica
from agentvault.remote.folder.personal.rules import quotes_of
from agentvault.remote.folder.personal.sending import tidy
from agentvault.remote.folder.personal.tracked import Tracked
from agentvault.remote.folder.personal.vault_files import as_note
from agentvault.remote.folder.personal.versions import (
    FORMAT,
    KIND,
    NOTHING,
    File,
    Version,
    all_erased,
    decode_outline,
    follows,
    height,
    joined,
    key_of,
)
from agentvault.remote.folder.state import Held

_BATCH_FILES = 200
_BATCH_BYTES = 32_000_000


@dataclass(frozen=True)
class _Arrival:
    key: str
    ids: list[str]  # Of all its items that wait.
    newest: list[File]  # Those that no other follows.


def receive(replica: Replica) -> None:
    waiting: dict[str, list[Held]] = defaultdict(list)
    for held in replica.log.waiting(KIND):
        waiting[held.name].append(held)
    if not waiting:
        return
    left = len(waiting)
    with replica.ctx.reporter.progress("Receiving notes", left) as advance:
        for batch in _batches(replica, waiting):
            with changing(replica.vault, "", replica.ctx):
                erasing.find_erased(replica)
                for arrival in batch:
                    left -= _take_all(replica, arrival)
                erasing.erase_relatives(replica)
            replica.save()
            advance(len(batch))
    replica.outcome.backlog += left


def withdraw_quotes(replica: Replica) -> None:
    """A rule may have arrived before the session that it quotes, which proves only now to be excluded."""
    rules = {key: each for key, each in replica.tracked.items() if each.is_rule and each.is_present}
    if not (rules and replica.withheld.may_have_grown()):
        return
    for key, tracked in rules.items():
        data = replica.files.read(tracked.file)
        if data is None or tracked.is_unsent:
            continue
        rule = File(replace(tracked.version, path=tracked.file), data)
        admitted = replica.withheld.taken_out(rule)
        if admitted == rule:
            continue
        with changing(replica.vault, "", replica.ctx):
            if revision_of(replica.files.read(tracked.file) or b"") != tracked.version.revision:
                continue
            replica.files.replace(rule, admitted or File(NOTHING), keep=False)
            if admitted:
                replica.track(key, admitted, tracked.file, is_unsent=False)
            else:
                replica.set(key, None)
            erasing.apply_arrived(replica, tracked.file, [])


def _batches(replica: Replica, waiting: dict[str, list[Held]]) -> Iterator[list[_Arrival]]:
    """They are read before the vault is locked, since the folder may be on a network."""
    batch: list[_Arrival] = []
    size = 0
    # Deletions come last, so that a note that was moved is already at its new place.
    for key, items in sorted(waiting.items(), key=lambda pair: any(map(_is_deletion, pair[1]))):
        if replica.is_late:
            break
        files = [replica.read(held) for held in _newest(replica, key, items)]
        if None not in files:
            batch.append(_Arrival(key, [held.id for held in items], [file for file in files if file]))
            size += sum(len(file.data) for file in batch[-1].newest)
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _is_deletion(held: Held) -> bool:
    return decode_outline(held.outline).revision is None


def _newest(replica: Replica, key: str, items: list[Held]) -> list[Held]:
    clocks = [replica.get(key).version.clock]
    newest = []
    outlined = [(decode_outline(held.outline), held) for held in items]
    # Erasures come first, so that what they reach is never written.
    for outline, held in sorted(outlined, key=lambda pair: (-len(pair[0].erasures), -height(pair[0].clock))):
        if not any(follows(clock, outline.clock) for clock in clocks):
            clocks.append(outline.clock)
            newest.append(held)
    return newest


def _take_all(replica: Replica, arrival: _Arrival) -> bool:
    key = arrival.key
    before = replica.get(key).version
    for file in arrival.newest:
        try:
            _take(replica, key, file)
        except NotYet:
            return False
        except (InvalidInput, OSError) as error:
            replica.fail(file.version.path or replica.get(key).file, "received", error)
            return False
    replica.log.take(arrival.ids)
    after = replica.get(key)
    if (before.revision, before.path) != (after.version.revision, after.version.path):
        replica.outcome.received += 1
    if after.version.erased and not after.is_unsent:
        tidy(replica, key)
    return True


def _take(replica: Replica, key: str, theirs: File, *, is_ours: bool = False) -> None:
    """`is_ours` marks a version that was made here, and so is not in the folder yet."""
    version = theirs.version
    if version.revision and key_of(version.path) != key:
        raise InvalidInput("It was filed under another name. Upgrade Agent Vault on every machine.")
    note = as_note(replica.vault, version.path, theirs.data)
    if note and replica.is_excluded(place_of(note, replica.ctx.machine)):
        return
    if is_rule(note):
        admitted = replica.withheld.taken_out(theirs)
        if admitted is None:
            return
        theirs, version = admitted, admitted.version
    old = replica.get(key)
    path = old.file if old.is_present else version.path
    ours = replica.observe(key, path) if path else File(old.version)
    erasing.erase_late(replica, key, version)
    if not replica.get(key).version.clock and replica.files.was_deleted(version.path, version.revision):
        # It was here, and was deleted before we knew it as this version.
        replica.track(key, theirs, version.path, is_unsent=False)
        replica.track(key, File(replica.deletion(version)), version.path, is_unsent=True)
        return
    ours = File(replica.get(key).version, ours.data)
    if follows(ours.version.clock, version.clock):
        return
    if follows(version.clock, ours.version.clock):
        _adopt(replica, key, ours, theirs, is_unsent=is_ours, is_reached=True)
    elif version.clock != ours.version.clock:
        _merge(replica, key, ours, theirs)
    elif is_rule(note) and _has_more_quotes(theirs, ours):  # An exclusion has been lifted.
        _adopt(replica, key, ours, theirs, is_unsent=is_ours, is_reached=True)
    elif version.revision != ours.version.revision and not (version.is_merge or ours.version.is_merge):
        _merge(replica, key, ours, theirs)  # Two edits got one number, as after a crash.
    elif _precedence(version) > _precedence(ours.version):  # Two machines have merged the same changes.
        _adopt(replica, key, ours, theirs, is_unsent=is_ours, is_reached=True)


def _has_more_quotes(rule: File, other: File) -> bool:
    return quotes_of(rule.data.decode()) > quotes_of(other.data.decode(errors="replace"))


def _precedence(version: Version) -> tuple[str, str]:
    return version.revision or "", version.path


def _adopt(replica: Replica, key: str, ours: File, new: File, *, is_unsent: bool, is_reached: bool) -> None:
    """`is_reached` says that erasures which are new to us concern what we have kept of this file."""
    old = replica.get(key)
    erased = [each for each in new.version.erased if each.erasure.id not in ours.version.erasures]
    path = old.file if old.is_present and new.version.path == ours.version.path else new.version.path
    replica.files.replace(
        File(replace(ours.version, path=old.file), ours.data),
        File(replace(new.version, path=path), new.data),
        keep=not (erased and is_reached),
    )
    if erased:
        erasing.apply_arrived(replica, old.file if is_reached else "", erased)
        if new.version.revision is None:
            replica.set(key, Tracked())
    replica.track(key, new, path, is_unsent=is_unsent)


def _merge(replica: Replica, key: str, ours: File, theirs: File) -> None:
    """A merge counts as no change of ours, so machines that merge the same versions end the matter."""
    against_ours = erasing.condemning(theirs.version.erased, ours.version)
    against_theirs = erasing.condemning(ours.version.erased, theirs.version)
    if against_theirs and not against_ours:
        return  # Its machine merges what may stay, once it learns of the erasure.
    machine = replica.ctx.machine
    reconciler = Reconciler(
        replica.vault, lambda note: place_of(note, machine), identity_of(replica.ctx).same
    )
    base = common_base(replica, key, ours, theirs)
    sides = []
    for side, other, against in ((ours, theirs, against_ours), (theirs, ours, against_theirs)):
        if against and (other.version.revision is None or any(each.for_good for each in against)):
            if side is ours:
                erasing.rescue_edit(replica, key, ours, against[0])
            sides.append(File(Version(format=FORMAT, clock={}, note_id=side.version.note_id)))
            base = None
        else:
            sides.append(reconciler.cleaned(side, base, other) if against else side)
    result = reconciler.reconcile(base, *sides)
    deletion = next((side for side in (ours, theirs) if side.version.revision is None), None)
    if base and deletion and result.report and follow_move(replica, key, reconciler, base, result.kept):
        result = Result(deletion)
    _settle(replica, key, ours, theirs, result, is_reached=bool(against_ours) or not ours.version.revision)


def _settle(
    replica: Replica, key: str, ours: File, theirs: File, result: Result, *, is_reached: bool
) -> None:
    clock = joined(ours.version.clock, theirs.version.clock)
    if clock == ours.version.clock:
        clock = replica.next_clock(clock)
    erased = all_erased(ours.version, theirs.version)
    if result.beside:  # First, since it may be our own text that is about to be replaced.
        beside = replace(result.beside.version, is_merge=True)
        _take(replica, key_of(beside.path), File(beside, result.beside.data), is_ours=True)
    version = replace(result.kept.version, clock=clock, is_merge=True, erased=erased)
    if version.revision:
        version = replace(version, modified=max(ours.version.modified, theirs.version.modified))
    _adopt(replica, key, ours, File(version, result.kept.data), is_unsent=True, is_reached=is_reached)
    if result.report:
        replica.outcome.conflicts.append(result.report)
