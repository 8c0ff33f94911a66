"""How a session from another of the user's machines is labelled."""

from agentvault.core.untrusted import one_line

HERE = "here"  # In a filter, this machine.


def on_machine(name: str | None) -> str | None:
    return f"on {one_line(name, 40)}" if name else None
