"""Writing an export, as JSON or as Markdown."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from agentvault.backup import contents
from agentvault.backup.destination import format_of
from agentvault.backup.document import (
    MARKDOWN_OPENING,
    ExportWriter,
    File,
    FileHeader,
    Origin,
    Session,
    chunks_of,
)
from agentvault.backup.settings import settings_text
from agentvault.core.context import Context
from agentvault.core.files import PARTIAL_SUFFIX
from agentvault.core.locks import locked
from agentvault.history import recall_log
from agentvault.history.archive.forgotten import Forgotten
from agentvault.history.archive.frames import encode
from agentvault.history.catalogue.sessions import Catalogue, Filter
from agentvault.history.store import History
from agentvault.history.summary import describe
from agentvault.history.transcript import transcript
from agentvault.notes.vaults import personal_vault
from agentvault.notes.writer import finish_interrupted
from agentvault.tasks.store.backup import StateRow, identity, saved_rows
from agentvault.tasks.store.database import DamagedState, open_state


@dataclass
class Written:
    notes: int = 0
    is_whole: bool = False


def write_markdown(history: History, documents: Sequence[int], output: BinaryIO) -> None:
    catalogue = Catalogue(history)
    output.write(MARKDOWN_OPENING)
    for document in documents:
        blocks = transcript(catalogue, document, describe(catalogue, document))
        output.writelines(f"{block}\n\n".encode() for block in blocks)


def _sessions(history: History, documents: Sequence[int]) -> Iterator[Session]:
    with history.ctx.reporter.progress("Exporting", len(documents)) as advance:
        for document in documents:
            header = replace(history.header(document), rules=history.redactor.rules)  # They apply on reading.
            yield Session(
                header, (record for _, record in history.records(document)), history.usage(header.name)
            )
            advance(1)


def _files(named: Iterator[tuple[str, Path]], destination: Path, written: Written) -> Iterator[File]:
    for name, path in named:
        if path == destination or path.name.endswith(PARTIAL_SUFFIX):
            continue
        with suppress(FileNotFoundError), path.open("rb") as file:  # It may just have been deleted.
            if format_of(path) == "json":
                continue  # Each backup would otherwise hold all earlier ones.
            yield File(FileHeader(name, max(0, path.stat().st_mtime)), chunks_of(file))
            if name.startswith(f"{contents.NOTES}/") and "/." not in name and name.lower().endswith(".md"):
                written.notes += 1


def _with_text_hidden(history: History, file: File) -> File:
    """The recall log quotes sessions, so it must not show what the patterns hide in those."""
    lines = recall_log.read_lines(history.ctx.data / file.header.path)
    return File(
        file.header, (encode(recall_log.redacted(each, history.redactor.text)) + b"\n" for each in lines)
    )


def _all_files(history: History, destination: Path, written: Written) -> Iterator[File]:
    ctx = history.ctx
    vault = personal_vault(ctx, history.config)
    log = recall_log.log_folder(ctx.data)  # This moves the first release's log to where it is carried from.
    for file in _files(contents.other_files(ctx.data, vault), destination, written):
        is_log = (ctx.data / file.header.path).parent == log
        yield _with_text_hidden(history, file) if is_log else file
    for path in contents.unknown_files(ctx.data, vault)[:5]:
        if path.resolve() != destination and not format_of(path):
            ctx.reporter.warn(f"{path} is not a file of Agent Vault's, so it is not in the export.")
    if vault.root.is_dir():
        finish_interrupted(vault, ctx)
        with ExitStack() as stack:
            if vault.state.is_dir() and not vault.state.is_symlink():
                with suppress(OSError):  # A read-only disk has no writer to wait for.
                    stack.enter_context(locked(vault.state / "write.lock", wait=60))
            yield from _files(contents.vault_files(vault, ctx.data, ctx.reporter.warn), destination, written)
    elif ctx.config().notes.personal:
        written.is_whole = False
        ctx.reporter.warn(f"The personal vault {vault.root} is not there, so no note is in the export.")


def _state(ctx: Context, written: Written) -> tuple[str, list[StateRow]]:
    try:
        with open_state(ctx.data) as state:
            return identity(state), list(saved_rows(state))
    except DamagedState as error:
        written.is_whole = False
        ctx.reporter.warn(f"Review verdicts and checkpoints are not in the export. {error}")
        return "", []


def write_json(
    history: History, documents: Sequence[int], output: BinaryIO, destination: Path, *, is_filtered: bool
) -> Written:
    """A filtered export may be for somebody else, so it has nothing but history."""
    ctx = history.ctx
    written = Written(is_whole=not is_filtered)
    folder, rows = ("", []) if is_filtered else _state(ctx, written)
    writer = ExportWriter(output, Origin(folder=folder, hidden=_pattern_hashes(history)))
    writer.forgotten(Forgotten(history.folder))
    if not is_filtered:  # A fork that has no turn of its own yet still says whose fork it is.
        documents = Catalogue(history).select(Filter(), with_empty=True)[::-1]
    writer.sessions(_sessions(history, documents))
    if not is_filtered:
        settings = settings_text(ctx)
        if settings is not None:
            writer.settings(settings)
        writer.state(rows)
        writer.files(_all_files(history, destination, written))
    writer.finish()
    return written


def _pattern_hashes(history: History) -> list[str]:
    """The hashes are short, so they tell two patterns apart but are of no use for guessing one."""
    return sorted(hashlib.sha256(each.encode()).hexdigest()[:4] for each in history.config.redaction.patterns)
