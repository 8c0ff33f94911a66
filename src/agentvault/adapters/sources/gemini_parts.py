"""Google's `parts`, and the tools' output in them, as Gemini CLI and Qwen Code record them."""

import re

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text

_REFERENCED_FILES = "--- Content from referenced files ---"
_SHELL_TRAILER = re.compile(r"(?:\n(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*)+\Z")
_SHELL_OUTPUT = re.compile(r"^(?:Output|Stdout): (?:\(empty\))?", re.MULTILINE)
_EXIT_FAILURE = re.compile(r"\nExit Code: -?[1-9]")


def parts_text(content: object) -> str:
    """The text without the reasoning."""
    if isinstance(content, str):
        return content
    parts = as_dicts(content if isinstance(content, list) else [content])
    return "\n".join(
        text for part in parts if not part.get("thought") and (text := as_text(part.get("text")))
    )


def prompt_text(content: object) -> str:
    """The text without the files that were attached with `@`."""
    return parts_text(content).partition(_REFERENCED_FILES)[0]


def response_text(parts: object) -> tuple[str, bool]:
    """What a tool returned, and whether that was an error."""
    responses = [as_dict(as_dict(part.get("functionResponse")).get("response")) for part in as_dicts(parts)]
    texts = [parts_text(response.get("output") or response.get("error")) for response in responses]
    failed = any(response.get("error") for response in responses)
    return "\n".join(filter(None, [*texts, parts_text(parts)])), failed


def shell_output(text: str, failed: bool) -> tuple[str, bool]:
    """What the command printed, out of the shell tool's report, and whether it failed."""
    if trailer := _SHELL_TRAILER.search(text, max(len(text) - 1000, 0)):
        failed |= bool(_EXIT_FAILURE.search(trailer[0]))
        text = _SHELL_OUTPUT.split(text[: trailer.start()], maxsplit=1)[-1].removesuffix("\nError: (none)")
    return text, failed
