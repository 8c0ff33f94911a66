"""Tells the person's prompts from those that OpenCode's plugins send, or add to, without marking them."""

import re

from msgspec.structs import replace

from agentvault.adapters.injected import Blocks, between
from agentvault.adapters.records import Message, Record, SessionInfo
from agentvault.adapters.sources.opencode_commands import Commands

_ADDED = Blocks("system-reminder", "ultrawork-mode", "EXTREMELY_IMPORTANT")
_SENT_BY_PLUGIN = re.compile(
    r"\s*(?:\[(?:SYSTEM (?:DIRECTIVE|REMINDER)|(?:ALL )?BACKGROUND TASKS? [A-Z]+|RALPH LOOP)\b"
    r"|<pty_exited>|▣ DCP\b|Continue if you have next steps(?:\Z|, or stop and ask for clarification)"
    r"|Plan file: [^\n]+\nRead this file first and treat it as the source of truth)"  # Kilo's own.
)
_SIGNED_BY_PLUGIN = re.compile(r"<!-- [A-Z]{1,20}_INTERNAL_INITIATOR -->\Z")
_SIGNATURE_CHARS = 60
# A keyword in a prompt makes a plugin put instructions above it, and a rule between the two.
_MODE = re.compile(r"\[(?:search|analyze)-mode\]\n")
_RULE = "\n\n---\n\n"


def attributed_prompt(record: Record, commands: Commands, session: SessionInfo) -> Record:
    """A prompt with only what the person typed, or as the client's. Other records are left as they are."""
    if not isinstance(record, Message) or record.role != "user" or record.kind:
        return record
    typed = commands.typed(record.text, session.cwd) or _typed(record.text)
    if not typed:
        return replace(record, role="other_agent" if session.kind == "subagent" else "client")
    return replace(record, text=typed)


def _typed(text: str) -> str:
    if _SIGNED_BY_PLUGIN.search(text.rstrip()[-_SIGNATURE_CHARS:]):
        return ""
    if text.lstrip().startswith(("<command-instruction>", "<auto-slash-command>")):
        return between(text, "user-request").strip()
    rest = _ADDED.strip(text)
    if rest != text:
        rest = rest.strip().removeprefix("---\n").strip()
    while _MODE.match(rest) and _RULE in rest:
        rest = rest.partition(_RULE)[2]
    return "" if _SENT_BY_PLUGIN.match(rest) else rest
