"""Which paths lie outside a shared project, so that the turns which touch them must stay here.

A path may be gone, or be another machine's. So one near the user's other work counts as another project's
unless it is known not to be. The system's and tools' folders belong to nobody.
"""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from agentvault.adapters.tools import absolute
from agentvault.core.context import Context
from agentvault.core.errors import VaultError
from agentvault.core.projects.identity import identity_of, place_of_session
from agentvault.core.projects.paths import folder_key, holds_projects, is_within, keys_above
from agentvault.core.projects.places import Place, checkout_of
from agentvault.history.archive.frames import Header
from agentvault.history.extract.shell_paths import expand
from agentvault.history.ingest.exclusion_rules import is_rooted
from agentvault.notes.note import MAX_BYTES, Note, decode
from agentvault.notes.vaults import STATE_OR_PROJECT, named_vault
from agentvault.postgres.projects import TeamProject

_LONGEST_PATH = 4096
_LISTED_WORKTREE = re.compile(r" +[0-9a-f]{7,40} [\[(].*")  # What `git worktree list` prints after a path.
_HOME = re.compile(r"(?:[a-z]:)?(?:/var)?/(?:home|users)/[^/]+|/root(?=/|$)", re.I)
_SYSTEM = re.compile(r"/(?:private/)?(?:tmp|var|usr|opt|dev|etc|run|nix)(?:/|$)")
_SYSTEM_TOOLS = re.compile(r"/(?:opt/homebrew|usr/local/Homebrew|home/linuxbrew)(?:/|$)")
# Below a home folder: installed programs, downloaded libraries, and a session's own plan and long outputs.
_HOME_TOOLS = re.compile(
    r"/(?:bin|go$|go/(?:bin|pkg)|sdk|(?:mini|ana)(?:conda|forge)3|library/caches|appdata/local/(?:temp|programs)"
    r"|\.(?:asdf|bun|cache|cargo|deno|gem|gradle|m2|npm|nuget|nvm|pyenv|rbenv|rustup|sdkman|volta)"
    r"|\.local/(?:bin|lib|share/(?:mise|pipx|pnpm|uv))|\.(?:claude|codex|agents)/(?:plans|plugins|skills)"
    r"|\.claude/projects/[^/]+/[^/]+/tool-results)(?:/|$)",
    re.I,
)
# The properties of a secret or a private note, each perhaps behind a line number or a file's name.
KEPT_BACK = re.compile(
    r"(?:^|[\s:+→])(?:(?:sensitivity: *[\"']?(?:secret|2)|type: *[\"']?credential)\b"
    r"|project: [^\n]{1,200}\n[^\n]{0,300}?\brepository: )",
    re.I | re.M,
)


class Neighbourhood:
    """The folders of a shared project and of all others. It holds for one exchange."""

    def __init__(
        self, ctx: Context, project: TeamProject, places: Collection[Place], ours: list[Path]
    ) -> None:
        """`places` are those of all known projects, and `ours` the folders of our data and notes."""
        self.ctx = ctx
        self._project = project
        identity = identity_of(ctx)
        folders = {place: [place.root] for place in places}
        for known in identity.checkouts.values():
            for each in known.sightings:
                folders[Place(each.root, each.remote, known.id)] = [each.root, *known.worktrees]
        self.own: set[str] = set()
        self.others: set[str] = set()
        for place, roots in folders.items():
            keys = {folder_key(root) for root in roots if is_rooted(root)}
            if project.covers(identity, place):
                self.own |= keys
            else:
                self.others |= {key for key in keys if not holds_projects(key)}
        self.others.update(folder_key(str(folder)) for folder in ours)
        self._in_checkout: dict[str, bool | None] = {}

    def is_other_checkout(self, path: str) -> bool | None:
        """None if the path is in no checkout on this disk."""
        if path not in self._in_checkout:
            parent = os.path.dirname(path)
            if not os.path.isdir(path):
                answer = None if parent == path else self.is_other_checkout(parent)
            elif checkout := checkout_of(path, self.ctx.machine.home):
                place = place_of_session(self.ctx, str(checkout.folder))
                answer = not self._project.covers(identity_of(self.ctx), place)
            else:
                answer = None
            self._in_checkout[path] = answer
        return self._in_checkout[path]


