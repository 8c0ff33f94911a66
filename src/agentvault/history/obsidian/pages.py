"""A copy of history for people to browse in Obsidian: a page for each session, and a digest for each day.

The pages are derived, like the index, except for what a person adds to them. Each carries a mark, and a
file without it is never touched.
"""

import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from agentvault.core.files import make_private_folder, remove_partial_files, write_atomically
from agentvault.core.obsidian import OUTPUT_FIELD, OUTPUT_FOLDER, OUTPUT_MARK, OUTPUT_VALUE
from agentvault.core.open_files import remove_file, rename_path
from agentvault.core.projects.identity import identity_of
from agentvault.core.redaction.redactor import Redactor
from agentvault.history.archive.forgotten import Forgotten
from agentvault.history.archive.frames import session_name
from agentvault.history.archive.writer import LOCK_SECONDS
from agentvault.history.catalogue.pages import PageRow, PageTable
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.ingest.bookmarks import pages_folder, record_pages_folder
from agentvault.history.obsidian.digest import digest_line, digest_sections
from agentvault.history.obsidian.remarks import Remarks, find_remarks
from agentvault.history.obsidian.written_lines import WrittenLines
from agentvault.history.store import History
from agentvault.history.summary import Session, describe
from agentvault.history.transcript import transcript
from agentvault.notes.file_names import slug
from agentvault.notes.markdown.frontmatter import read_frontmatter
from agentvault.notes.yaml.edit import render_frontmatter
from agentvault.search.folder import LOCK_WAIT

_MARK = re.compile(rf"\A---\r?\n(?:.*\n)*?{OUTPUT_FIELD}: {OUTPUT_VALUE}\r?\n".encode())
_NOTICE = "> [!note] Written by Agent Vault, which keeps this page up to date. What you add to it stays."
_UNDATED = "undated"
_NO_PROJECT = "No project"
_DIGEST = re.compile(rf"(\d{{4}}-\d\d-\d\d|{_UNDATED})(-digest)?\.md")
# In the index's metadata:
_FOLDER = "obsidian"  # The folder that the `pages` table describes.
_DECISIONS = "obsidian decisions"  # The merges, splits and renames of projects that the pages show.
_SWEEP = "obsidian sweep"  # Set while every digest is due to be written again.


