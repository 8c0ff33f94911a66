"""Finds the sentences of a message that state a decision.

A cheap search for cue words picks the few lines worth reading. A sentence on such a line counts if it has
one of the forms below, names what was chosen, and is no question, condition, offer, chore or passing step.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from agentvault.history.prose import fences, is_prose, normal, own_words, sentences, shortened

# Longer lines are pasted data, and nobody states a decision in them.
_MAX_LINE = 4000


class _Form(NamedTuple):
    """A way to state a decision. `pattern` is tried on lower-cased sentences, and ends before the choice."""

    cues: str  # Plain strings between bars, like `needs`.
    pattern: str
    needs: str = ""  # One of these must be there too, where the pattern alone could be a passing step.
    role: str = ""
    firm: bool = False  # From a user this is a convention, even when it is about a chore.


def _endings(words: str, endings: str) -> str:
    return "|".join(word + ending for word in words.split("|") for ending in endings.split("|"))


_CONTRAST = "instead|rather than|in favor of|in favour of|, not "
_STANDING = "from now on|going forward"
_GROUNDS = f"{_CONTRAST}|because|since |to avoid|{_STANDING}"
# The start of a clause whose subject, the speaker, is left out.
_OPENING = r"(?:^|[:;—–] | - )(?:(?:ok|okay|yes|yeah|no|so|then|but|and|actually|please|just|now)[,.]? )*"
_ADVERBS = r"(?:(?:\w+ly|also|just|now|then|still|already|therefore|instead|both|all) ){0,2}"
_I_DID = rf"\b(?:i|we|the user|the team)(?:'ve| have| has| had)? {_ADVERBS}"
_DID = rf"(?:{_I_DID}|{_OPENING})"
_WILL = rf"\b(?:(?:i|we)(?:'ll| will|(?:'m|'re| am| are) going to)|let'?s) {_ADVERBS}"
_WE_WILL = rf"\b(?:we(?:'ll| will|(?:'re| are) going to)|let'?s) {_ADVERBS}"
_I_AM = rf"(?<!since )(?<!because )(?<!that )\b(?:i'm|i am|we're|we are) {_ADVERBS}"
_DOING = rf"(?:{_I_AM}|{_OPENING})"
# Verbs of editing, such as remove, move and make, are left out: they mostly order a chore.
_CHOOSE = r"(?:use|keep(?! \w+ing\b)|switch|store|adopt|drop|replace|treat|rely on|default to) "
_BUILT = "used|kept|stored|implemented|modeled|modelled|pinned|treated|extracted|exposed|put|made|built"
_EXPLAINED = r"(?=.{1,200}\b(?:because|since|so|to avoid) )"
_FROM = r"(?=(?:\S+ ){0,6}?to )(?!back |over to )"

_FORMS = (
    _Form(
        "decided|opted|settled on",
        _DID + r"(?:decided(?: that| on| against)?|opted (?:for|against|(?=to |not ))|settled on) ?\b",
        firm=True,
    ),
    _Form("agreed", _I_DID + r"agreed (?:to|on|that) ", firm=True),
    _Form("been decided|was decided", r"\bit (?:was|has been) decided (?:to|that) ", firm=True),
    # "The user chose" is followed by the label of a menu item, which means little without its question.
    _Form("chose|went with|gone with", _DID + r"(?<!user )(?:chose|(?<=ve )chosen|went with|gone with) "),
    _Form("picked", rf"{_DID}picked (?!up )", f" over |{_GROUNDS}"),
    _Form("was chosen", r"^(?=(?:\S+ ){1,6}was chosen )", f" over |{_GROUNDS}"),
    _Form(
        _endings("decision|decisions", ":|*| made| —"),
        r"^(?!(?:one|open|your|next|no) )(?:\w+ )?decision(?:s? made)?(?::| —) (?=\S+ \S)",
        firm=True,
    ),
    _Form("decision is|decision was", r"\b(?:the|our|my) (?:\w+ )?decision (?:is|was) to ", firm=True),
    _Form(
        "go with|go for|stick |settle on|standardi",
        _WILL + r"(?:go|stick|settle|standardi[sz]e) (?:with|for|(?<!go )on|(?<=stick )to) ",
    ),
    _Form("going with|sticking ", _DOING + r"(?:going with|sticking (?:with|to)) "),
    _Form("switched|migrated", rf"{_I_DID}(?:switched|migrated) {_FROM}"),
    _Form("switched|migrated", r"^(?:switched|migrated) (?=to |from (?:\S+ ){1,4}to )"),
    # A tool has a name. "Switching to a narrower search" and "to reading the log" are ways of working.
    _Form(
        "switch |switching|migrate ",
        rf"(?:{_DOING}switching|{_WILL}(?:switch|migrate)) "
        r"(?=to (?!(?:an?|the|\w+ing) )|(?:\S+ ){0,3}?from (?:\S+ ){1,4}to )",
    ),
    _Form("we'll |we will|going to|let's", _WE_WILL + _CHOOSE, _GROUNDS),
    # "I'll use X instead" is mostly a way around an obstacle.
    _Form("i'll |i will|going to", _WILL + _CHOOSE + _EXPLAINED, "rather than|instead of"),
    _Form(
        "keeping |storing |treating |dropping |re using ",
        _I_AM + r"(?:keeping|storing|treating|dropping|(?<=re )using) ",
        f"{_CONTRAST}|because",
    ),
    _Form(
        "used |kept |stored |dropped |replaced |implemented ",
        _I_DID + r"(?:used|kept|stored|dropped|replaced|implemented) ",
        "rather than|instead of|in favor of|in favour of",
    ),
    _Form("kept |pinned ", _I_DID + r"(?:kept|pinned) ", "because|to avoid"),
    # Any piece of work is a decision when it comes with both an alternative and a reason.
    _Form(
        _endings(_BUILT, " "),
        rf"{_I_DID}(?:{_BUILT}) {_EXPLAINED}",
        "rather than|instead of",
    ),
    _Form(
        "deliberately|intentionally|on purpose",
        r"(?:^|[,:;—] |\b(?:and|but|so) )(?:i|we)(?:'ve)? "
        r"(?:(?:deliberately|intentionally) |(?=(?:\S+ ){2,8}(?:on purpose|deliberately|intentionally)))"
        r"(?:left|kept|keep|avoid(?:ed)?|omit(?:ted)?|excluded?|used?|(?:did|do)(?: not|n't) \w+) ",
    ),
    _Form(
        _endings("fix|solution|approach|plan", ":|*| is to| was to"),
        r"^(?:so )?(?:the|my|our) (?:fix|solution|approach|plan)(?::| is to| was to) ",
        _CONTRAST,
    ),
    _Form(
        "the default",
        rf"(?:{_WILL}(?:set|make|change|keep)|{_I_DID}(?:set|made|changed|kept)) "
        r"(?=the default (?:\S+ ){0,3}(?:to|at) |(?:\S+ ){1,4}the default\b(?! \w))",
    ),
    _Form(
        "support",
        r"\bwe(?: won't| will not|'re not going to| are not going to|'ll only| will only) support "
        r"|\b(?:we're|we are) dropping support for ",
    ),
    # What a user orders is decided.
    _Form("go with|stick with", _OPENING + r"(?:go|stick) with ", role="user"),
    _Form(_CONTRAST, rf"(?:{_OPENING}|\bwe should ){_ADVERBS}{_CHOOSE}", role="user"),
    _Form(
        _STANDING,
        rf"(?:{_OPENING}|\bwe should |(?:now on|forward),? (?:we )?){_ADVERBS}{_CHOOSE}",
        role="user",
        firm=True,
    ),
    _Form("let's |lets |we'll |we will ", rf"{_WE_WILL}(?:not )?{_CHOOSE}", role="user"),
    _Form("always use|never use", _OPENING + r"(?:we )?(?:always|never) use ", role="user", firm=True),
    _Form("i prefer|we prefer", r"\b(?:i|we) prefer ", role="user", firm=True),
    _Form("d prefer|d rather", r"\b(?:i|we)(?:'d| would) (?:prefer|rather) (?!you )", role="user"),
    _Form("change of plan|change in plan", r"\bchange (?:of|in) plans?[:,] (?=(?:\S+ ){4})", role="user"),
    _Form(
        "renam",
        rf"\b(?:we|we're|let's) {_ADVERBS}renam(?:ed?|ing) "
        r"(?=the (?:repo|repository|project|package|product|app|library) (?:\S+ ){0,5}to )",
        role="user",
    ),
)

# Before the form, these make it a condition, an offer or someone's report.
_UNSETTLED = (
    r"\b(?:if|unless|whether|once|until|when|whenever|before|after|maybe|perhaps|suppose|assuming|either"
    r"|could|might|would|option \w+(?=:)|alternatively|e\.g|for example|why|how|what)\b"
)
_OPEN = (
    r"\?\W*$|\b(?:if you|unless you|let me know|want me to|not sure|undecided|tbd|to be decided|pending"
    r"|not yet|probably|maybe|or should|(?:decided|chose|chosen) (?:on )?(?:nothing|neither|whether))\b"
)
# Housekeeping, which is forgotten once it is done.
_CHORE = (
    r"\b(?:to|with) (?:the |a |your )?(?:\S+ )?(?:branch|directory|folder|\w+ mode)\b"
    r"|\bswitch\w* (?:back )?to (?:main|master|[\w-]+/[\w-]+)(?![\w/-]|\.\w)"
    r"|\b(?:commits|commit (?:that|it|the|messages?)|rebase|stash|cherry-pick|sed|amend|worktree|typos?"
    r"|force-push|force-with-lease|untracked|unstaged|uncommitted|working tree|(?:doc )?comments?|wording"
    r"|(?:the|this|that|these|those) (?:lines?|sentence|paragraph|bullet|heading|imports?|pr|assertions?)"
    r"|temporar(?:y|ily)|for now|this time|for this run|by mistake|accidentally|mistakenly|incorrectly)\b"
)
# How the agent finds its way around is not a decision about the project. A colon leads into its next step.
_PASSING_STEP = (
    r"\b(?:use|using|used|to|with) (?:the |a )?(?:grep|rg|ripgrep|sed|awk|cat|ls|find|glob|curl|gh)\b"
    r"|\bto (?:check|see|look|inspect|read|search|find|verify|confirm|investigate|debug|explore|understand"
    r"|reproduce|test|run|try)\b|\b(?:let me|i'll|i will)\b.{0,200}\b(?:first|then)\b|\blet me\b|:$"
    r"|\b(?:the|an?) \S+ (?:tool|skill)\b|\b(?:sandbox|subagents?|guessing|speculating|assuming|by hand)\b"
    r"|\b(?:next|this|that|separate) (?:\S+ )?(?:step|pass)\b|\bfor review\b"
    r"|\b(?:to|for) (?:verification|inspection)\b|\b(?:untouched|alone|as[ -]is|take a look|temp)\b"
    r"|(?:n't|\bnot) (?:installed|available)\b"
)
# "Switching to X breaks Y" weighs a change.
_WEIGHED = (
    r"(?:^|[:;—–] )(?:switching|going with|sticking) [^,;:—]{0,200}\b(?<!that )(?<!which )(?<!it )"
    r"(?:is|was|would|will|should|can|breaks|means|requires|makes|gives|fixe[sd]|adds|avoids|solves)\b"
)
_CHOICE_END = r",(?!\d)|[;:—]|\b(?:because|since|so|instead|rather|over|which|and|but|for|as|to avoid)\b| - "
# These point at something said earlier, which the reader of the one sentence has not seen.
_POINTER = (
    r"(?:not )?(?:to (?:\w+ )??)?(?:with |on )?"
    r"(?:it|them|that|these|those|both|mine|yours?|my"
    r"|this(?! (?:repo|project|codebase|app|library)))(?![\w-])"
    r"|.*\b(?:(?:option|approach|alternative|variant|solution|plan|proposal|number) #?\w\b"
    r"|(?:first|second|third|last|other|same|(?!after|per|over|under)\w+er)"
    r" (?:one|option|approach|way)\b|former|latter|above)"
)
_EMPTY_WORD = (
    r"the|an?|to|not|of|in|on|with|at|[b-d]|\d|one|all|some|any|everything|something|things?|now|here|there"
    r"|use|keep|do|go|make|have|be|just|simple(?:r|st)?|small(?:er)?|minimal|narrow|clean(?:er)?|new|old"
    r"|different|another|existing|current|original|recommended|right|correct|proper|full|real|actual|scope"
    r"|approach|option|way|plan|fix|solution|suggestion|recommendation|idea|changes?|patch|diff|edits?|review"
    r"|version|file|code|rest|focused|defaults?"
)
_GIVES_REASON = (
    r"(?:because|since|the reason|reason:|rationale:|why:|that way|this way|otherwise"
    r"|(?:this|that|it|they) (?:\w+ly )?"
    r"(?:avoid|keep|let|allow|prevent|give|make|remove|save|ensure)s?\b"
    r"|(?:it's|it is|they're|they are|that's) (?:much |far )?(?:\w+er|more|less)\b)"
)
_REASON = (
    r"\b(?:because|due to|given that|so that|in order to|for (?:its|their)|since(?! \d| v\d| then| last)"
    r"|to (?:avoid|prevent|reduce|ensure|preserve|simplify|save)"
    r"|for (?:\w+ )?(?:speed|safety|clarity|performance|consistency|\w+(?:bility|icity)|reasons)"
    r"|so (?:it|they|we|the|an?|no|\w+ (?:can|can't|don't|won't|stays?|never))|as (?:it|they))\b"
    rf"|(?:[.!;:—,]) (?:{_GIVES_REASON}|(?:which|it) (?:avoids|keeps|lets|prevents|is|only|has|needs)\b)"
)


def find_decisions(text: str, role: str) -> list[str]:
    """The decisions that a `user` or `assistant` message states, as plain sentences in order."""
    decisions: dict[str, None] = {}
    for line, forms in _candidate_lines(text, role):
        found = sentences(line)
        for sentence, following in zip(found, [*found[1:], ""], strict=True):
            if _states_decision(sentence, forms, role):
                explains = re.match(_GIVES_REASON, normal(following)) and not following.endswith(("?", ":"))
                decisions[shortened(f"{sentence} {following}" if explains else sentence)] = None
    return list(decisions)


def has_reason(decision: str) -> bool:
    """Whether a decision from `find_decisions` says why. To name an alternative is not enough."""
    said = normal(decision)
    # "To keep" is the choice in "we decided to keep X", and its purpose in "we chose Y to keep X".
    choice = re.sub(r"\b(?:decided|chose|chosen|opted|agreed|is|was|going|prefer)(?: not)? to ", "", said)
    return bool(re.search(_REASON, choice) or " to keep " in choice)


@cache
def _cues(role: str) -> tuple[BytesAhoCorasick, list[_Form]]:
    """A searcher for all cues, and the form for each index that it reports."""
    pairs = [
        (_folded(cue), form) for form in _FORMS if form.role in ("", role) for cue in form.cues.split("|")
    ]
    searcher = BytesAhoCorasick([cue for cue, _ in pairs], implementation=Implementation.DFA)
    return searcher, [form for _, form in pairs]


def _holds(text: str, cues: str) -> bool:
    return any(map(text.__contains__, cues.split("|")))


def _folded(text: str) -> bytes:
    """Lower case with one byte for each character, so that offsets carry over."""
    return text.replace("’", "'").encode("ascii", "replace").lower()


def _candidate_lines(text: str, role: str) -> Iterator[tuple[str, set[_Form]]]:
    """Each line of prose that holds a cue, with the forms that it could have."""
    searcher, forms = _cues(role)
    lines: dict[tuple[int, int], set[_Form]] = {}
    end = -1
    for index, position, _ in searcher.find_matches_as_indexes(_folded(text), True):
        if position > end:
            tried: set[_Form] = set()
            start = text.rfind("\n", 0, position) + 1
            end = text.find("\n", position) % (len(text) + 1)
            line = normal(text[start:end]) if end - start <= _MAX_LINE else ""
        form = forms[index]
        if line and form not in tried:
            tried.add(form)
            if _holds(line, form.needs):
                lines.setdefault((start, end), set()).add(form)
    blocks = fences(text) if lines else []
    for (start, end), cued in lines.items():
        in_code = bisect(blocks, start) % 2
        if not in_code and is_prose(text[start:end]):
            yield text[start:end], cued


def _states_decision(sentence: str, forms: set[_Form], role: str) -> bool:
    said = own_words(sentence)
    return any(_has_form(said, form, role) for form in forms) and not (
        re.search(_OPEN, said)
        or re.search(_WEIGHED, said)
        or (role != "user" and re.search(_PASSING_STEP, said))
    )


def _has_form(said: str, form: _Form, role: str) -> bool:
    match = _holds(said, form.cues) and _holds(said, form.needs) and re.search(form.pattern, said)
    if not match or re.search(_UNSETTLED, said[: match.start() + 1]):
        return False
    is_convention = form.firm and (role == "user" or match[0].startswith("we"))
    return _names_choice(said[match.end() :]) and (is_convention or not re.search(_CHORE, said))


def _names_choice(rest: str) -> bool:
    choice = re.split(_CHOICE_END, rest, maxsplit=1)[0]
    words = re.findall(r"[\w+#]+", choice)
    return not re.match(_POINTER, choice) and not all(re.fullmatch(_EMPTY_WORD, word) for word in words)
