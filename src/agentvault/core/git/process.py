"""Running git to read a repository that may be a stranger's: it writes nothing and starts no program."""

import codecs
import os
import re
import shlex
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast

from agentvault.core.errors import InvalidInput, VaultError
from agentvault.core.programs import find_program
from agentvault.core.untrusted import one_line

SECONDS = 20
MOST_BYTES = 16_000_000
_OPTIONS = ("--no-pager", "--no-optional-locks", "--literal-pathspecs")
# These override the user's and the repository's settings, where those would change what we parse.
_SETTINGS = (
    *("core.fsmonitor=", f"core.hooksPath={os.devnull}", "core.quotePath=true", "core.bigFileThreshold=512m"),
    *(f"color.{command}=false" for command in ("ui", "diff", "grep", "status")),
    *("submodule.recurse=false", "log.showSignature=false", "i18n.logOutputEncoding=UTF-8"),
    *("diff.noprefix=false", "diff.mnemonicPrefix=false", "diff.relative=false", "diff.algorithm=myers"),
    *("diff.suppressBlankEmpty=false", "diff.renameLimit=1000", "diff.indentHeuristic=true"),
    *("grep.fullName=false", "grep.lineNumber=false", "grep.column=false"),
    *("status.showUntrackedFiles=normal", "status.branch=false", "status.showStash=false"),
)
# The user's attributes can call any file binary. `status` and `blame` need them to compare line ends.
_WITHOUT_ATTRIBUTES = ("diff-tree", "grep")
# Of git's own variables only those that find its settings pass, as `safe.directory` is among those.
_PASSED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_VARIABLES = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
    "GIT_TRACE2": "0",
    "GIT_TRACE2_EVENT": "0",
    "GIT_TRACE2_PERF": "0",
}
_NOT_OWNED = re.compile(r"dubious ownership in repository at '(.+)'|unsafe repository \('(.+)' is owned")


class GitFailed(VaultError):
    """Git ran, and refused."""


class GitRefused(VaultError):
    """Git will not read the repository at all."""


def _failure(command: str, complaint: str) -> VaultError:
    if found := _NOT_OWNED.search(complaint):
        folder = found[1] or found[2]
        return GitRefused(
            f"Git refuses to read {folder}, as it belongs to another user. If you trust it, run "
            f"`git config --global --add safe.directory {shlex.quote(folder)}`."
        )
    if "unknown repository extension" in complaint:
        kind = "reftable format, which needs git 2.45" if "refstorage" in complaint else "a newer format"
        return GitRefused(f"This git is too old for the repository, which is in {kind}. Upgrade git.")
    return GitFailed(f"git {command} failed: {one_line(complaint, 300)}")


def _safe_directories(env: Mapping[str, str]) -> list[str]:
    """Those that variables grant, as containers and CI do. Their other settings are left out."""
    return [
        f"safe.directory={env.get(name.replace('_KEY_', '_VALUE_'), '')}"
        for name, key in sorted(env.items())
        if name.startswith("GIT_CONFIG_KEY_") and key.lower() == "safe.directory"
    ]


def unquoted(name: bytes) -> str:
    """A file name as git prints it: in C's quotes if it is unusual."""
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)


@dataclass(frozen=True)
class Git:
    env: Mapping[str, str]
    program: str
    root: Path
    settings: tuple[str, ...] = _SETTINGS
    seconds: float | None = None  # A shorter limit than `SECONDS`, for each command.

    @classmethod
    def within(cls, env: Mapping[str, str], folder: Path) -> "Git":
        program = find_program("git", env.get("PATH", os.defpath))
        if program is None:
            raise VaultError("This needs git, which is not on the PATH. Install it.")
        return cls(env, program, folder)

    @classmethod
    def at(cls, env: Mapping[str, str], folder: Path) -> "Git":
        """The repository that holds a folder."""
        git = cls.within(env, folder)
        try:
            root = os.fsdecode(git.run("rev-parse", "--show-toplevel").removesuffix(b"\n"))
        except GitFailed as error:
            if "not a git repository" not in str(error) and "work tree" not in str(error):
                raise
            raise InvalidInput(
                f"{folder} is not in a git repository. Run `why` in one, or try `sessions --file PATH`."
            ) from None
        return replace(git, root=Path(os.path.realpath(root)))

    def without_filters(self) -> "Git":
        """To compare a working file, git would pass it through the filter that its attributes name."""
        keys = map(os.fsdecode, self.run("config", "--list", "--name-only", "-z").split(b"\0"))
        filters = sorted({key.rpartition(".")[0] for key in keys if key.startswith("filter.")})
        if any("=" in name for name in filters):
            raise InvalidInput("A git filter has `=` in its name, so it cannot be turned off. Rename it.")
        off = [f"{name}.{key}" for name in filters for key in ("clean=", "process=", "required=false")]
        return replace(self, settings=(*self.settings, *off))

    def run(self, *arguments: str, given: Sequence[bytes] = (), most: float = MOST_BYTES) -> bytes:
        """The output, which is cut at `most` bytes. `given` are lines for standard input."""
        env = {k: v for k, v in self.env.items() if not k.startswith("GIT_") or k in _PASSED}
        chosen = [*self.settings, *_safe_directories(self.env)]
        if arguments[0] in _WITHOUT_ATTRIBUTES:
            chosen.append(f"core.attributesFile={os.devnull}")
        settings = [word for setting in chosen for word in ("-c", setting)]
        pipe = subprocess.PIPE
        seconds = self.seconds or SECONDS
        timed_out = threading.Event()
        with subprocess.Popen(
            [self.program, *_OPTIONS, *settings, *arguments],
            bufsize=0,
            cwd=self.root,
            env=env | _VARIABLES,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        ) as process:
            stdin, stdout, stderr = cast("list[IO[bytes]]", [process.stdin, process.stdout, process.stderr])

            def feed() -> None:
                try:
                    with stdin:
                        for line in given:
                            stdin.write(line + b"\n")
                except OSError:
                    pass  # It has ended, and its exit code tells why.

            def stop() -> None:
                timed_out.set()
                process.kill()

            timer, feeder = threading.Timer(seconds, stop), threading.Thread(target=feed)
            timer.start()
            feeder.start()
            output = bytearray()
            try:
                while len(output) < most and (chunk := stdout.read(1 << 16)):
                    output += chunk
                if len(output) >= most:
                    return bytes(output)
                complaint, code = stderr.read(), process.wait()
            finally:
                timer.cancel()
                process.kill()
                feeder.join()
        if timed_out.is_set():
            raise VaultError(f"git {arguments[0]} took over {seconds} seconds. Ask about fewer lines.")
        if code:
            raise _failure(arguments[0], complaint.decode(errors="replace"))
        return bytes(output)


def ask_git(
    folder: Path, env: Mapping[str, str], command: str, *arguments: str, seconds: float | None = None
) -> bytes | None:
    """For a caller that can do without: None if there is no git, or it refuses or takes too long."""
    with suppress(VaultError, OSError, ValueError):
        git = replace(Git.within(env, folder), seconds=seconds)
        if command == "status":
            git = git.without_filters()
        return git.run(command, *arguments, most=float("inf"))
    return None


def refusal(folder: Path, env: Mapping[str, str]) -> str | None:
    """Why git will not read a repository, for a caller to whom `ask_git` gave nothing."""
    try:
        Git.within(env, folder).run("rev-parse", "--git-dir")
    except GitRefused as error:
        return str(error)
    except (VaultError, OSError):
        pass
    return None