def _is_ours(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return not path.is_symlink() and bool(_MARK.match(file.read(4096)))
    return False


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def _subject(page: str) -> str:
    """Return the name of a page's session, or the day of a digest."""
    fields = read_frontmatter(page).fields
    if "session_id" in fields:
        return session_name(str(fields.get("source")), str(fields["session_id"]))
    return str(fields.get("date"))


def _remove_page(history: History, path: Path, written: WrittenLines) -> None:
    """Remove one of our pages. What a person added to it stays there, as a note of their own."""
    remarks = find_remarks(_read(path), written, (), forgetting=True)
    fields = remarks.with_fields({})
    text = "\n".join(remarks.with_lines(())).strip("\n")
    if not (fields or text):
        remove_file(path)
        return
    frontmatter = render_frontmatter(fields) if fields else ""
    write_atomically(path, f"{frontmatter}{text}\n".encode(errors="surrogateescape"))
    history.ctx.reporter.warn(f"The history in {path} was removed. What you had added to it is still there.")


def _remove_strays(history: History, folder: Path, *, is_in_use: bool) -> None:
    """Anywhere in the vault, remove the pages that we no longer update and that may show forgotten turns."""
    forgotten = {tombstone.session for tombstone in Forgotten(history.folder)}
    current = {folder / path for path in PageTable(history.index).paths()}
    for path in folder.parent.rglob("*.md"):
        if not _is_ours(path):
            continue
        if is_in_use and (path in current or _is_digest(folder, path)):
            continue
        page = _read(path)
        if "session_id" not in read_frontmatter(page).fields or _subject(page) in forgotten:
            _remove_page(history, path, WrittenLines(folder, _subject(page)))


def redact_abandoned_pages(history: History) -> None:
    """Apply today's rules to the pages in a vault that we no longer write to, since no update will."""
    folder = pages_folder(history.ctx.data)
    if history.config.obsidian.vault or not folder:
        return
    redactor = Redactor(history.config.redaction.patterns)
    for path in filter(_is_ours, folder.rglob("*.md")):
        page = _read(path)
        start = read_frontmatter(page).body_start
        redacted = page[:start] + redactor.redact(page[start:])
        if redacted != page:
            write_atomically(path, redacted.encode(errors="surrogateescape"))


def _is_digest(folder: Path, path: Path) -> bool:
    return path.parent == folder and bool(_DIGEST.fullmatch(path.name))


def _frontmatter(session: Session, day: str) -> dict[str, object]:
    fields = {
        "source": session.source,
        "project": session.project,
        "date": day,
        "session_id": session.session,
        "branch": session.branch,
        "tags": ["agent-history", slug(session.source)],
        "files_touched": len(session.files),
    }
    return {key: value for key, value in fields.items() if value}


def update_obsidian(history: History, budget: float | None = None, *, sweep: bool = False) -> None:
    """Write the pages of sessions that have changed, and remove those of sessions that are gone.

    A sweep, after something was forgotten, also looks for pages that were moved, copied or left behind.
    """
    if not history.config.obsidian.vault:
        earlier = pages_folder(history.ctx.data) if sweep else None
        if earlier:
            _remove_strays(history, earlier, is_in_use=False)
        return
    vault = history.ctx.data / history.ctx.machine.expand(history.config.obsidian.vault)
    if not vault.is_dir():
        history.ctx.reporter.warn(
            f"The Obsidian vault {vault} is missing, so its copy of history is out of date."
        )
        return
    folder = vault / OUTPUT_FOLDER
    mirror = _Mirror(history, folder, forgetting=sweep)
    index = history.index
    if sweep:
        with index.transaction():
            index.set_meta(_SWEEP, True)
    wait = LOCK_WAIT if budget is None else 0
    seconds = LOCK_SECONDS if budget is None else budget
    with history.ctx.reporter.progress("Writing to Obsidian", mirror.count_changed()) as advance:
        while mirror.has_work():
            with index.transaction(wait):
                mirror.update(time.monotonic() + seconds, advance)
            if budget is not None:
                return
    if sweep:
        _remove_strays(history, folder, is_in_use=True)


class _Mirror:
    """Keeps the pages in one folder in step with the sessions."""

    def __init__(self, history: History, folder: Path, *, forgetting: bool) -> None:
        self._history = history
        self._index = history.index
        self._folder = folder
        self._forgetting = forgetting
        self._catalogue = Catalogue(history)
        self._identity = identity_of(history.ctx)
        self._pages = PageTable(history.index)

    def _is_new_folder(self) -> bool:
        return self._index.meta(_FOLDER) != str(self._folder) or not (self._folder / OUTPUT_MARK).exists()

    def _has_new_decisions(self) -> bool:
        return (self._index.meta(_DECISIONS) or "") != self._identity.stamp

    def _follow_decisions(self) -> None:
        for place, project in self._pages.projects():
            name = self._catalogue.project_name(place) or _NO_PROJECT
            if name != project or self._identity.number_of(place) is not None:
                self._pages.mark_changed(place)
        self._index.set_meta(_DECISIONS, self._identity.stamp)

    def count_changed(self) -> int:
        return len(self._pages.changed_sessions())

    def has_work(self) -> bool:
        if self._is_new_folder() or self._index.meta(_SWEEP) or self._has_new_decisions():
            return True
        return bool(self._pages.without_session() or self._pages.changed_sessions())

    def update(self, end: float, advance: Callable[[int], None]) -> None:
        """Write pages until the time `end`, and then the digests of their days."""
        if self._is_new_folder():
            self._set_up_folder()
        if self._has_new_decisions():
            self._follow_decisions()
        days = set()
        for page in self._pages.without_session():
            self._remove(page.name, page.path)
            days.add(page.day)
        for changed in self._pages.changed_sessions():
            days.update(self._write_session(changed.document, changed.stamp))
            advance(1)
            if time.monotonic() > end:
                break
        for day in days:
            self._write_digest(day)
        if self._index.meta(_SWEEP) and not self._pages.changed_sessions():
            self._sweep()

    def _sweep(self) -> None:
        """Write every digest again: one may list a session that the catalogue no longer knows."""
        names = (path.name for path in self._folder.glob("*.md") if _is_digest(self._folder, path))
        for day in {name.removesuffix(".md").removesuffix("-digest") for name in names}:
            self._write_digest(day)
        remove_partial_files(self._folder, "**")
        self._index.set_meta(_SWEEP, None)

    def _set_up_folder(self) -> None:
        earlier = pages_folder(self._history.ctx.data)
        if earlier and earlier != self._folder:
            self._history.ctx.reporter.warn(
                f"{earlier} is no longer kept up, and `forget` will not reach it. Delete it."
            )
        self._index.set_meta(_SWEEP, True)
        make_private_folder(self._folder)
        write_atomically(self._folder / OUTPUT_MARK, b"")
        record_pages_folder(self._history.ctx.data, self._folder)
        self._pages.clear()
        self._index.set_meta(_FOLDER, str(self._folder))

    def _remove(self, subject: str, path: str) -> None:
        written = WrittenLines(self._folder, subject)
        if _is_ours(self._folder / path):
            _remove_page(self._history, self._folder / path, written)
        written.delete()
        self._release_path(path)

    def _release_path(self, path: str) -> None:
        with suppress(OSError):
            (self._folder / path).parent.rmdir()
        self._pages.remove(path)

    def _write(self, subject: str, path: str, fields: dict[str, object], blocks: Iterable[str]) -> None:
        file = self._folder / path
        written = WrittenLines(self._folder, subject)
        lines = "".join(f"\n{block}\n" for block in chain([_NOTICE], blocks)).split("\n")
        old = _read(file) if file.is_file() else None
        remarks = find_remarks(old, written, lines, forgetting=self._forgetting) if old else Remarks()
        frontmatter = render_frontmatter(remarks.with_fields({OUTPUT_FIELD: OUTPUT_VALUE} | fields))
        page = frontmatter + "\n".join(remarks.with_lines(lines))
        written.add(lines)
        if page != old:  # Sync programs notice every write.
            make_private_folder(file.parent)
            write_atomically(file, page.encode(errors="surrogateescape"))

    def _page_path(self, name: str, stem: str, ref: str, earlier: str | None) -> str:
        """The session's own page if it has one, or else a free name.

        IDs that start with a time share their first characters, and another tool may have written here.
        """
        usual = (f"{stem}.md", f"{stem}-{ref}.md")
        for path in usual:
            if self._is_page_of(name, path, earlier):
                return path
        numbered = (f"{stem}-{ref}-{number}.md" for number in count(2))
        paths = chain(usual, numbered)
        return next(path for path in paths if self._is_page_of(name, path, earlier) or self._is_free(path))

    def _is_free(self, path: str) -> bool:
        return not (self._folder / path).exists() and not self._pages.has_path(path)

    def _is_page_of(self, name: str, path: str, earlier: str | None) -> bool:
        file = self._folder / path
        return _is_ours(file) and (path == earlier or _subject(_read(file)) == name)

    def _write_session(self, document: int, stamp: str) -> set[str]:
        """Write a session's page, and return the days whose digests must be written again."""
        session = describe(self._catalogue, document)
        header = self._history.header(document)
        earlier = self._pages.get(header.name)
        if earlier:
            self._pages.remove(earlier.path)
        day = session.started[:10] if session.started else _UNDATED
        project = self._identity.name_of(header.place)
        stem = f"{slug(project or session.source)}/{day}-{slug(session.session[:8])}"
        path = self._page_path(header.name, stem, session.ref, earlier.path if earlier else None)
        if earlier and earlier.path != path:
            self._move(earlier.path, path)
        blocks = transcript(self._catalogue, document, session)
        self._write(header.name, path, _frontmatter(session, day), blocks)
        self._pages.add(
            PageRow(
                name=header.name,
                stamp=stamp,
                path=path,
                day=day,
                project=session.project or _NO_PROJECT,
                started=session.started or "",
                line=digest_line(session, path),
            )
        )
        days = self._pages.days_of_family(document) | {day}
        return days | {earlier.day} if earlier else days

    def _move(self, old_path: str, path: str) -> None:
        if _is_ours(self._folder / old_path) and not (self._folder / path).exists():
            make_private_folder((self._folder / path).parent)
            rename_path(self._folder / old_path, self._folder / path)
        self._release_path(old_path)

    def _write_digest(self, day: str) -> None:
        name = f"{day}.md"
        if (self._folder / name).exists() and not _is_ours(self._folder / name):
            name = f"{day}-digest.md"
        if (self._folder / name).exists() and not _is_ours(self._folder / name):
            return
        sections = digest_sections(self._pages.in_digest(day))
        if sections:
            self._write(day, name, {"date": day, "type": "daily-digest"}, [f"# {day}", *sections])
        else:
            self._remove(day, name)
