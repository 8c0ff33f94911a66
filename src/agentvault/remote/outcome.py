"""What one exchange did. Each part of the exchange adds to it."""

from msgspec import Struct


class Outcome(Struct, kw_only=True):
    sent: int = 0  # Sessions, notes and other items, each counted once.
    received: int = 0
    forgotten: int = 0  # Sessions that lost turns here because another machine forgot them.
    backlog: int = 0  # Items that still wait to go or to be taken in.
    faults: list[str] = []  # Each names a cause and the next step, and holds no secret.
    conflicts: list[str] = []  # Notes of which both versions were kept.
