"""The user's own notes: sending them, taking in teammates' edits of todos, and withdrawing them."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agentvault.core.errors import Conflict, InvalidInput, NotFound
from agentvault.core.redaction.redactor import RULES_VERSION
from agentvault.notes.note import Note
from agentvault.notes.team_deletions import deleted_among
from agentvault.notes.team_vaults import CHANGED_BY, SHARED_WITH
from agentvault.notes.vaults import Vault
from agentvault.notes.writer import changing
from agentvault.notes.yaml.edit import set_fields
from agentvault.remote.team.notes import incoming, todos, tracked
from agentvault.remote.team.notes.outgoing import Audience, Outgoing
from agentvault.remote.team.notes.own import OwnNote
from agentvault.remote.team.notes.project_run import ProjectRun
from agentvault.remote.team.notes.records import Exchanged, ProjectRecords
from agentvault.remote.team.store import notes as store
from agentvault.remote.team.store.notes import Version, digest_of


def has_changed(own: OwnNote, records: ProjectRecords, audience: Audience) -> bool:
    """Whether the team might get another text of a note than at the last exchange."""
    known = records.own.get(own.id)
    if known and own.root and own.time < known.updated:  # An older branch is no edit.
        return False
    if known is None or (known.root, known.path, known.revision) != (own.root, own.path, own.revision):
        return True
    return any(audience.answer(question) != answer for question, answer in known.answers.items())


def exchange_own(run: ProjectRun, vault: Vault) -> None:
    records = run.records
    if not run.project.shared:
        tracked.keep_progress(run)
        records.own.clear()
    has_personal = any(not known.root for known in records.own.values())
    if has_personal and not vault.root.is_dir():  # A disk that is not mounted is no deletion.
        run.fault(f"The personal vault {vault.root} is not there, so your notes were not exchanged.")
        return
    config = run.ctx.config()
    settings = digest_of(repr((RULES_VERSION, config.redaction, config.notes.types)))
    if records.settings != settings:
        records.settings = settings
        for known in records.own.values():
            known.revision = ""
    _withdraw(run, vault)
    due = _due(run)
    for own in due:
        records.own.setdefault(own.id, Exchanged(path=own.path, root=own.root))
    if due:  # If the process is killed, the next one still knows what may have to be withdrawn.
        run.save_records()
    with run.ctx.reporter.progress("Sending notes", len(due)) as advance:
        for own in due:
            if run.is_late:
                run.outcome.backlog += 1
                continue
            with run.one_note(own.ref):
                _exchange_one(run, vault, own)
            advance(1)


def taken_back(folder: Path, audience: Audience, ids: Collection[str]) -> set[str]:
    """Those of the notes that were deleted from a project's vault, or are secret."""
    secret = {own.id for own in audience.notes if own.is_kept_back}
    return secret.intersection(ids) | deleted_among(folder, ids)


def _hash(id: str, *, in_git: bool) -> str:
    """A todo that `share` has moved leaves the personal vault of the user's other machines, but may stay."""
    return digest_of(f"project:{id}" if in_git else id)


def _withdraw(run: ProjectRun, vault: Vault) -> None:
    """A note that this machine never had may be one that another of the user's machines has sent."""
    records = run.records
    going = {own.id: own for own in run.audience.going}
    for_good = taken_back(run.folder, run.audience, {*records.own, *run.listed})
    for_good |= {own.id for own in run.audience.notes if own.root and own.id not in going}
    # In a project's vault a file comes and goes with its branch.
    missing = {id for id, known in records.own.items() if id not in going and not known.root}
    gone = for_good | {id for id in missing if not _is_only_mistyped(run, vault, id)}
    # A note that becomes a todo, or the reverse, starts anew, because others' rights to it change.
    gone |= {
        id
        for id, own in going.items()
        if id in run.listed
        and run.listed[id].is_work != own.is_todo
        and has_changed(own, records, run.audience)
    }
    for id in gone:
        hashes = [_hash(id, in_git=False), *([_hash(id, in_git=True)] if id in for_good else [])]
        version = run.listed.get(id)
        if version and version.is_mine:
            store.withdraw(run.connection, run.project.id, id, hashes)
            del run.listed[id]
            run.outcome.sent += 1
        records.own.pop(id, None)
        records.withdrawn.update(hashes)


