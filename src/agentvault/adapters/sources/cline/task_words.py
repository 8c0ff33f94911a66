"""Finds the person's words in what a task sends as the user's message, which is mostly tool output.

The client puts them in a tag. A file or a command's output may have the same tags, so one counts only in the
places where the client writes it.
"""

import re

from agentvault.adapters.formats.values import as_dict, as_text, embedded_json

_TAG = r"<(task|feedback|answer|user_message)>"
_BARE = re.compile(rf"\s*{_TAG}")
_INTRODUCED = re.compile(
    r"\s*(?:\[The user has switched to ACT MODE[^\n]*\s+)?"
    r"(?:The user (?:has |also |did not )?(?:provided|denied|approved|submit)|You seem to be having trouble"
    rf"|New (?:instructions for task continuation|message to respond to))[^\n]*\n{_TAG}"
)
_AFTER_RESUMPTION = re.compile(
    rf"\nNew (?:instructions for task continuation|message to respond)[^\n]*\n{_TAG}"
)
_DURING_COMMAND = re.compile(
    r"\n(?:The user provided the following feedback:\n(?=<feedback>)|(?=<user_message>))" + _TAG + r"\n"
)
_COMMAND = re.compile(r'\s*<explicit_instructions type="([^"\n]+)">')
_COMMAND_NAMES = {"new_task": "newtask", "condense": "smol", "new_rule": "newrule", "report_bug": "reportbug"}
_MENTIONED = re.compile(r"\n\n<(?:\w+_content|workspace_diagnostics|terminal_output|git_\w+|command)[ >]")
_MENTIONS = [
    (re.compile(pattern), typed)
    for pattern, typed in (
        (r"'/?([^'\n]{1,500})' \(see below for (?:file|folder) content\)", r"@/\1"),
        (r"(?:Git commit )?'([^'\n]{1,2000})' \(see below for (?:site content|commit info)\)", r"@\1"),
        (r"Command '([^'\n]{1,200})' \(see below for command content\)", r"/\1"),
        (r"Workspace Problems \(see below for diagnostics\)", "@problems"),
        (r"Terminal Output \(see below for output\)", "@terminal"),
        (r"Working directory changes \(see below for details\)", "@git-changes"),
    )
]


def split_words(text: str, *, may_be_bare: bool) -> tuple[str, str]:
    """What the person typed, and the rest of the text. A tool's output never has it in a bare tag."""
    if text.startswith('{"status":'):
        line, _, rest = text.partition("\n")
        status = as_dict(embedded_json(line))
        if status.get("status") in ("denied", "approved", "guidance") and "feedback" in status:
            return as_text(status["feedback"]).strip(), line if status["status"] == "denied" else rest.strip()
    command = ""
    if expanded := _COMMAND.match(text):
        command = "/" + _COMMAND_NAMES.get(expanded[1], expanded[1])
        text = text.partition("</explicit_instructions>")[2]
    opening = _INTRODUCED.match(text) or (_BARE.match(text) if may_be_bare else None)
    if text.startswith("[TASK RESUMPTION]"):
        opening = _AFTER_RESUMPTION.search(text)
    elif text.startswith("Command is still running") and text.endswith(("</feedback>", "</user_message>")):
        opening = _DURING_COMMAND.search(text)
    if not opening:
        return "", text
    # Mentioned files follow the closing tag, and both they and the person's words may quote it.
    closing = re.compile(rf"</{opening[1]}>(?=\s*\Z|\n\n<\w+[ >])").search(text, opening.end())
    end = closing.start() if closing else text.find(f"</{opening[1]}>", opening.end())
    if end < 0:
        return "", text
    words = text[opening.end() : end].strip()
    if "(see below for " in words:
        for mention, typed in _MENTIONS:
            words = mention.sub(typed, words)
    before, after = text[: opening.start(1) - 1], text[end + len(opening[1]) + 3 :]
    is_outcome = before.startswith(("The user denied", "Command is still running"))
    rest = (before if is_outcome else "") + ("" if _MENTIONED.match(after) else after)
    return f"{command} {words}".strip(), rest.strip()
