"""Asking the user on a terminal about one candidate."""

from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.recall.review.candidates import Candidate

_CHOICES = ("accept", "edit", "dismiss", "skip", "quit")


def ask(ctx: Context, candidate: Candidate, number: int, total: int) -> str | None:
    """One of the choices, or None if there is no terminal to ask on."""
    lines = [
        f"\n{number} of {total}: {candidate.kind} in {candidate.project or 'several projects'}",
        f"  {candidate.title}",
    ]
    lines += [f"  {line}" for line in candidate.body.splitlines() if line]
    if candidate.author:
        lines.append(f"  {candidate.ref} by {candidate.author}")
    for each in candidate.evidence:
        lines.append(f"  {each.ref} {each.source} {each.date[:10]}")
        if each.text != candidate.title and candidate.kind in ("rule", "repeat"):
            lines.append(f"    you said: {each.text}")
        elif each.before:
            lines.append(f"    after: {each.before}")
    return ctx.reporter.choose("\n".join(lines), _CHOICES)


def edit(ctx: Context, candidate: Candidate) -> Candidate | None:
    """The candidate as the user rewrote it in their editor, or None if they left it empty."""
    text = ctx.reporter.edit(f"{candidate.title}\n\n{candidate.body}")
    title, _, body = (text or "").strip().partition("\n")
    return replace(candidate, title=title, body=body.strip("\n")) if title else None
