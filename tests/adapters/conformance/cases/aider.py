import time
from pathlib import Path

from tests.adapters.conformance.script import Case, write_text

_TOKENS = "> Tokens: 2.5k sent, 16 received.  \n"


def _local(step):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(step.seconds))


def _text_of(step):
    if step.kind == "prompt":
        return f"\n#### {step.text}  \n"
    if step.kind == "reply":
        return f"\n{step.text}\n\n{_TOKENS}"
    if step.kind == "command":
        return f"> {step.text}  \n> Run shell command? (Y)es/(N)o [Yes]: y  \n> Running {step.text}  \n"
    name = Path(step.path).name
    block = f"{name}\n```python\n<<<<<<< SEARCH\n{step.old}\n=======\n{step.new}\n>>>>>>> REPLACE\n```"
    return f"\n{block}\n\n{_TOKENS}> Applied edit to {name}  \n"


def write(home, chat):
    typed = (f"\n# {_local(step)}\n+{step.text}\n" for step in chat.steps if step.kind == "prompt")
    write_text(Path(chat.cwd, ".aider.input.history"), "".join(typed))
    heading = f"\n# aider chat started at {_local(chat.steps[0])}\n\n> Aider v0.86.2  \n"
    # Only the banner tells launches apart that begin in the same second with the same prompt.
    heading += f"> Git repo: .git with {len(Path(chat.cwd).name)} files  \n"
    return write_text(Path(chat.cwd, ".aider.chat.history.md"), heading + "".join(map(_text_of, chat.steps)))


CASES = [Case("aider", write, lacks={"failures": "It logs no command's output.", "mcp": "It has no MCP."})]
