"""Decides whether a tool call, or its output, reaches into an excluded folder.

Every call of every session passes through here, so a command is parsed in full only if it may leave its
working folder.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from agentvault.adapters.records import Call
from agentvault.adapters.tools import absolute
from agentvault.core.machine import Machine
from agentvault.core.regex import lazy_pattern
from agentvault.history.extract.shell_commands import program_of, split_commands
from agentvault.history.extract.shell_paths import CommandPaths, expand, read_command, with_matches

_STRING = r'"((?:[^"\\]|\\.)*)"'
# Long arguments are stored without their middle, so they are not always valid JSON.
_FOLDER_ARGUMENT = lazy_pattern(rf'"(?:workdir|cwd|dir_path|directory|working_?[dD]irectory)":{_STRING}')
_PATH_ARGUMENT = lazy_pattern(
    rf'"(?:\w*(?:[pP]ath|[fF]ile|[dD]ir|[dD]irector|[fF]older)\w*|glob)":\[?{_STRING}'
)
_PUNCTUATION = str.maketrans(dict.fromkeys("\"'`;,|&()<>=[]", " "))
_CHANGES_FOLDER = lazy_pattern(r"cd(?<!\wcd)\b|chdir|pushd|popd|-location")
_LEAVES_FOLDER = lazy_pattern(
    r"\.\.(?<![\w./]\.\.)(?![\w.])|~(?<!\w~)|\$(?:\{?\w+\}?[/\\]|\{?HOME|env:)|%\w+%"
)
_QUOTED = lazy_pattern(r"""'([^'\n]+)'|"([^"\n]+)\"""")
_LINE_NUMBER = lazy_pattern(r":.*|-\d+-.*")

# Given a folder, these print the paths of the files that they read, or read none.
_PRINTS_PATHS = frozenset({
    *("grep", "egrep", "rg", "ag", "ack", "find", "fd", "ls", "du", "df", "git", "wc", "stat", "test", "["),
    *("cd", "pushd", "echo", "printf", "mkdir", "cp", "mv", "ln", "realpath", "sed", "awk", "tr", "cut"),
})  # fmt: skip
_SEARCHES = frozenset({"grep", "egrep", "rg", "ag", "ack", "find", "fd", "tree"})
_HIDES_PATHS = lazy_pattern(r"-[a-zA-Z]*h[a-zA-Z]*|--no-?filename")


class Paths(Protocol):
    """The paths to keep out. `excluded_paths.py` has those of the settings, and says what each means."""

    def covers_path(self, path: str) -> bool: ...
    def covers_any(self, written: set[str], cwd: str) -> bool: ...
    def is_named_in(self, text: str) -> bool: ...
    def has_excluded_below(self, folder: str) -> bool: ...


class Reach(Struct, frozen=True):
    """How far a call goes."""

    is_excluded: bool
    # If it may go outside its working folder: the folders from which paths in its output may start.
    folders: Sequence[str] = ()
    moves: CommandPaths | None = None  # If it may change the shell's folder.


