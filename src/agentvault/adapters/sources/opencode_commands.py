"""Recovers a slash command as it was typed. OpenCode stores only its template, filled in."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agentvault.adapters.formats.values import as_dict, as_text, embedded_json

# A shorter template could be a sentence that the person typed.
_SHORTEST_TEMPLATE = 40
_LARGEST_FILE = 1 << 20
_PLACEHOLDER = re.compile(r"(\$ARGUMENTS|\$\d{1,3}|!`[^`]+`)")  # The last stands for a command's output.
_FRONTMATTER = re.compile(r"\A---[ \t]*\n(?:.*?\n)??---[ \t]*\n", re.DOTALL)
_JSON_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_JSON_COMMENT = re.compile(rf"{_JSON_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_JSON_STRING}|,(?=\s*[}}\]])")

# The built-in templates change between versions: their openings, and what surrounds their arguments.
_BUILT_IN = (
    ("init", "Create or update `AGENTS.md` for this repository.", "(honor these):\n", "\n\n## How to"),
    ("init", "Please analyze this codebase and create an AGENTS.md file containing:", "improve it.", None),
    ("review", "You are a code reviewer. Your job is to review code changes", "\nInput: ", "\n\n---\n"),
    ("schedule", "Manage scheduled prompts for this session.\n", "\nRequest: ", "\n\nUse the schedule"),
)
_SKILL = re.compile(
    r"\n\nBase directory for this skill: ([^\n]+)\n"
    r"Relative paths in this skill \(e\.g\.[^\n]+ base directory\."
)


class _Template(Struct, frozen=True):
    name: str
    texts: list[str]  # Before, between and after the placeholders.
    placeholders: list[str]

    def arguments(self, prompt: str) -> str | None:
        """What was filled in, or None if the prompt does not come from this template."""
        first, *rest = self.texts
        # OpenCode trims the prompt, so the space beside an empty argument may be gone.
        first = first.strip()
        if not prompt.startswith(first):
            return None
        position = len(first)
        values: dict[str, str] = {}
        for number, (placeholder, text) in enumerate(zip(self.placeholders, rest, strict=True), 1):
            is_last = number == len(rest)
            text = text.strip() or text
            found = prompt.rfind(text, position) if is_last else prompt.find(text, position)
            if found < 0 and not text.isspace():
                return None
            end = len(prompt) if found < 0 else found
            if placeholder.startswith("$"):
                values.setdefault(placeholder, prompt[position:end].strip())
            position = end + len(text)
        after = prompt[position:]
        if not values:  # The arguments then follow as a paragraph.
            return after.strip() if not after or after.startswith("\n\n") else None
        if after:
            return None
        if "$ARGUMENTS" in values:
            return values["$ARGUMENTS"]
        return " ".join(values[name] for name in sorted(values, key=lambda name: int(name[1:])))


class Commands:
    """The commands in the user's settings and in a session's project, as they are defined today."""

    def __init__(self, settings: Sequence[Path], names: Sequence[str] = ("opencode",)) -> None:
        """`names` are those of the client's folder in a project and of its settings files."""
        self._settings = settings
        self._names = names
        self._by_folder: dict[str, list[_Template]] = {}

    def typed(self, prompt: str, cwd: str) -> str:
        """The command that expands to this prompt, or nothing."""
        if len(prompt) < _SHORTEST_TEMPLATE:
            return ""
        for template in self._templates(cwd):
            if (arguments := template.arguments(prompt)) is not None:
                return f"/{template.name} {arguments}".strip()
        for name, opening, before, after in _BUILT_IN:
            if prompt.lstrip().startswith(opening) and before in prompt:
                arguments = prompt.partition(before)[2]
                if after:
                    arguments = arguments.partition(after)[0]
                return f"/{name} {arguments.strip()}".strip()
        if skill := _SKILL.search(prompt):
            name = skill[1].replace("\\", "/").rpartition("/")[2]
            return f"/{name} {prompt[skill.end() :].strip()}".strip()
        return ""

    def _templates(self, cwd: str) -> list[_Template]:
        if cwd not in self._by_folder:
            above = [Path(cwd), *Path(cwd).parents] if Path(cwd).is_absolute() else []
            folders = [*(folder / f".{name}" for folder in above for name in self._names), *self._settings]
            defined = [each for folder in folders for each in _markdown_commands(folder)]
            defined += [each for folder in (*above, *folders) for each in _json_commands(folder, self._names)]
            templates = [_parse(name, text) for name, text in defined]
            templates.sort(key=_length, reverse=True)  # One template may begin with another.
            self._by_folder[cwd] = [each for each in templates if _length(each) >= _SHORTEST_TEMPLATE]
        return self._by_folder[cwd]


def _parse(name: str, text: str) -> _Template:
    pieces = _PLACEHOLDER.split(text.strip())
    return _Template(name, pieces[::2], pieces[1::2])


def _length(template: _Template) -> int:
    return sum(len(text.strip()) for text in template.texts)


def _read(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            return path.read_bytes().decode("utf-8-sig", "replace")
    return ""


def _markdown_commands(folder: Path) -> Iterator[tuple[str, str]]:
    for root in (folder / "command", folder / "commands"):
        with suppress(OSError, ValueError):
            for path in sorted(root.rglob("*.md")):
                name, text = path.relative_to(root).with_suffix("").as_posix(), _read(path)
                body = _FRONTMATTER.sub("", text.replace("\r\n", "\n"))
                yield name, body
                if "\r\n" in text:
                    yield name, body.replace("\n", "\r\n")


def _json_commands(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for file in (f"{name}.{ending}" for name in names for ending in ("json", "jsonc")):
        if text := _read(folder / file):
            settings = as_dict(embedded_json(_TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text))))
            commands = as_dict(settings.get("command")) | as_dict(settings.get("commands"))
            for name, command in commands.items():
                yield name, as_text(as_dict(command).get("template"))
