"""The two halves of `real-home`: rules are tuned on one, and figures come from the other."""

import hashlib


def is_held_out(session: str, parent: str | None) -> bool:
    """By the client's own IDs. A subagent or a fork goes with its parent."""
    return bool(hashlib.sha256((parent or session).encode()).digest()[0] & 1)
