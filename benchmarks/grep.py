"""The baseline that needs no index: `grep -ioF` for each word of a question, over the raw transcripts."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from agentvault.search.query import stop_words
from benchmarks.datasets import Question
from benchmarks.metrics import Answer

_WORD = re.compile(r"\w+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _words(question: Question) -> set[str]:
    words = set(_WORD.findall(question.text.lower()))
    return words - stop_words() or words


def _transcripts(home: Path) -> dict[str, list[Path]]:
    """Each session's files. A subagent's file, in its parent's folder, counts for the parent."""
    files = defaultdict(list)
    for path in home.rglob("*.json*"):
        ids = _UUID.findall(path.relative_to(home).as_posix())
        files[ids[-1] if ids else path.stem].append(path)
    return files


def ask(home: Path, questions: Sequence[Question], k: int) -> list[Answer]:
    """Sessions rank by how many of the words they have, then by the number of hits."""
    asked = [_words(question) for question in questions]
    wanted = {word for words in asked for word in words}
    hits: dict[str, dict[str, int]] = {}
    for session, paths in _transcripts(home).items():
        text = b"\n".join(path.read_bytes().decode(errors="replace").lower().encode() for path in paths)
        hits[session] = {word: count for word in wanted if (count := text.count(word.encode()))}
    return [
        Answer(question, _best(hits, words)[:k]) for question, words in zip(questions, asked, strict=True)
    ]


def _best(hits: dict[str, dict[str, int]], words: set[str]) -> list[str]:
    # A checksum settles ties, because LongMemEval's right sessions have names that sort first.
    scored = [
        (len(counts), sum(counts), zlib.crc32(session.encode()), session)
        for session, found in hits.items()
        if (counts := [found[word] for word in words if word in found])
    ]
    return [session for *_, session in sorted(scored, reverse=True)]
