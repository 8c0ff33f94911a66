"""The built-in adapters, and those that other packages add through an entry point."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter
from agentvault.adapters.built_in import BuiltInAdapter, Client

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "agentvault.adapters"
CLIENTS = (
    Client("aider", "aider.adapter:AiderAdapter", locations.aider, in_project=(locations.AIDER_HISTORY,)),
    Client("amp", "amp:AmpAdapter", locations.amp),
    Client("antigravity", "antigravity.adapter:AntigravityAdapter", locations.antigravity),
    Client("chatgpt", "chatgpt:ChatGptAdapter", locations.nowhere),
    Client("claude-ai", "claude_ai:ClaudeAiAdapter", locations.nowhere),
    Client("claude-code", "claude_code:ClaudeCodeAdapter", locations.claude_code, has_log=True),
    Client("cline", "cline.adapter:ClineAdapter", locations.cline),
    Client("codex", "codex:CodexAdapter", locations.codex, has_log=True),
    Client("continue", "continue_dev.adapter:ContinueAdapter", locations.continue_dev),
    Client("copilot", "copilot.adapter:CopilotAdapter", locations.copilot),
    Client("cowork", "cowork:CoworkAdapter", locations.cowork),
    Client("crush", "crush:CrushAdapter", locations.crush, in_project=(".crush/crush.db",)),
    Client("cursor", "cursor:CursorAdapter", locations.cursor),
    Client("droid", "droid:DroidAdapter", locations.droid),
    Client("gemini", "gemini:GeminiAdapter", locations.gemini),
    Client("goose", "goose.adapter:GooseAdapter", locations.goose),
    Client("hermes", "hermes.adapter:HermesAdapter", locations.hermes),
    Client("kilo", "kilo.adapter:KiloAdapter", locations.kilo),
    Client("kimi", "kimi.adapter:KimiAdapter", locations.kimi),
    Client("kiro", "kiro.adapter:KiroAdapter", locations.kiro),
    Client("openclaw", "openclaw.adapter:OpenClawAdapter", locations.openclaw),
    Client("opencode", "opencode:OpenCodeAdapter", locations.opencode),
    Client("pi", "pi:PiAdapter", locations.pi),
    Client("qwen", "qwen.adapter:QwenAdapter", locations.qwen),
    Client("roo", "roo:RooAdapter", locations.roo),
    Client("vscode", "vscode.adapter:VsCodeAdapter", locations.vscode),
)


@cache
def _installed() -> "tuple[EntryPoint, ...]":
    from importlib.metadata import entry_points  # It is slow to import, and a cue reads no client.

    return tuple(entry_points(group=ENTRY_POINT_GROUP))


def load_adapters(warn: Callable[[str], None]) -> dict[str, Adapter]:
    """All adapters by name. An outside one that fails to load is left out, with a warning."""
    adapters: dict[str, Adapter] = {client.name: BuiltInAdapter(client) for client in CLIENTS}
    for entry in _installed():
        try:
            adapter = entry.load()()
            if not isinstance(adapter, Adapter):
                raise TypeError("it is not a subclass of BaseAdapter")
            if adapters.setdefault(adapter.name, adapter) is not adapter:
                raise ValueError(f"the name {adapter.name} is taken")
        except Exception as error:
            warn(f"The adapter {entry.value} was not loaded: {error}")
    return adapters