def _is_only_mistyped(run: ProjectRun, vault: Vault, id: str) -> bool:
    """A slip in a todo's properties must not take it from those who are working on it."""
    with suppress(InvalidInput, NotFound, OSError):
        note = Note.load_unchecked(vault, run.records.own[id].path)
        if note.frontmatter.error and not note.is_secret and SHARED_WITH in note.text:
            run.fault(f"{note.ref} was not exchanged with the team. {note.frontmatter.error}.")
            return True
    return False


def _due(run: ProjectRun) -> list[OwnNote]:
    records = run.records
    withdrawn = store.withdrawn(run.connection, run.project.id)
    records.withdrawn &= withdrawn
    # Another machine has withdrawn these, and this one has not heard why yet.
    awaited = withdrawn - records.withdrawn
    counts = Counter(own.id for own in run.audience.going)
    due = []
    for own in sorted(run.audience.going, key=lambda own: not own.is_todo):
        version, known = run.listed.get(own.id), records.own.get(own.id)
        if counts[own.id] > 1 or (version and not version.is_mine):
            run.fault(f"{own.ref} was not sent, because another note has its ID. Remove its `id`.")
        elif version is None:
            if _hash(own.id, in_git=bool(own.root)) not in awaited:
                due.append(own)
        elif has_changed(own, records, run.audience) or (
            known and not own.root and known.digest != version.digest
        ):
            due.append(own)
    return due


def _exchange_one(run: ProjectRun, vault: Vault, own: OwnNote) -> None:
    note = Note.load_unchecked(tracked.vault_at(run, own.root) if own.root else vault, own.path)
    if note.revision != own.revision or note.is_secret:
        raise Conflict("It has just been edited.")
    outgoing = Outgoing(note, own.id, run.audience)
    known = run.records.own[own.id]
    if own.id not in run.listed:
        digest = run.put(own.id, outgoing.text, is_work=own.is_todo, expected=None)
        run.records.withdrawn.discard(_hash(own.id, in_git=bool(own.root)))
    elif run.listed[own.id].digest == digest_of(outgoing.text):
        digest = digest_of(outgoing.text)
    elif own.root:
        digest = tracked.send(run, note, own, outgoing.text, known)
    else:
        version = run.latest(own.id)
        text, digest = _merge(run, note, outgoing.text, known.outgoing, version)
        if text != note.text:
            if (editor := incoming.editor_of(version)) and todos.is_reworded(note.text, text):
                text = set_fields(text, {CHANGED_BY: editor})
            note = _write(run, note, text)
            outgoing = Outgoing(note, own.id, run.audience)
    run.records.own[own.id] = Exchanged(
        path=own.path,
        root=own.root,
        updated=note.time("updated") or 0,
        digest=digest,
        outgoing=outgoing.text if own.is_todo else digest_of(outgoing.text),
        revision=note.revision,
        answers=outgoing.answers,
    )


def _updated(vault: Vault, text: str) -> float:
    return Note.of(vault, "", text).time("updated") or 0


def _merge(run: ProjectRun, note: Note, now: str, last: str, version: Version) -> tuple[str, str]:
    """Returns the file's new text and the server's digest. Without `last`, another machine has sent it."""
    try:
        incoming.checked(note.vault, version)
    except InvalidInput as error:
        run.fault(f"An edit of {note.ref} by {version.changed_by} was undone. {error}")
        return note.text, run.put(version.id, now, is_work=True, expected=version.digest)
    if not last and _updated(note.vault, now) > _updated(note.vault, version.text):
        if version.changed_by == version.author:
            return note.text, run.put(version.id, now, is_work=True, expected=version.digest)
        run.keep_aside(note, version)
    return run.merge_todo(note, last or now, now, version)


def _write(run: ProjectRun, note: Note, text: str) -> Note:
    with changing(note.vault, "team", run.ctx) as draft:
        if draft.read(note.path).revision != note.revision:
            raise Conflict("It has just been edited.")
        written = draft.write(note.path, text)
    run.outcome.received += 1
    return written
