"""How each client's command line opens a session, and starts one with a prompt."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    name: str
    reopen: tuple[str, ...] | None  # The arguments before a session's ID. None if it cannot open one.
    start: tuple[str, ...] | None  # The arguments before a first prompt. None if it would then exit.
    needs_folder: bool = False  # It finds a session only from the folder in which that began.
    files: str = "*"  # A pattern for those of the client's history files that its command line can open.


# By the name of the source. No arguments may approve tools, since the prompt holds stored text.
PROGRAMS = {
    "claude-code": Program("claude", ("--resume",), (), needs_folder=True),
    "codex": Program("codex", ("resume",), ()),
    "opencode": Program("opencode", ("--session",), ("--prompt",)),
    "cursor": Program("cursor-agent", ("--resume",), (), needs_folder=True, files="*/chats/*"),
    "pi": Program("pi", ("--session",), (), needs_folder=True),
    "gemini": Program("gemini", ("--resume",), ("--prompt-interactive",), needs_folder=True),
    "copilot": Program("copilot", ("--resume",), ("--interactive",)),
    "qwen": Program("qwen", ("--resume",), ("--prompt-interactive",), needs_folder=True),
    "cline": Program("cline", ("--id",), ("--tui", "--auto-approve", "false"), files="*.messages.json"),
    "kilo": Program("kilo", ("--session",), ("--prompt",), files="*.db"),
    "goose": Program("goose", ("session", "--resume", "--session-id"), ("run", "--interactive", "--text")),
    "continue": Program("cn", ("--fork",), ()),
    "droid": Program("droid", ("--resume",), (), needs_folder=True),
    "amp": Program("amp", ("threads", "continue"), None),
    "kiro": Program("kiro-cli", ("chat", "--resume-id"), None, needs_folder=True),
    "antigravity": Program("agy", ("--conversation",), None, files="*/antigravity-cli/*"),
    "kimi": Program("kimi", ("--session",), None, needs_folder=True),
    "hermes": Program("hermes", ("chat", "--resume"), None),
}
STARTABLE = tuple(name for name, program in PROGRAMS.items() if program.start is not None)
