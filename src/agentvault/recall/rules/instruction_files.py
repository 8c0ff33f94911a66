"""The files of instructions, such as `AGENTS.md`, that each client puts before its model at the start."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.projects.places import checkout_of
from agentvault.install.clients.base import setting_in
from agentvault.install.clients.registry import CLIENTS
from agentvault.knowledge.client_files.text import imports_in
from agentvault.notes.markdown.frontmatter import read_frontmatter, strings
from agentvault.recall.rules.stated import Statement, is_stated, statements_in

AGENTS, CLAUDE = "AGENTS.md", "CLAUDE.md"
_MOST_BYTES = 100_000  # Of all files together. A rule that is stated further on is told twice.
_CODEX_BYTES = 32 * 1024  # It cuts the project's files there.
_MOST_FILES = 50
_WITHOUT_CLAUDE_MD = ("Explore", "Plan")  # Subagents of Claude Code.


@dataclass(frozen=True)
class _Folders:
    own: Path  # Of the client's settings.
    home: Path
    project: list[Path]  # From the repository's root down to the working folder.
    all: list[Path]  # From the file system's root down to it.


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_MOST_BYTES).removeprefix(codecs.BOM_UTF8).decode(errors="replace")
    return ""


def _first(folder: Path, *names: str) -> str:
    return next(filter(None, (_text(folder / name) for name in names)), "")


def _with_imports(paths: Iterable[Path], home: Path) -> list[str]:
    """A line such as `@docs/style.md` brings in another file."""
    waiting = [path for path in paths if _text(path)]
    texts: dict[Path, str] = {}
    while waiting and len(texts) < _MOST_FILES:
        path = waiting.pop(0)
        if not (text := _text(path)) or path.resolve() in texts:
            continue
        texts[path.resolve()] = text
        for name in imports_in(text):
            waiting.append(home / name[2:] if name.startswith("~/") else path.parent / name)
    return list(texts.values())


def _claude_code(folders: _Folders) -> Iterator[str]:
    names = (CLAUDE, f".claude/{CLAUDE}", "CLAUDE.local.md")
    personal = folders.own / CLAUDE
    paths = [folder / name for folder in folders.all for name in names if folder / name != personal]
    if not any(map(_text, paths)):
        paths = [folder / AGENTS for folder in folders.project]
    yield from _with_imports([personal, *paths], folders.home)
    for folder in (folders.own, *(folder / ".claude" for folder in folders.project)):
        texts = map(_text, sorted(folder.glob("rules/**/*.md"))[:_MOST_FILES])
        # One with `paths` is read only once the agent opens such a file.
        yield from (text for text in texts if "paths" not in read_frontmatter(text).fields)


def _codex(folders: _Folders) -> Iterator[str]:
    names = ("AGENTS.override.md", AGENTS)
    yield _first(folders.own, *names)
    joined = "\n\n".join(_first(folder, *names) for folder in folders.project)
    yield joined.encode()[:_CODEX_BYTES].decode(errors="ignore")


def _opencode(folders: _Folders) -> Iterator[str]:
    """Only version 1 falls back on `CLAUDE.md`, and the hook cannot tell the versions apart."""
    return (_text(folder / AGENTS) for folder in (folders.own, *folders.project))


def _pi(folders: _Folders) -> Iterator[str]:
    return (_first(folder, "AGENTS.override.md", AGENTS, CLAUDE) for folder in (folders.own, *folders.all))


def _gemini(folders: _Folders) -> list[str]:
    settings = (folder / "settings.json" for folder in (folders.project[-1] / ".gemini", folders.own))
    chosen = (strings(setting_in(path, "context", "fileName")) for path in settings)
    names = next(filter(None, chosen), ["GEMINI.md"])
    paths = (folder / name for folder in (folders.own, *folders.project) for name in names)
    return _with_imports(paths, folders.home)


def _cursor(folders: _Folders) -> Iterator[str]:
    return (_text(folders.project[0] / name) for name in (AGENTS, CLAUDE))


def _copilot(folders: _Folders) -> Iterator[str]:
    yield _text(folders.own / "copilot-instructions.md")
    yield from _vscode(folders)


def _vscode(folders: _Folders) -> Iterator[str]:
    return (_text(folders.project[0] / name) for name in (AGENTS, CLAUDE, ".github/copilot-instructions.md"))


def _qwen(folders: _Folders) -> list[str]:
    paths = (folder / name for folder in (folders.own, *folders.project) for name in ("QWEN.md", AGENTS))
    return _with_imports(paths, folders.home)


def _cline(folders: _Folders) -> Iterator[str]:
    return (_text(folders.project[0] / name) for name in (AGENTS, ".clinerules"))


def _goose(folders: _Folders) -> Iterator[str]:
    names = (AGENTS, ".goosehints")
    return (_text(folder / name) for folder in (folders.own, *folders.project) for name in names)


def _any_client(folders: _Folders) -> list[str]:
    paths = (folder / name for folder in folders.project for name in (AGENTS, CLAUDE))
    return _with_imports(paths, folders.home)


_READERS: dict[str, Callable[[_Folders], Iterable[str]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "opencode": _opencode,
    "pi": _pi,
    "gemini": _gemini,
    "cursor": _cursor,
    "copilot": _copilot,
    "vscode": _vscode,
    "qwen": _qwen,
    "cline": _cline,
    "kilo": _opencode,
    "goose": _goose,
    "claude-desktop": lambda folders: (),
}


def project_root(ctx: Context) -> Path:
    checkout = checkout_of(str(ctx.cwd), ctx.machine.home)
    return checkout.folder if checkout else ctx.cwd.resolve()


def instruction_texts(ctx: Context, client: str = "") -> list[str]:
    """What a client reads, by default the caller's. If none is known, the project's two usual files count."""
    client = client or ctx.caller.client
    if client == "claude-code" and ctx.caller.subagent_type in _WITHOUT_CLAUDE_MD:
        return []
    cwd, root, home = ctx.cwd.resolve(), project_root(ctx), ctx.machine.home
    downwards = [*reversed(cwd.parents), cwd]
    project = [folder for folder in downwards if folder.is_relative_to(root)] or [cwd]
    own = CLIENTS[client].folder(ctx.machine) if client in CLIENTS else home
    texts = _READERS.get(client, _any_client)(_Folders(own, home, project, downwards))
    return [text for text in texts if text]


def statements_for(ctx: Context, client: str = "") -> list[Statement]:
    statements: list[Statement] = []
    room = _MOST_BYTES
    for text in instruction_texts(ctx, client):
        statements += statements_in(text[:room])
        room = max(0, room - len(text))
    return statements


def clients_that_read(ctx: Context, sentence: str) -> list[str]:
    return [client for client in CLIENTS if is_stated(sentence, statements_for(ctx, client))]
