"""Each page: the operations that it calls, and the template that shows their results."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.notes.frontmatter import strings
from agentvault.notes.vaults import current_plan_vault
from agentvault.operations import (
    browsing,
    filing,
    finding,
    reading,
    reviewing,
    supervision,
    todos,
    viewing,
    work_sessions,
)
from agentvault.operations.reading import NoteReading
from agentvault.web import drawing, markup
from agentvault.web.templating import address, fill, session_address

Given = Mapping[str, str]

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


def _number(given: Given, name: str, default: int) -> int:
    text = given.get(name, "")
    if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InvalidInput(f"`{name}` in the address is not a whole number.")
    return int(text) if text else default


def within(ctx: Context, project: str | None) -> Context:
    """As if the command had been run in that project."""
    if not project:
        return ctx
    for card in viewing.projects.call(ctx, {}):
        if card.name == project:
            return replace(ctx, cwd=Path(card.folder)) if card.folder else ctx
    raise NotFound(f"No project is called {project!r}.")


def _results(ctx: Context, given: Given) -> dict[str, Any]:
    typed, limit = given.get("q", ""), _number(given, "limit", _PAGE)
    filters = {name: given.get(name, "") for name in _FILTERS}
    values: dict[str, Any] = {
        "q": typed,
        "filters": filters,
        "limit": limit,
        "found": None,
        "sessions": None,
        "notes": [],
    }
    filters["project"] *= not ctx.vault
    with suppress(NotFound):  # The search says which projects there are.
        ctx = within(ctx, filters["project"])
    if typed.strip():
        query = viewing.completed.call(ctx, {"query": typed})
        found = finding.search.call(ctx, {"query": query, "limit": limit, **filters})
        return values | {"found": found, "query": query, "wanted": markup.wanted_in(query)}
    if filters["source"] != "notes" and not ctx.vault:
        values["sessions"] = browsing.sessions.call(ctx, {"limit": limit, **filters})
    if filters["source"] in ("", "notes"):
        most = 5 if values["sessions"] and values["sessions"].total else limit
        values["notes"] = viewing.latest_notes.call(
            ctx,
            {
                "limit": most,
                "project": filters["project"],
                "since": filters["since"],
                "all": bool(filters["source"]),
            },
        )
    return values


def results(ctx: Context, given: Given) -> bytes:
    return fill("results", **_results(ctx, given))


def search(ctx: Context, given: Given) -> bytes:
    cards, status = viewing.projects.call(ctx, {}), browsing.status.call(ctx, {})
    return fill("search", projects=cards, status=status, done=given.get("done"), **_results(ctx, given))


def projects(ctx: Context, _: Given) -> bytes:
    return fill("projects", projects=viewing.projects.call(ctx, {}))


def _turns(ctx: Context, given: Given, start: int, end: int) -> dict[str, Any]:
    stretch = viewing.conversation.call(ctx, {"session": given["ref"], "start": max(0, start), "end": end})
    query = given.get("q", "")[:1000]
    return {"stretch": stretch, "at": _number(given, "at", -1), "q": query, "wanted": markup.wanted_in(query)}


def session(ctx: Context, given: Given) -> bytes:
    head, start = viewing.session_head.call(ctx, {"session": given["ref"]}), _number(given, "at", 0) - _BEFORE
    values = _turns(ctx, given, start, start + _WINDOW)
    return fill("session", head=head, session=head.session, side="both", cwd=head.session.cwd or "", **values)


def turns(ctx: Context, given: Given) -> bytes:
    """More of a session, `before` or `after` a position."""
    side = "before" if "before" in given else "after"
    start = _number(given, side, 0) - _WINDOW * (side == "before")
    return fill("turns", side=side, cwd=given.get("cwd", ""), **_turns(ctx, given, start, start + _WINDOW))


def note(ctx: Context, given: Given) -> bytes:
    project = given.get("project", "")
    ctx = within(ctx, project)
    found = reading.read.call(ctx, {"ref": given.get("ref", "")})
    if not isinstance(found, NoteReading):
        raise NotFound("That is a session, not a note.")
    near = viewing.surroundings.call(ctx, {"note": found.ref})

    def link(ref: str | None) -> str | None:
        return ref and address("/note", ref=ref, project=project)

    def resolve(target: str) -> tuple[str | None, str]:
        ref = near.links.get(target)
        return link(ref), near.titles.get(ref or "", "")

    def cited(source: str) -> str | None:
        is_web = re.match(r"https?://\S+\Z", source)
        return source if is_web else session_address(source) if _SESSION_REF.fullmatch(source) else None

    revision, body = given.get("revision"), _OWN_COMMENT.sub("", found.body).lstrip()
    wanted = markup.wanted_in(given.get("q", "")[:1000])

    def rendered(text: str) -> object:
        return markup.markdown(text, wanted, resolve)

    fields = {name: strings(value) for name, value in found.metadata.items() if name not in _SHOWN_ELSEWHERE}
    return fill(
        "note",
        note=found,
        project=project,
        body=body.partition("\n")[2] if body.startswith("# ") else body,
        rendered=rendered,
        properties={name: values for name, values in fields.items() if any(values)},
        sources={source: cited(source) for source in found.sources},
        near=near,
        link=link,
        places=drawing.ring(found.ref, list(near.notes)),
        versions=filing.revisions.call(ctx, {"path": found.ref, "limit": 50}),
        revision=revision,
        change=viewing.revision_change.call(ctx, {"note": found.ref, "revision": revision})
        if revision
        else None,
    )


def _live(ctx: Context, name: str) -> dict[str, Any]:
    return {
        "name": name,
        "chart": drawing.chart(viewing.activity.call(ctx, {})),
        "plan": work_sessions.plan_status.call(ctx, {}) if current_plan_vault(ctx) else None,
        "board": todos.todo_board.call(ctx, {}),
        "workers": supervision.list_workers.call(ctx, {}).workers,
        "checkpoints": supervision.checkpoint_list.call(ctx, {}).checkpoints,
    }


def live(ctx: Context, given: Given) -> bytes:
    return fill("live", **_live(within(ctx, given["name"]), given["name"]))


def project(ctx: Context, given: Given) -> bytes:
    name = given["name"]
    ctx, listed, notes = within(ctx, name), None, []
    with suppress(NotFound):  # Only an agent or a note tells of it so far.
        notes = viewing.latest_notes.call(ctx, {"limit": 8, "project": "" if ctx.vault else name})
        listed = None if ctx.vault else browsing.sessions.call(ctx, {"project": name, "limit": 8})
    return fill("project", sessions=listed, notes=notes, **_live(ctx, name))


def review(ctx: Context, given: Given) -> bytes:
    limit = _number(given, "limit", _PAGE)
    return fill(
        "review",
        review=reviewing.review.call(ctx, {"limit": limit}),
        limit=limit,
        saved=given.get("saved"),
        done=given.get("done"),
    )
