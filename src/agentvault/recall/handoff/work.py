"""What the agent said and did between one prompt and the next."""

import re
from dataclasses import dataclass, field

from agentvault.core.regex import lazy_pattern
from agentvault.history.extract.prose import normal
from agentvault.recall.handoff.excerpts import sentences_of

_LONGEST_NOTICE = 400
_ENDING_LINES = 8
_BARE_OFFER = 5  # Words.
_NOTICE = lazy_pattern(r"\AAPI Error|limit reached|hit your \w* ?limit")
_ANNOUNCES = lazy_pattern(
    r"\blet me (?!know)|\bnext step is\b"
    r"|(?:^|\b(?:now|next|first|then|so|and|after that),? |[,;—] )(?:let's|i'll|i will|i (?:need|want) to"
    r"|i'm (?:going to|about to|(?:\w+ly |now |also |just )?(?!not|say|see|assum)\w+ing)) "
    r"|^(?:now|next),? (?:for|to|add|update|fix|write|check|verify|remove|wire|commit)\b"
    r"|^(?:now|next),? the (?!.*\b(?:is|are|has|have|will|uses?|works?|pass\w*|runs?)\b)(?:\w+ ){0,2}\w+\.$"
    # "Updating the lock file." has no verb of its own, unlike "Counting wants gives a clean signal."
    r"|^(?:now |just )?(?!\w*thing|during|missing|remaining|pending|existing|passing|failing|working|string)"
    r"\w{3,}ing\b(?!:)(?!.*\b(?:is|are|was|were|would|will|should|can|has|gives|means|makes|does|doesn't|works"
    r"|passes|fails|fixes|shows)\b).{0,120}\.$"
)
# A whole message such as "Update the plan, then exit plan mode." is the agent's note to itself.
_NOTE_TO_SELF = lazy_pattern(
    r"(?:[^\n]{0,80}\. )?(?:Add|Apply|Check|Commit|Create|Edit|Fix|Inspect|Read|Remove|Update|Verify|Write)"
    r" (?![^\n]*\b(?:you|your|is|are|was|done|complete\w*|applied|passe[sd])\b)[^\n]{3,120}\Z"
)
_WAITS = lazy_pattern(
    r"\b(?:if|once|when|whenever|after|unless|until) (?:you|we|yes|so|both|ok)\b|\bwhen it\b"
    r"|say (?:the word|so)|let me know"
    r"|\b(?:tell me|paste|want me)\b|\bi'll (?:wait for you|leave|keep|remember|be )|\?$"
)
_ITEM_OR_CODE = lazy_pattern(r"\s*(?:[-*] |\d+\. |```|[|>])")
_OFFER = lazy_pattern(
    r"\?\W*$|^if you(?:'d)? (?:want|like|prefer|rather)|say the word|^let me know|\bif you want\W*$", re.I
)


@dataclass(eq=False)
class Step:
    action: str
    ending: str = "no result recorded"
    written: str = ""  # The lines that an edit added.
    output: str = ""  # Only of a command that did more than read.


@dataclass(eq=False)
class Work:
    said: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)  # Those since it last spoke.
    edited: list[str] = field(default_factory=list)
    delivered: list[str] = field(default_factory=list)  # Commits, pushes and pull requests, in words.
    passed: set[str] = field(default_factory=set)  # The programs that ran well.
    calls: int = 0
    has_kept_todos: bool = False
    is_reply_last: bool = False  # The client acts only after the reply, so its calls do not reopen the turn.

    @property
    def has_called_tools(self) -> bool:
        return self.calls > 0

    @property
    def is_empty(self) -> bool:
        return not (self.said or self.has_called_tools)

    @property
    def closing(self) -> str:
        """The reply with which the agent handed back to the user, or "" if it was still at work."""
        if self.said and self.is_reply_last:
            return self.said[-1]
        if not self.said or self.steps or announces_more(self.said[-1]):
            return ""
        return self.said[-1]


def _without_app_commands(reply: str) -> str:
    """The Codex app ends a reply with lines such as `::git-push{...}`, which are meant for itself."""
    return reply.partition("\n::")[0].rstrip() if reply.rstrip().endswith("}") else reply.rstrip()


def _last_sentences(reply: str) -> list[str]:
    return sentences_of(_without_app_commands(reply).rpartition("\n")[2][-6000:])


def is_announcement(sentence: str) -> bool:
    said = normal(sentence)
    return bool(_ANNOUNCES.search(said)) and not _WAITS.search(said)


def announces_more(reply: str) -> bool:
    """Whether it ends by saying what the agent does next, or is the client's notice of an error."""
    if reply.rstrip().endswith(":") or (len(reply) < _LONGEST_NOTICE and _NOTICE.search(reply)):
        return True
    if _NOTE_TO_SELF.match(reply.strip()):
        return True
    last = _last_sentences(reply)
    if not last or last[-1].endswith("?") or _ITEM_OR_CODE.match(reply.rstrip().rpartition("\n")[2]):
        return False
    return any(map(is_announcement, last[-1:] if "\n" in reply.strip() else last))


def offer_in(reply: str) -> str:
    """The question or the offer in a reply's last paragraph, with what follows it there."""
    if _ITEM_OR_CODE.match(_without_app_commands(reply).rpartition("\n")[2]):
        return ""
    last = _last_sentences(reply)
    start = next((at for at, each in enumerate(last) if _OFFER.search(each)), None)
    if start is None:
        return ""
    if start and last[start].count(" ") < _BARE_OFFER:  # "Want me to?" needs the sentence before it.
        start -= 1
    return " ".join(last[start:])


def questions_in(reply: str) -> str:
    """Its ending from the first question there, with the whole list if the question is an item of one."""
    lines = [line for line in _without_app_commands(reply).split("\n")[-_ENDING_LINES:] if line.strip()]
    start = next((number for number, line in enumerate(lines) if "?" in line), len(lines))
    while 0 < start < len(lines) and _ITEM_OR_CODE.match(lines[start]):
        start -= 1
    return "\n".join(lines[start:])


def without_offer(reply: str) -> str:
    rest = _without_app_commands(reply).rpartition("\n")[0]
    offer = offer_in(reply)
    if not offer:
        return reply
    return f"{rest}\n{' '.join(_last_sentences(reply)).removesuffix(offer)}".strip() or reply
