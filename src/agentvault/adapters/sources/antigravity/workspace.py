"""Infers a conversation's folder, which its transcript does not name."""

import re
from functools import lru_cache
from pathlib import Path

from agentvault.adapters.formats.values import as_dict, as_text, as_time, embedded_json, read_object
from agentvault.adapters.keys import digest

_OWN_FOLDER = re.compile(r"[\\/]\.gemini[\\/]antigravity")
_SAME_MOMENT_SECONDS = 30


def is_own(path: str) -> bool:
    """Without a workspace the agent works in the client's folder, and it always keeps its plans there."""
    return bool(_OWN_FOLDER.search(path))


def recorded_by_cli(conversation: Path, prompt: str, time: float | None) -> str:
    """The CLI's log of prompts names the workspace. A first prompt is logged before it has a conversation."""
    store = conversation.parent.parent
    try:
        by_id, by_prompt = _prompt_log(store / "history.jsonl", (store / "history.jsonl").stat().st_mtime_ns)
    except OSError:
        by_id, by_prompt = {}, {}
    latest = read_object(store / "cache" / "last_conversations.json")
    named = [folder for folder, name in latest.items() if name == conversation.name]
    if folder := by_id.get(conversation.name) or next(iter(named), ""):
        return folder
    typed = by_prompt.get(digest(prompt), ())
    near = {folder for moment, folder in typed if time and abs(moment - time) < _SAME_MOMENT_SECONDS}
    return near.pop() if len(near) == 1 else ""


@lru_cache(maxsize=2)
def _prompt_log(path: Path, _stamp: int) -> tuple[dict[str, str], dict[str, list[tuple[float, str]]]]:
    by_id: dict[str, str] = {}
    by_prompt: dict[str, list[tuple[float, str]]] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            row = as_dict(embedded_json(line))
            folder, time = as_text(row.get("workspace")), as_time(row.get("timestamp"))
            if name := as_text(row.get("conversationId")):
                by_id.setdefault(name, folder)
            elif folder and time:
                by_prompt.setdefault(digest(as_text(row.get("display")).strip()), []).append((time, folder))
    return by_id, by_prompt
