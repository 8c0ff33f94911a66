"""Each page: the operations that it calls, and the template that shows their results."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.history.refs import Numbers, position_of
from agentvault.notes.client_vault import is_client_ref
from agentvault.notes.markdown.frontmatter import strings
from agentvault.notes.vaults import current_plan_vault
from agentvault.operations.find.read import NoteReading, read
from agentvault.operations.find.search import search
from agentvault.operations.find.sessions import sessions
from agentvault.operations.find.status import status
from agentvault.operations.notes.revisions import revisions
from agentvault.operations.plans.plan_status import plan_status
from agentvault.operations.recall.review import review
from agentvault.operations.tasks.checkpoint_list import checkpoint_list
from agentvault.operations.tasks.list_workers import list_workers
from agentvault.operations.tasks.todo_board import todo_board
from agentvault.operations.viewer.activity import activity
from agentvault.operations.viewer.completed import completed
from agentvault.operations.viewer.conversation import conversation
from agentvault.operations.viewer.latest_notes import latest_notes
from agentvault.operations.viewer.projects import projects
from agentvault.operations.viewer.revision_change import revision_change
from agentvault.operations.viewer.session_head import session_head
from agentvault.operations.viewer.surroundings import surroundings
from agentvault.web import drawing, markup
from agentvault.web.templating import address, fill, passage_addresses, session_address

Parameters = Mapping[str, str]

_FILTERS = ("project", "source", "since")
_PAGE = 20
_BEFORE, _WINDOW = 30, 150  # Records of a session that are sent at once.
_SESSION_REF = re.compile(r"[0-9a-f]{10}(?:#\d+(?:\+\d+)?)?")
_OWN_COMMENT = re.compile(r"^<!-- AGENT-(?:START|END):.*\n?", re.M)
_SHOWN_ELSEWHERE = (
    "id",
    "title",
    "type",
    "tags",
    "sources",
    "repository",
    "template_version",
    "contract_version",
)


def _number(parameters: Parameters, name: str, default: int) -> int:
    text = parameters.get(name, "")
    if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InvalidInput(f"`{name}` in the address is not a whole number.")
    return int(text) if text else default


def within(ctx: Context, project: str | None) -> Context:
    """As if the command had been run in that project."""
    if not project:
        return ctx
    for card in projects.call(ctx, {}):
        if card.name == project:
            return replace(ctx, cwd=Path(card.folder)) if card.folder else ctx
    raise NotFound(f"No project is called {project!r}.")


def _results(ctx: Context, parameters: Parameters) -> dict[str, Any]:
    typed = parameters.get("q", "")
    limit = _number(parameters, "limit", _PAGE)
    filters = {name: parameters.get(name, "") for name in _FILTERS}
    values: dict[str, Any] = {
        "q": typed,
        "filters": filters,
        "limit": limit,
        "found": None,
        "sessions": None,
        "notes": [],
    }
    if ctx.vault:
        filters["project"] = ""
    with suppress(NotFound):  # The search says which projects there are.
        ctx = within(ctx, filters["project"])
    if typed.strip():
        query = completed.call(ctx, {"query": typed})
        found = search.call(ctx, {"query": query, "limit": limit, **filters})
        places = passage_addresses(found, filters["project"], query)
        return values | {
            "found": found,
            "query": query,
            "wanted": markup.terms_to_mark(query),
            "places": places,
        }
    if filters["source"] != "notes" and not ctx.vault:
        values["sessions"] = sessions.call(ctx, {"limit": limit, **filters})
    if filters["source"] in ("", "notes"):
        most = 5 if values["sessions"] and values["sessions"].total else limit
        values["notes"] = latest_notes.call(
            ctx,
            {
                "limit": most,
                "project": filters["project"],
                "since": filters["since"],
                "all": bool(filters["source"]),
            },
        )
    return values


def results_page(ctx: Context, parameters: Parameters) -> bytes:
    return fill("results", **_results(ctx, parameters))


def search_page(ctx: Context, parameters: Parameters) -> bytes:
    cards = projects.call(ctx, {})
    totals = status.call(ctx, {})
    return fill(
        "search", projects=cards, status=totals, done=parameters.get("done"), **_results(ctx, parameters)
    )


def projects_page(ctx: Context, _: Parameters) -> bytes:
    return fill("projects", projects=projects.call(ctx, {}))


def _linked_position(parameters: Parameters, numbers: Numbers) -> int:
    """The position of the turn that the address names, or -1."""
    position = position_of(numbers, _number(parameters, "at", -1))
    return -1 if position is None else position


def _turns(ctx: Context, parameters: Parameters, start: int, end: int) -> dict[str, Any]:
    stretch = conversation.call(ctx, {"session": parameters["ref"], "start": max(0, start), "end": end})
    query = parameters.get("q", "")[:1000]
    return {
        "stretch": stretch,
        "at": _linked_position(parameters, stretch.numbers),
        "q": query,
        "wanted": markup.terms_to_mark(query),
    }


def session_page(ctx: Context, parameters: Parameters) -> bytes:
    head = session_head.call(ctx, {"session": parameters["ref"]})
    start = max(0, _linked_position(parameters, head.numbers)) - _BEFORE
    values = _turns(ctx, parameters, start, start + _WINDOW)
    return fill("session", head=head, session=head.session, side="both", cwd=head.session.cwd or "", **values)


def turns_page(ctx: Context, parameters: Parameters) -> bytes:
    """More of a session, `before` or `after` a position."""
    side = "before" if "before" in parameters else "after"
    start = _number(parameters, side, 0)
    if side == "before":
        start -= _WINDOW
    return fill(
        "turns", side=side, cwd=parameters.get("cwd", ""), **_turns(ctx, parameters, start, start + _WINDOW)
    )


def _source_address(source: str) -> str | None:
    if re.match(r"https?://\S+\Z", source):
        return source
    return session_address(source) if _SESSION_REF.fullmatch(source) else None


def _section_line(ctx: Context, ref: str, section: str, body: str) -> int | None:
    """The line of `body` at which a section begins. A link to one that is gone opens the note at its top."""
    if not section:
        return None
    with suppress(NotFound):
        found = read.call(ctx, {"ref": f"{ref}#{section}"})
        if isinstance(found, NoteReading) and (start := body.find(_OWN_COMMENT.sub("", found.body))) >= 0:
            return body.count("\n", 0, start)
    return None


def note_page(ctx: Context, parameters: Parameters) -> bytes:
    project = parameters.get("project", "")
    ctx = within(ctx, project)
    found = read.call(ctx, {"ref": parameters.get("ref", "")})
    if not isinstance(found, NoteReading):
        raise NotFound("That is a session, not a note.")
    near = surroundings.call(ctx, {"note": found.ref})

    def link(ref: str | None) -> str | None:
        return address("/note", ref=ref, project=project) if ref else None

    def resolve(target: str) -> tuple[str | None, str]:
        ref = near.links.get(target)
        return link(ref), near.titles.get(ref or "", "")

    revision = parameters.get("revision")
    body = _OWN_COMMENT.sub("", found.body).lstrip()
    if body.startswith("# "):
        body = body.partition("\n")[2]
    wanted = markup.terms_to_mark(parameters.get("q", "")[:1000])

    def rendered(text: str, found_line: int | None = None) -> object:
        return markup.markdown(text, wanted, resolve, found_line)

    fields = {name: strings(value) for name, value in found.metadata.items() if name not in _SHOWN_ELSEWHERE}
    return fill(
        "note",
        note=found,
        project=project,
        body=body,
        section_line=_section_line(ctx, found.ref, parameters.get("section", ""), body),
        rendered=rendered,
        properties={name: values for name, values in fields.items() if any(values)},
        sources={source: _source_address(source) for source in found.sources},
        near=near,
        link=link,
        places=drawing.ring(found.ref, list(near.notes)),
        versions=None if is_client_ref(found.ref) else revisions.call(ctx, {"path": found.ref, "limit": 50}),
        revision=revision,
        change=revision_change.call(ctx, {"note": found.ref, "revision": revision}) if revision else None,
    )


def _live(ctx: Context, name: str) -> dict[str, Any]:
    return {
        "name": name,
        "chart": drawing.chart(activity.call(ctx, {})),
        "plan": plan_status.call(ctx, {}) if current_plan_vault(ctx) else None,
        "board": todo_board.call(ctx, {}),
        "workers": list_workers.call(ctx, {}).workers,
        "checkpoints": checkpoint_list.call(ctx, {}).checkpoints,
    }


def live_page(ctx: Context, parameters: Parameters) -> bytes:
    return fill("live", **_live(within(ctx, parameters["name"]), parameters["name"]))


def project_page(ctx: Context, parameters: Parameters) -> bytes:
    name = parameters["name"]
    ctx = within(ctx, name)
    listed = None
    notes = []
    with suppress(NotFound):  # The project may have no session or note yet.
        notes = latest_notes.call(ctx, {"limit": 8, "project": "" if ctx.vault else name})
        listed = None if ctx.vault else sessions.call(ctx, {"project": name, "limit": 8})
    return fill("project", sessions=listed, notes=notes, **_live(ctx, name))


def review_page(ctx: Context, parameters: Parameters) -> bytes:
    limit = _number(parameters, "limit", _PAGE)
    return fill(
        "review",
        review=review.call(ctx, {"limit": limit}),
        limit=limit,
        saved=parameters.get("saved"),
        done=parameters.get("done"),
    )
