"""The first prompt of a session that takes over another."""

from agentvault.core.untrusted import HARMLESS_AT, as_workflow, printable, wrap
from agentvault.recall.handoff.build import Handoff
from agentvault.recall.handoff.layout import TEAMMATES_NOTE, labels_of, sections_of

_TASK = (
    "Take over the session that is described below. Check it against the files, say in a few lines where the "
    "work stands, and go on with what is left. `agentvault read {ref}` shows how it ended."
)


def first_prompt(handoff: Handoff, ref: str) -> str:
    """The archive stores it as `/vault:handoff REF`, so none of it passes for the person's words."""
    lines = [" | ".join(filter(None, labels_of(handoff)))]
    if handoff.author:
        lines.append(TEAMMATES_NOTE)
    for heading, items in sections_of(handoff):
        lines += [heading, *(f"- {item}" for item in items)]
    stored = "\n".join(printable(line).replace("\n", " ") for line in lines).replace("@", HARMLESS_AT)
    return f"{as_workflow('handoff', _TASK.format(ref=repr(handoff.ref)))}\n{wrap(stored)}\n{ref}"


def short_prompt(ref: str) -> str:
    """For a batch file on Windows, which would run parts of a longer argument as commands."""
    return f"Run agentvault handoff {ref} and take over that session."