class OtherPaths:
    """The paths that one session must not touch, as `history/ingest/excluded_turns.py` takes them."""

    def __init__(self, around: Neighbourhood, header: Header) -> None:
        self._around = around
        session = re.escape(header.info.parent or header.info.id)
        self._own_files = re.compile(rf"/\.claude/projects/[^/]+/{session}/subagents(?:/|$)", re.I)
        begun_in = (header.info.cwd, header.info.main_folder, header.place.root)
        self._roots = {folder_key(root) for root in begun_in if is_rooted(root)}
        self._own = around.own | self._roots
        self.machine = around.ctx.machine  # With the home folder that `~` stood for in the session.
        self._homes = {folder_key(str(self.machine.home))}
        found = _HOME.match(folder_key(header.info.cwd))
        if found and not is_within(header.info.cwd, str(self.machine.home)):
            self.machine = replace(self.machine, home=Path(found[0]))
            self._homes.add(found[0])
        self._above = {key for root in self._own | self._homes for key in keys_above(root)} | self._homes
        self._near = self._homes | set(filter(None, map(_area_of, self._roots)))
        self._above_others = {key for root in around.others for key in keys_above(root)}
        names = {*self._near, *around.others, "~/", STATE_OR_PROJECT}
        self._names = {name.lower() for name in names}
        self._covered: dict[str, bool] = {}

    def covers_any(self, written: set[str], cwd: str) -> bool:
        paths = (absolute(expand(each.replace("\\\\", "\\"), self.machine), cwd) for each in written)
        return any(map(self.covers_path, paths))

    def covers_path(self, path: str) -> bool:
        if path not in self._covered:
            is_path = is_rooted(path) and len(path) < _LONGEST_PATH and "\0" not in path
            self._covered[path] = is_path and self._covers(path)
        return self._covered[path]

    def _covers(self, path: str) -> bool:
        path = _LISTED_WORKTREE.sub("", path)
        key = folder_key(path)
        if os.path.isabs(path) and os.path.exists(path):
            key = folder_key(path := os.path.realpath(path))
            if _is_note_kept_back(path):
                return True
        nearest = next((each for each in (key, *keys_above(key)) if self._is_known(each)), "")
        if nearest in self._own:
            # A repository inside it is another project, but one that has taken over its folder says nothing.
            around = self._around
            return bool(around.is_other_checkout(path)) and not around.is_other_checkout(nearest)
        if self._is_tool(key) or self._own_files.search(key):
            return False
        if nearest and nearest not in self._above:
            return True
        if key in self._above:
            return False
        is_other = self._around.is_other_checkout(path) if os.path.isabs(path) else None
        if is_other is not None:
            return is_other
        return bool(nearest) or any(is_within(key, folder) for folder in self._near)

    def _is_known(self, key: str) -> bool:
        return key in self._own or key in self._around.others

    def _is_tool(self, key: str) -> bool:
        below_home = [key[len(home) :] for home in self._homes if is_within(key, home)]
        return bool(_SYSTEM_TOOLS.match(key)) or any(map(_HOME_TOOLS.match, below_home))

    def is_named_in(self, text: str) -> bool:
        lowered = text.lower().replace("\\\\", "/").replace("\\", "/")
        return any(map(lowered.__contains__, self._names))

    def has_excluded_below(self, folder: str) -> bool:
        key = folder_key(folder)
        return key in self._above_others or (key in self._above and key not in self._own)


def _area_of(root: str) -> str:
    """The folder in which a project's neighbours are likely to be, such as `/work` for `/work/acme/shop`."""
    if _HOME.match(root):
        return ""
    if _SYSTEM.match(root):
        parent = root.rpartition("/")[0]
        return "" if _SYSTEM.fullmatch(parent) else parent
    return min(keys_above(root), key=len, default="")


def _is_note_kept_back(path: str) -> bool:
    if not path.lower().endswith(".md") or not os.path.isfile(path):
        return False
    file = Path(path)
    try:  # With its folder, by which a step's companion is known.
        vault = named_vault(file.parent.parent)
        with file.open("rb") as opened:
            text = decode(opened.read(MAX_BYTES + 1), path)
        return Note.of(vault, f"{file.parent.name}/{file.name}", text).is_secret
    except (OSError, VaultError):
        return False
