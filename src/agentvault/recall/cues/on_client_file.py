"""The cue for a prompt: what another client's memory or instructions say on its subject."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

from agentvault.core.dates import age
from agentvault.core.errors import VaultError
from agentvault.core.projects.trust import checkout_keys
from agentvault.core.untrusted import one_line
from agentvault.history.recall_log import Cue
from agentvault.notes.client_vault import ClientVault
from agentvault.notes.library import Library
from agentvault.notes.note import Note, revision_of
from agentvault.recall.cues.relevant_notes import best_documents, sentence_topics, topic_terms, weight_of
from agentvault.recall.cues.text import within_budget
from agentvault.recall.cues.trigger import Trigger
from agentvault.recall.delivered import Delivered
from agentvault.recall.rules.instruction_files import instruction_texts
from agentvault.search.scope import Scope
from agentvault.workspace.workspace import Workspace

_MOST_TOKENS = 200
_SHORTLIST = 5
_READ_CHARS = 40_000
_STATEMENT_CHARS = 500
_FEWEST_IN_TITLE, _FEWEST_IN_TEXT = 2, 3  # A file has many statements, so some share two terms by chance.
_LEAST_SHARE = 0.5
_LEAST_OF_STATEMENT = 0.25
_NOT_PROSE = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)|<!--.*?(?:-->|\Z)", re.S | re.M)
_BREAK = re.compile(r"\n[ \t]*\n|\n(?=[ \t]*(?:[-*+|]|\d{1,3}[.)]) )|^#{1,6} .*", re.M)


@dataclass(frozen=True)
class _Statement:
    text: str
    terms: frozenset[str]
    is_title: bool = False


def applies(trigger: Trigger) -> bool:
    return bool(trigger.prompt)


@lru_cache(maxsize=64)
def _statements(title: str, body: str) -> list[_Statement]:
    """Each paragraph or item of a list. A short file is also matched by its title, and then quoted whole."""
    pieces = _BREAK.split(_NOT_PROSE.sub("", body[:_READ_CHARS]))
    texts = [" ".join(piece.split()).removeprefix("- ") for piece in pieces if piece.strip()]
    found = [_Statement(text, frozenset(topic_terms(text[:_STATEMENT_CHARS]))) for text in texts]
    if texts and not body.lstrip().startswith(f"# {title}"):  # A description says more than a heading.
        found.insert(0, _Statement(" ".join(texts), frozenset(topic_terms(title)), is_title=True))
    return found


def _candidates(library: Library, vault: ClientVault) -> set[int]:
    """A client loads its own files, or knows where to look for them."""
    ctx = library.ctx

    @cache
    def is_trusted() -> bool:
        trusted = library.config.notes.trusted
        return bool(trusted) and any(key in trusted for key in checkout_keys(ctx, ctx.cwd))

    return {
        document
        for path, document in library.state().client_documents.items()
        if (file := vault.files.get(path))
        and file.applies_here
        and file.client != ctx.caller.client
        and (not file.needs_trust or is_trusted())
    }


def _matches(
    library: Library, note: Note, topics: list[set[str]]
) -> Iterator[tuple[float, _Statement, frozenset[str]]]:
    snapshot = library.index.keywords.snapshot()
    for statement in _statements(note.title, note.body):
        for topic in topics:
            shared = statement.terms & topic
            if len(shared) < _FEWEST_IN_TITLE:
                continue
            of_statement = weight_of(snapshot, shared) / weight_of(snapshot, statement.terms)
            of_sentence = weight_of(snapshot, shared) / weight_of(snapshot, topic)
            is_enough = statement.is_title or len(shared) >= _FEWEST_IN_TEXT or shared == topic
            is_close = max(of_statement, of_sentence) >= _LEAST_SHARE and of_statement >= _LEAST_OF_STATEMENT
            if is_enough and is_close:
                yield of_statement + of_sentence, statement, shared


def find(workspace: Workspace, delivered: Delivered, trigger: Trigger) -> Cue | None:
    topics = sentence_topics(trigger.typed)
    if not topics:
        return None
    library = workspace.notes_for_reading(with_client_files=True)
    vault = library.client_vault
    documents = _candidates(library, vault) if vault else set()
    if not (vault and documents):
        return None
    found = []
    scope = Scope([library.numbers[vault]], documents)
    for document in best_documents(library, trigger.typed, scope)[:_SHORTLIST]:
        with suppress(VaultError, OSError):
            note = library.address(document).load()
            found += [(*match, note) for match in _matches(library, note, topics)]
    loaded = " ".join(" ".join(instruction_texts(workspace.ctx)).split()) if found else ""
    for _, statement, shared, note in sorted(found, key=lambda each: -each[0]):
        # An import, a link or a copy may have put it before this client too.
        is_loaded = any(piece[:200] in loaded for piece in statement.text.split("[REDACTED:")[:1])
        keys = [f"stated {revision_of(statement.text.encode())[:16]}"]
        if not is_loaded and not delivered.has(keys[0]):
            file = vault.files[note.path]
            facts = [file.client, file.type, age(file.stamp[1] / 1e9, time.time())]
            if patterns := note.field("applies_to"):
                facts.append(f"for {one_line(patterns, 60)}")
            lines = [f"Another client keeps this ({' | '.join(facts)}), in {note.ref}:", statement.text]
            why = f"The prompt and that text share: {', '.join(sorted(shared))}"
            # An export includes the log, and must not have the file's text.
            logged = within_budget([f"What {note.ref} says on the prompt's subject."])
            return Cue("prompts", keys, why, within_budget(lines, _MOST_TOKENS), logged_as=logged)
    return None
