from dataclasses import replace
from pathlib import Path

from agentvault.adapters import locations
from agentvault.core.machine import Machine
from tests.adapters.conformance.cases.claude_code import rows
from tests.adapters.conformance.script import Case, write_json, write_lines

_MACHINE = "/sessions/calm-quiet-knuth"


def task_folder(home, chat):
    return locations.cowork(Machine(home))[0] / "account" / "org" / f"local_{chat.id[:8]}"


def write(home, chat):
    task = task_folder(home, chat)
    details = {"cliSessionId": chat.id, "title": "Totals", "cwd": _MACHINE, "userSelectedFolders": [chat.cwd]}
    write_json(task.with_suffix(".json"), details)
    mount = f"{_MACHINE}/mnt/{Path(chat.cwd).name}"
    steps = [replace(step, path=f"{mount}/{Path(step.path).name}") for step in chat.steps]
    inside = replace(chat, cwd=_MACHINE, steps=steps)
    return write_lines(task / ".claude" / "projects" / "-vm" / f"{chat.id}.jsonl", rows(inside))


CASES = [Case("cowork", write)]
