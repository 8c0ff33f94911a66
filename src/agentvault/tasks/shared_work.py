"""Which work is claimed on a team's server. The server hears nothing of any other."""

from agentvault.core.context import Context
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote
from agentvault.notes.note import Note
from agentvault.notes.team_vaults import team_place
from agentvault.notes.types import NoteTypes, built_in
from agentvault.postgres.projects import TeamProject, team_project_at


def shared_project(ctx: Context, place: Place) -> tuple[Remote, TeamProject] | None:
    found = team_project_at(ctx, place)
    return found if found and found[1].shared else None


def is_work(ctx: Context, note: Note) -> bool:
    """Whether it is a todo or a mission."""
    return built_in(note.type(NoteTypes(ctx.config().notes))).is_work


def may_reach_team(note: Note, place: Place) -> bool:
    """Whether a note goes to the team of the project at a place, if that is shared."""
    if note.vault.role == "project":
        return not note.is_secret
    ctx, about = note.vault.reader.ctx, team_place(note)
    return bool(ctx and about and identity_of(ctx).is_about(about, place))
