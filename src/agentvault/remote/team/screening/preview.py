"""What would leave if a project were shared."""

from collections.abc import Collection

from msgspec import Struct

from agentvault.core.dates import iso
from agentvault.core.plural import plural
from agentvault.core.remotes import Remote
from agentvault.core.untrusted import one_line
from agentvault.history.catalogue.stamps import stamped_sessions
from agentvault.history.ingest.exclusion_rules import is_rooted
from agentvault.history.refs import ref
from agentvault.postgres.projects import TeamProject
from agentvault.remote.team.notes.outgoing import audience_of
from agentvault.remote.team.notes.own import OwnNote, as_user, staying_private
from agentvault.remote.team.screening.outgoing import Outgoing
from agentvault.remote.team.sessions.copies import combined
from agentvault.workspace.workspace import Workspace


class LeavingSession(Struct, frozen=True, kw_only=True):
    ref: str
    session: str  # The client's own ID.
    title: str
    ended: str | None
    subagent: bool
    turns: int
    withheld_turns: int


class LeavingNote(Struct, frozen=True, kw_only=True):
    ref: str
    title: str


class Preview(Struct, frozen=True, kw_only=True):
    project: str  # Its name on the server.
    address: str
    readers: list[str]  # The roles that were granted it.
    folders: list[str]
    sessions: list[LeavingSession]
    held: list[str]
    notes: list[LeavingNote]
    todos: list[LeavingNote]
    private_notes: int
    private_todos: int

    def lines(self) -> list[str]:
        """The question shows these, as does the result if there was no question."""
        main = [each for each in self.sessions if not each.subagent]
        subagents = len(self.sessions) - len(main)
        lines = [
            f"Project {self.project} at {self.address}",
            f"Readers: {', '.join([*self.readers, 'the owner of the database'])}",
            f"Folders: {', '.join(self.folders) or 'none'}",
            plural(len(main), "session") + (f", with {plural(subagents, 'subagent')}" if subagents else ""),
            *(f"  {each.ref} {(each.ended or '')[:10]} {each.title}" for each in main),
        ]
        for word, notes in (("note", self.notes), ("todo", self.todos)):
            lines += [plural(len(notes), word), *(f"  {each.ref} {each.title}" for each in notes)]
        if self.private_notes or self.private_todos:
            lines.append(
                f"Staying private: {plural(self.private_notes, 'note')} and "
                f"{plural(self.private_todos, 'todo')}. `agentvault share REF` shares one."
            )
        lines.append("Todos and missions that you add from now on are shared, unless you pass `--private`.")
        if withheld := sum(each.withheld_turns for each in self.sessions):
            lines.append(
                f"Left out: {plural(withheld, 'turn')} that may tell of other projects or private notes."
            )
        if self.held:
            lines.append(f"Held back: {', '.join(self.held)}")
        return [*lines, "`agentvault remote hold REF` keeps a session back."]


def _leaving(note: OwnNote) -> LeavingNote:
    return LeavingNote(ref=note.ref, title=one_line(note.title, 120))


def preview(
    workspace: Workspace, remote: Remote, project: TeamProject, readers: list[str], held: Collection[str]
) -> Preview:
    history = workspace.history
    history.index.begin_read()
    outgoing = Outgoing(history, project, stamped_sessions(history.index), held)
    names = outgoing.names()
    sessions = []
    with workspace.ctx.reporter.progress("Checking what would leave", len(names)) as advance:
        for name in names:
            local = None if outgoing.is_held(name) else outgoing.screened(name)
            if local and (copy := combined(None, local, (), history.redactor, adds=True, leads=True)):
                row = copy.row(project.id)
                leaving = LeavingSession(
                    ref=ref(name),
                    session=copy.header.info.id,
                    title=row.title,
                    ended=iso(row.ended) if row.ended else None,
                    subagent=row.kind == "subagent",
                    turns=row.records,
                    withheld_turns=len(local.records) - row.records,
                )
                sessions.append(leaving)
            advance(1)
    ctx = as_user(workspace.ctx)
    audience = audience_of(ctx, remote, project)
    notes = sorted(audience.going, key=lambda note: note.ref)
    private = staying_private(ctx, audience.notes, project)
    return Preview(
        project=project.name,
        address=remote.address,
        readers=readers,
        folders=sorted({one_line(place.root, 200) for place in project.agreed if is_rooted(place.root)}),
        sessions=sessions,
        held=[ref(name) for name in names if name in held],
        notes=[_leaving(note) for note in notes if not note.is_todo],
        todos=[_leaving(note) for note in notes if note.is_todo],
        private_notes=sum(not note.is_todo for note in private),
        private_todos=sum(note.is_todo for note in private),
    )
