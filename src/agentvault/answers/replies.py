"""A short reply such as "B" has none of the query's words, so it is shown beside the question."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from agentvault.answers.relevance import RankedParagraph
from agentvault.answers.sessions import Sessions
from agentvault.search.analysis import analyzer, indexable
from agentvault.search.paragraph_search import FoundParagraph
from agentvault.search.paragraphs import paragraphs_of

_LOOKED_AT = 3  # The best paragraphs.
_CLOSING_CHARS, _SHORT_REPLY_CHARS = 400, 120


def with_replies(sessions: Sessions, ranked: Sequence[RankedParagraph]) -> list[RankedParagraph]:
    """Each reply ranks right below the agent's message that asked for it, unless it ranks higher."""
    replies = [
        RankedParagraph(reply, math.nextafter(each.score, -math.inf))
        for each in ranked[:_LOOKED_AT]
        if (reply := _reply_to(sessions, each.found))
    ]
    best: dict[object, RankedParagraph] = {}
    for each in sorted([*ranked, *replies], key=lambda each: -each.score):
        best.setdefault(each.found.place, each)
    return list(best.values())


def _reply_to(sessions: Sessions, found: FoundParagraph) -> FoundParagraph | None:
    asking = found.paragraph.part
    if asking.label != "assistant" or "?" not in asking.text[-_CLOSING_CHARS:]:
        return None
    for passage in (found.passage, *sessions.following(found.document, found.passage)):
        for paragraph in paragraphs_of(passage):
            part = paragraph.part
            is_reply = part.label == "user" and part.position == asking.position + 1
            if is_reply and len(part.text) <= _SHORT_REPLY_CHARS:
                terms = frozenset(analyzer().analyze(indexable(paragraph.searched_text)))
                return replace(found, passage=passage, paragraph=paragraph, terms=terms)
    return None
