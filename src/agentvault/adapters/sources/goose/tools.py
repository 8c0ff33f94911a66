"""Goose's tool requests and responses, whose shapes have changed with the versions."""

from typing import Any

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text
from agentvault.adapters.records import Call
from agentvault.adapters.tools import make_call_as

_RENAMED = {"before": "old_string", "after": "new_string", "diff": "new_string"}


def call_of(key: str, time: float | None, block: dict[str, Any], cwd: str) -> Call:
    request = as_dict(as_dict(block.get("toolCall")).get("value"))
    tool, arguments = as_text(request.get("name")), as_dict(request.get("arguments"))
    like = tool.removeprefix("developer__")
    if like == "text_editor":
        like = "read" if arguments.get("command") == "view" else "edit"
    if like == "edit":
        arguments = {_RENAMED.get(name, name): value for name, value in arguments.items()}
    return make_call_as(like, key, time, tool or "invalid", arguments, cwd)


def outcome_of(block: dict[str, Any]) -> tuple[str, bool]:
    """What the model was given, and whether it failed. Some tools repeat their output for the person."""
    result = as_dict(block.get("toolResult"))
    if result.get("status") == "error":
        error = result.get("error")
        return as_text(error) or as_text(as_dict(error).get("message")), True
    value = result.get("value")
    content = value.get("content") if isinstance(value, dict) else value
    texts = [
        as_text(each.get("text") or as_dict(each.get("resource")).get("text"))
        for each in as_dicts(content)
        if is_for("assistant", each)
    ]
    return "\n".join(filter(None, texts)), bool(as_dict(value).get("isError"))


def is_for(reader: str, block: dict[str, Any]) -> bool:
    audience = as_dict(block.get("annotations")).get("audience")
    return not isinstance(audience, list) or reader in audience
