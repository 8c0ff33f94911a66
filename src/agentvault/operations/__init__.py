"""Every operation, declared once: a typed function that takes a context and returns data.

Each has a file that is named after its command, or after its tool if it has no command, and is listed in
its group's `FILES`. The command line, the MCP tools, the Python API and the reference pages are derived from
these declarations. A file is imported only when it is needed, since imports are most of a command's time.
"""

from functools import cache
from importlib import import_module
from typing import Any

from agentvault.operations import find, history, notes, plans, recall, remotes, setup, tasks
from agentvault.operations.registry import Operation

# By the headings of the command line's help.
GROUPS = {
    "Find": find,
    "Recall": recall,
    "Notes": notes,
    "Todos and agents": tasks,
    "Plans": plans,
    "History": history,
    "Remotes": remotes,
    "Set-up": setup,
}


@cache
def _load(heading: str, file: str) -> Operation[..., Any]:
    module = import_module(f"{GROUPS[heading].__name__}.{file}")
    [operation] = [each for each in vars(module).values() if isinstance(each, Operation)]
    return operation


def operations_under(heading: str) -> list[Operation[..., Any]]:
    return [_load(heading, file) for file in GROUPS[heading].FILES]


def all_operations() -> list[Operation[..., Any]]:
    return [operation for heading in GROUPS for operation in operations_under(heading)]


def operation_for(command: str) -> Operation[..., Any] | None:
    """The operation whose own command this is, such as `todo add`. It imports no other."""
    wanted = command.replace(" ", "_").replace("-", "_")
    for heading, group in GROUPS.items():
        for file in group.FILES:
            if file.removesuffix("_") == wanted:  # `import` is in `import_.py`.
                operation = _load(heading, file)
                return operation if operation.command == command else None
    return None