class CallChecker:
    def __init__(self, excluded: Paths, machine: Machine) -> None:
        self._excluded = excluded
        self._machine = machine

    def _resolve(self, written: str, cwd: str) -> str:
        return absolute(expand(written.replace("\\\\", "\\"), self._machine), cwd)

    def _path_words(self, text: str) -> set[str]:
        """The words of prose, code or output that may be paths."""
        if "/" not in text and "\\" not in text:
            return set()
        with_slashes = {word for word in text.split() if "/" in word or "\\" in word}
        words = " ".join(with_slashes).translate(_PUNCTUATION).split()
        # A search puts a colon after a path, and Windows puts one after the drive.
        return {_path_in(word) for word in words if "/" in word or "\\" in word}

    def _any_excluded(self, words: set[str], folders: Sequence[str]) -> bool:
        if not words:
            return False
        return any(self._excluded.covers_any(words, folder) for folder in folders)

    def mentions_excluded(self, text: str, folders: Sequence[str]) -> bool:
        """Whether a text has a path that leads from one of the folders into an excluded one."""
        if self._any_excluded(self._path_words(text), folders):
            return True
        return self.names_excluded(text, folders)

    def names_excluded(self, text: str, folders: Sequence[str]) -> bool:
        """Like `mentions_excluded`, but only for paths that have an excluded folder's name, which is fast."""
        if not self._excluded.is_named_in(text):
            return False
        words: set[str] = set()
        for line in filter(self._excluded.is_named_in, text.split("\n")):
            words |= self._path_words(line)
            words.update(_paths_with_spaces(line))
        return self._any_excluded(words, folders)

    def reach(self, call: Call, shell_folder: str, first_folder: str) -> Reach:
        """`first_folder` is where the session began."""
        given = _FOLDER_ARGUMENT.search(call.arguments)
        cwd = self._resolve(given[1], shell_folder) if given else shell_folder
        written = {*call.files, *_PATH_ARGUMENT.findall(call.arguments)}
        for edit in call.edits:
            written.add(edit.path)
        is_excluded = self._excluded.covers_path(cwd) or self._excluded.covers_any(written, cwd)
        if not is_excluded and ("/" in call.arguments or "\\" in call.arguments):
            arguments = call.arguments.replace("\\n", " ").replace('\\"', '"').replace("\\\\", "\\")
            is_excluded = self.mentions_excluded(arguments, [cwd])
        if call.command:
            reach = self._command_reach(call.command, cwd, first_folder)
            return Reach(is_excluded or reach.is_excluded, reach.folders, reach.moves)
        if call.files:
            return Reach(is_excluded)
        folders = [cwd, *(self._resolve(path, cwd) for path in written)]
        if any(self._excluded.has_excluded_below(each) or not _is_in(cwd, each) for each in folders):
            return Reach(is_excluded, folders)
        return Reach(is_excluded)

    def _command_reach(self, command: str, cwd: str, first_folder: str) -> Reach:
        rest = command.removeprefix(f"cd {cwd} && ")
        words = self._path_words(rest)
        if not self._may_leave(rest, words, cwd):
            return Reach(self._any_excluded(words, [cwd]))
        parsed = read_command(command, cwd, first_folder, self._machine)
        folders = list({cwd, *parsed.folders})
        paths = {*parsed.folders, *parsed.words}
        for pattern in [path for path in paths if "*" in path]:
            if self._may_match_excluded(pattern, cwd):
                paths.update(with_matches(pattern))
        above = {path for path in paths | {cwd} if self._excluded.has_excluded_below(path)}
        is_excluded = (
            any(map(self._excluded.covers_path, paths))
            or self._any_excluded(words, folders)
            or self.names_excluded(command, folders)
            or (bool(above) and self._reads_without_paths(command, folders, above))
        )
        return Reach(is_excluded, list({*folders, *above}), parsed)

    def _may_match_excluded(self, pattern: str, cwd: str) -> bool:
        start = os.path.dirname(pattern.partition("*")[0])
        return self._excluded.has_excluded_below(start) or (not _is_in(cwd, start) and os.path.isdir(start))

    def _may_leave(self, command: str, words: set[str], cwd: str) -> bool:
        if self._excluded.has_excluded_below(cwd) or self._excluded.is_named_in(command):
            return True
        if _LEAVES_FOLDER.search(command):
            return True
        if _CHANGES_FOLDER.search(command.lower()):
            return True
        for word in words:
            is_elsewhere = word[0] in "/\\" or word[1:2] == ":"
            if not is_elsewhere or _is_in(cwd, word):
                continue
            if "*" in word or self._excluded.has_excluded_below(word.rstrip("/\\")):
                return True
        return False

    def _reads_without_paths(self, line: str, folders: Sequence[str], above: set[str]) -> bool:
        """Whether a program reads a folder that holds an excluded one, and may not say what it read where.

        A program that is not known to print paths counts, unless it is only given its own working folder.
        """
        commands = split_commands(line)
        passes_paths_on = any("xargs" in command.words for command in commands)
        for command in commands:
            program, arguments = program_of(command)
            named = {self._resolve(word, folder) for word in arguments for folder in folders} & above
            if program in _SEARCHES:
                hides_paths = program == "tree" or passes_paths_on or _has_option_to_hide(program, arguments)
                searches_cwd = program in ("rg", "ag", "ack", "fd", "tree") and not command.piped
                if hides_paths and (named or (searches_cwd and above.intersection(folders))):
                    return True
            elif program not in _PRINTS_PATHS and named.difference(folders):
                return True
        return False


def _has_option_to_hide(program: str, arguments: list[str]) -> bool:
    if program == "rg":
        return any(re.fullmatch(r"-[a-zA-Z]*I[a-zA-Z]*|--no-filename", word) for word in arguments)
    if program in ("find", "fd"):
        return any(re.fullmatch(r"-[xX]|-printf|--?exec.*", word) for word in arguments)
    return any(map(_HIDES_PATHS.fullmatch, arguments))


def _is_in(folder: str, path: str) -> bool:
    return path == folder or (path.startswith(folder) and path[len(folder)] in "/\\")


def _path_in(word: str) -> str:
    if ":" in word[2:] and not word.startswith("file://"):
        word = word[: word.index(":", 2)]
    return word.rstrip(".") if word[-2:] != ".." else word


def _paths_with_spaces(line: str) -> Iterator[str]:
    """A quoted string may be a path, and so may the start of a line of a listing."""
    texts = [line[:2] + _LINE_NUMBER.sub("", line[2:])]
    texts += [single or double for single, double in _QUOTED.findall(line)]
    for text in texts:
        if "/" in text or "\\" in text:
            yield text.strip()
