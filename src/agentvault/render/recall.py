"""What is recalled unasked, as text."""

import itertools

from agentvault.history.sessions import plural
from agentvault.recall.briefing import Briefing
from agentvault.render.style import Style
from agentvault.render.tasks import row

_HEADINGS = {"work": "Where work stopped"}


def briefing(result: Briefing, style: Style) -> list[str]:
    lines = []
    for section, points in itertools.groupby(result.points, lambda point: point.section):
        lines.append(style.bold(_HEADINGS.get(section, f"{section.capitalize()}s")))
        for point in points:
            lines.append("- " + row(point.id, point.label, list(point.facts), style).lstrip())
            lines += [f"  {style.line(point.detail)}"] * bool(point.detail)
    if result.left_out:
        counts = ", ".join(plural(count, name) for name, count in result.left_out.items())
        lines.append(f"Left out: {counts}. vault_search_entities and vault_search find them.")
    stored = plural(result.sessions, "session") if result.sessions else "no sessions yet"
    advice = " Search with vault_search_lite; save corrections with vault_capture." * style.for_agent
    return [*lines, style.dim(f"The memory of {result.project} has {stored}.{advice}")]
