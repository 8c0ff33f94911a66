"""The folders that a recorded shell command changes into, and the paths that it names."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from agentvault.adapters.tools import absolute
from agentvault.core.machine import Machine

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(?:env:)?([A-Za-z_]\w*)|%([A-Za-z_]\w*)%")
_TOKEN = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|\\ |[^\s;&|()<>`"'])+|[;&|()\n`]""")
_QUOTING = re.compile(r"""["']|\\(?= )""")
_SEPARATORS = frozenset(";&|()\n`")
_CHANGES_FOLDER = frozenset({"cd", "pushd", "chdir", "set-location"})
_KEYWORDS = frozenset({"then", "do", "else", "{", "builtin"})
_MOST_WILDCARDS = 2
_MOST_MATCHES = 500
_ROOTED = re.compile(
    r"""(?<![\w./~:-])(?:file://)?(?:~|\$HOME|\$\{HOME\}|\.\.|[A-Za-z]:)?[/\\][^\s"'`;,:|&()<>]+"""
)


def expand(text: str, machine: Machine, variables: dict[str, str] | None = None) -> str:
    """With `~` and variables filled in. A variable that is not set stays as it is written."""

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2] or match[3]
        if name in ("HOME", "USERPROFILE"):
            return str(machine.home)
        return (variables or {}).get(name) or machine.env.get(name) or match[0]

    if "$" in text or "%" in text:
        text = _VARIABLE.sub(value, text)
    return str(machine.home) + text[1:] if text == "~" or text.startswith(("~/", "~\\")) else text


def variable_in(text: str) -> str | None:
    found = _VARIABLE.search(text)
    return found[0] if found else None


def paths_in_text(text: str, cwd: str, machine: Machine) -> Iterator[str]:
    """Those in prose or code that start at the root, at the home folder or with `..`."""
    for path in _ROOTED.findall(text):
        yield absolute(expand(path.rstrip("."), machine), cwd)


def with_matches(path: str) -> list[str]:
    """The path, and what the shell's wildcards in it stand for now. A deep pattern could scan the disk."""
    slashed = path.replace("\\", "/")
    if "*" not in path or "\0" in path or sum("*" in part for part in slashed.split("/")) > _MOST_WILDCARDS:
        return [path]
    end = f"{slashed}/".index("/", path.rindex("*"))  # What follows need not exist any more.
    return [path, *(match + path[end:] for match in islice(glob.iglob(path[:end]), _MOST_MATCHES))]


@dataclass
class CommandPaths:
    ends_in: str  # The shell's folder afterwards.
    folders: list[str] = field(default_factory=list)  # Those that it changes into.
    words: list[str] = field(default_factory=list)  # Each argument, as if it were a path.
    only_moves: bool = True


def read_command(command: str, cwd: str, previous: str, machine: Machine) -> CommandPaths:
    """`previous` is where `cd -` and `popd` lead at first."""
    found = CommandPaths(cwd)
    variables: dict[str, str] = {}
    outer: list[str] = []  # Where each open subshell began.
    words: list[str] = []
    for token in [*_TOKEN.findall(command), ";"]:
        if token not in _SEPARATORS:
            word = expand(_QUOTING.sub("", token), machine, variables)
            if words or word not in _KEYWORDS:
                words.append(word)
            continue
        here = found.ends_in
        name = words[0].lower() if words else ""
        if name in _CHANGES_FOLDER or name == "popd":
            targets = [word for word in words[1:] if word != "/d" and (word == "-" or word[:1] != "-")]
            if name == "popd" or targets == ["-"]:
                found.ends_in = previous
            else:
                found.ends_in = absolute(targets[0], here) if targets else str(machine.home)
            previous = here
            found.folders.append(found.ends_in)
        elif words:
            found.only_moves = False
            for word in words:
                key, equals, value = word.partition("=")
                if equals:
                    word = variables[key] = expand(value, machine)
                if " " in word:  # A script for another shell or language.
                    found.words += paths_in_text(word, here, machine)
                if word and not word.startswith("-"):
                    found.words.append(absolute(word, here))
        words = []
        if token == "(":
            outer.append(found.ends_in)
        elif token == ")" and outer:
            found.ends_in = outer.pop()
    return found
