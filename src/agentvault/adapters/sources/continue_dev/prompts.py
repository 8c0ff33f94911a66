"""What the person typed into Continue, without the files and templates that were sent with it."""

from agentvault.adapters.formats.json_document import Json
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text

_INIT = "Please analyze this repository and create a comprehensive AGENTS.md file"


def typed_prompt(sent: str, editor_state: object) -> str:
    """An editor keeps its input box as a document of paragraphs, and blocks for what was attached."""
    blocks = as_dicts(as_dict(editor_state).get("content"))
    if blocks:
        return "\n".join(map(_line, blocks)).strip()
    return "/init" if sent.startswith(_INIT) else sent.strip()


def _line(block: Json) -> str:
    if block.get("type") == "prompt-block":
        name = as_text(as_dict(as_dict(block.get("attrs")).get("item")).get("name"))
        return f"/{name.removeprefix('/')}" if name else ""
    if block.get("type") != "paragraph":
        return ""
    return "".join(map(_words, as_dicts(block.get("content"))))


def _words(node: Json) -> str:
    kind, label = node.get("type"), as_text(as_dict(node.get("attrs")).get("label"))
    if kind == "mention":
        return f"@{label.removeprefix('@')}"
    return "\n" if kind == "hardBreak" else as_text(node.get("text")) or label
