"""The workflows, each written once in a file here, and the forms in which the clients take them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from agentvault.core.untrusted import as_workflow
from agentvault.install.entries import MARK

ARGUMENTS = "$ARGUMENTS"
_MEMORY = "memory"


def _frontmatter(fields: dict[str, str]) -> str:
    lines = (f"{key}: {json.dumps(value)}" for key, value in fields.items() if value)
    return "\n".join(["---", f"# {MARK}", *lines, "---", ""])


@dataclass(frozen=True)
class Workflow:
    name: str
    description: str
    usage: str
    body: str

    def prompt(self, request: str = ARGUMENTS) -> str:
        return f"{as_workflow(self.name, self.body)}\n\n{request}".rstrip()

    def as_command(self, request: str = ARGUMENTS) -> str:
        frontmatter = _frontmatter({"description": self.description, "argument-hint": self.usage})
        return frontmatter + self.prompt(request) + "\n"

    def as_toml(self) -> str:
        prompt = self.prompt("{{args}}")
        return f"# {MARK}\ndescription = {json.dumps(self.description)}\nprompt = '''\n{prompt}\n'''\n"

    def as_skill(self) -> str:
        fields = {"name": f"vault-{self.name}", "description": self.description}
        return _frontmatter(fields) + self.prompt("") + "\n"


def _read(name: str) -> Workflow:
    """A file has a line of description, one of usage, and the text. `{{name}}` takes in a shared part."""
    folder = files(__package__)
    description, usage, body = (folder / f"{name}.md").read_text("utf-8").split("\n", 2)
    for part in (folder / "parts").iterdir():
        body = body.replace("{{" + part.name.removesuffix(".md") + "}}", part.read_text("utf-8").strip())
    return Workflow(name, description, usage.removeprefix("Usage:").strip(), body.strip())


@cache
def workflows() -> dict[str, Workflow]:
    names: Sequence[str] = sorted(each.name for each in files(__package__).iterdir())
    found = [name.removesuffix(".md") for name in names if name.endswith(".md")]
    return {name: _read(name) for name in found if name != _MEMORY}


def memory_skill() -> str:
    skill = _read(_MEMORY)
    return _frontmatter({"name": f"vault-{_MEMORY}", "description": skill.description}) + skill.body + "\n"
