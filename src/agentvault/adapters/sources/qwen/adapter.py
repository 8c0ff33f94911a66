"""Which of Qwen Code's files are history, and which reader suits each."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.sources.gemini import GeminiChat, document_rows
from agentvault.adapters.sources.qwen.chat import QwenChat
from agentvault.adapters.sources.qwen.rewinds import QwenRewinds
from agentvault.core.machine import Machine

_OTHER_FOLDERS = {"bin", "checkpoints", "memory", "tool-results", "workflows"}
_HISTORY_FOLDERS = {"chats", "subagents"}


class _EarlyChat(GeminiChat):
    """Early versions wrote Gemini CLI's document."""

    reply_types = ("qwen",)
    output_lacks_reasoning = False


def _is_chat(name: str) -> bool:
    if name.startswith("session-") and name.endswith(".json"):
        return True
    # Beside `ID.jsonl` lie other logs, which are named `ID.KIND.jsonl`.
    return name.endswith(".jsonl") and (name.count(".") == 1 or name.startswith("agent-"))


class QwenAdapter(Adapter):
    name = "qwen"
    description = "Qwen Code"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.qwen(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        for source in find_sources(root, _is_chat, _OTHER_FOLDERS):
            path = source.path
            if root in (path, path.parent) or not _HISTORY_FOLDERS.isdisjoint(path.parts[-3:]):
                yield source

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.suffix.lower() == ".json":
            return _EarlyChat.read_document(source, cursor, document_rows)
        return QwenChat.read(source, cursor, QwenRewinds())
