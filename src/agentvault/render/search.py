"""What `search` returns, which is matches or, without a query, a list of sessions."""

from agentvault.answers.listing import ListedSession, SessionList
from agentvault.answers.matches import Matches
from agentvault.answers.sizes import by_author, shown_title
from agentvault.core.machine_labels import on_machine
from agentvault.render import passages
from agentvault.render.style import Style, day


def result(matches: Matches, style: Style) -> list[str]:
    if isinstance(matches, SessionList):
        return _listing(matches, style)
    return passages.matches(matches, style)


def _listing(listing: SessionList, style: Style) -> list[str]:
    lines = []
    for session in listing.matches:
        assert isinstance(session, ListedSession)
        machine = on_machine(session.machine)
        labels = style.labels(
            by_author(session), _period(session), session.project, session.source, machine, session.branch
        )
        lines += [f"{style.ref(session.ref)} {labels}", f"  {style.bold(shown_title(session))}"]
        if session.excerpt:
            lines.append(f"  {style.line(session.excerpt)}")
    if left := listing.total_matches - len(listing.matches):
        limit, until = ("top_k", "until=") if style.for_agent else ("--limit", "--until ")
        way = f"repeat with {until}{listing.next_until}" if listing.next_until else "add a filter"
        lines.append(style.dim(f"{left:,} more: raise {limit}, or {way}"))
    return lines or ["No session passes the filters."]


def _period(session: ListedSession) -> str:
    """Such as `2026-03-15 09:10 to 11:45`."""
    first, last = _minute(session.started or session.date), _minute(session.date)
    if first == last:
        return last
    return f"{first} to {last.partition(' ')[2] if day(first) == day(last) else last}"


def _minute(time: str | None) -> str:
    return (time or "")[: len("2026-01-31T12:00")].replace("T", " ")
