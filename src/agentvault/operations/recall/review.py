"""`agentvault review`."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, VaultError
from agentvault.core.projects.places import Place
from agentvault.knowledge.view import Knowledge
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.new_notes import capture_about
from agentvault.operations.shared.options import Body, Project, limit_of, make_filter
from agentvault.recall.review import dialogue
from agentvault.recall.review.candidates import Candidate, current_place, describe
from agentvault.recall.review.from_teammates import teammates_rules
from agentvault.recall.review.groups import Kind, waiting_groups, whole_id
from agentvault.recall.rules.verdicts import accept_rule, veto_rule
from agentvault.tasks.store.database import open_state
from agentvault.tasks.store.verdicts import record_verdict, reviewed_ids
from agentvault.workspace.workspace import open_library, open_workspace


class Review(Struct, frozen=True, kw_only=True):
    candidates: list[Candidate]
    total: int  # Still waiting.
    accepted: list[str]  # The refs of the new notes.
    dismissed: list[str]
    notices: list[str]


class _Verdicts:
    """It carries out the user's verdicts, and remembers them for the result."""

    def __init__(self, ctx: Context, places: dict[str, Place]) -> None:
        self._ctx = ctx
        self._places = places  # By candidate, the project in which it last came up.
        self.accepted: list[str] = []
        self.dismissed: list[str] = []

    def accept(self, candidate: Candidate) -> None:
        if candidate.kind == "rule":
            # A rule is one line, so whatever the user added joins it.
            text = " ".join(f"{candidate.title} {candidate.body}".split())
            with open_library(self._ctx) as library:
                self.accepted.append(accept_rule(library, candidate.id, text).path)
            return
        place = self._places[candidate.id] if candidate.project else Place()
        sources = [each.ref for each in candidate.evidence]
        if candidate.ref:
            sources.append(candidate.ref)
        note = capture_about(self._ctx, place, candidate.type, candidate.title, candidate.body, sources)
        self._record(candidate, "accepted")
        self.accepted.append(note.ref)

    def dismiss(self, candidate: Candidate) -> None:
        if candidate.kind == "rule":
            with open_library(self._ctx) as library:
                veto_rule(library, candidate.id)
        else:
            self._record(candidate, "dismissed")
        self.dismissed.append(candidate.id)

    def _record(self, candidate: Candidate, verdict: str) -> None:
        with open_state(self._ctx.data) as state:
            record_verdict(state, candidate.id, verdict)


def _ask_about_each(ctx: Context, candidates: list[Candidate], total: int, verdicts: _Verdicts) -> bool:
    """Returns whether there was a terminal to ask on."""
    for number, candidate in enumerate(candidates, 1):
        choice = dialogue.ask(ctx, candidate, number, total)
        if choice is None:
            return number > 1
        if choice == "quit":
            break
        try:
            if choice == "dismiss":
                verdicts.dismiss(candidate)
            elif choice == "accept":
                verdicts.accept(candidate)
            elif choice == "edit" and (edited := dialogue.edit(ctx, candidate)):
                verdicts.accept(edited)
        except VaultError as error:
            ctx.reporter.warn(str(error))
    return True


@operation(
    command="review",
    on_history=True,
    writes=True,
    local=True,
    examples=(
        "review",
        "review --kind repeat --project .",
        'review --accept 3f2a9c1b0d --title "Use uv, never pip"',
    ),
)
def review(
    ctx: Context,
    *,
    project: Project = None,
    kind: Annotated[Kind | None, Doc("Only candidates of this kind")] = None,
    accept: Annotated[Sequence[str], Doc("Make this candidate a note", metavar="ID")] = (),
    dismiss: Annotated[Sequence[str], Doc("Never offer this candidate again", metavar="ID")] = (),
    title: Annotated[str | None, Doc("With --accept: your own title")] = None,
    body: Body = None,
    limit: Annotated[int, limit_of(10_000)] = 20,
) -> Review:
    """Go through what you keep repeating, and the rules, decisions and errors in history, and keep some.

    On a terminal it asks about each. Otherwise it lists them.
    """
    if (title or body) and len(accept) != 1:
        raise InvalidInput("A title or a body goes with one --accept.")
    if set(accept) & set(dismiss):
        raise InvalidInput("A candidate is either accepted or dismissed. Name it once.")
    with open_state(ctx.data) as state:
        settled = reviewed_ids(state)
    with open_workspace(ctx) as workspace:
        catalogue = workspace.sessions()
        library = workspace.notes_for_reading()
        documents = set(catalogue.select(make_filter(workspace.history, project)))
        groups = waiting_groups(catalogue, library, documents, settled)
        own = {each.id: each for each in groups if kind in (None, each.kind)}
        offers = teammates_rules(Knowledge(library, catalogue), project, settled)
        offered = {each.id: (each, place) for each, place in offers if kind in (None, each.kind)}
        waiting = [*offered, *own]
        is_accepted = {whole_id(waiting, id): id in accept for id in (*accept, *dismiss)}
        candidates, places = [], {}
        for id in [id for id in waiting if id in is_accepted] if is_accepted else waiting[:limit]:
            if id in offered:
                candidate, places[id] = offered[id]
            else:
                candidate = describe(catalogue, own[id])
                places[id] = current_place(catalogue, own[id].findings[0].document)
            candidates.append(candidate)
    verdicts = _Verdicts(ctx, places)
    listed = []
    if is_accepted:
        for candidate in candidates:
            if is_accepted[candidate.id]:
                new_body = candidate.body if body is None else body
                verdicts.accept(replace(candidate, title=title or candidate.title, body=new_body))
            else:
                verdicts.dismiss(candidate)
    elif not _ask_about_each(ctx, candidates, len(waiting), verdicts):
        listed = candidates
    return Review(
        candidates=listed,
        total=len(waiting) - len(verdicts.accepted) - len(verdicts.dismissed),
        accepted=verdicts.accepted,
        dismissed=verdicts.dismissed,
        notices=workspace.freshness.notices,
    )
