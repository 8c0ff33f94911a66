"""The errors that reach users. Each message names the cause and the next step."""


class VaultError(Exception):
    """An operation could not be done."""


class InvalidInput(VaultError):
    """An argument, a setting or a file given by the user is not usable."""


class NotFound(VaultError):
    """A reference names nothing that is stored."""


class Conflict(VaultError):
    """What is stored is not what the caller took it to be. `details` has what is needed to merge."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


class AlreadyApplied(VaultError):
    """A request was sent again, and its write had been made the first time. Surfaces show it as a success."""

    def __init__(self, refs: list[str]) -> None:
        super().__init__(
            f"Saved, once, before the connection was interrupted: {', '.join(refs[:8])}. Do not repeat it."
        )
        self.refs = refs


class Busy(VaultError):
    """Another process held the write lock for longer than we wait."""


class Unreachable(VaultError):
    """A remote cannot be reached now. Nothing is lost, and a later attempt may succeed."""
