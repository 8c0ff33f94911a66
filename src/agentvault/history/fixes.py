"""What a session did between an error and the run in which it was gone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from agentvault.adapters.records import Call, Edit, Message, Record, Result
from agentvault.history.failures import errors_of

_REACH = 60  # In records. What comes later is other work.
_RETRY_REACH = 12  # A command that is put right is run again at once.
_SAME_JOB, _SAME_COMMAND = 0.4, 0.5
_SEGMENT = re.compile(
    r"""(?:^|&&|\|\||[;|(\n])\s*+
    (?:(?:\w+=\S*|env|sudo|time|timeout\ \S+|npx|bunx|uvx|(?:uv|poetry|pipenv)\ run|pnpm\ exec
        |[\w./-]{0,200}python[\d.]*\ -m)\s+)*+
    ([\w./~-]+)(?:\ +([a-z][\w:-]*)(?![\w./]))?""",
    re.X,
)
_LOOKING = re.compile(
    r"""cd|ls|cat|head|tail|grep|rg|find|sed|awk|echo|printf|pwd|wc|which|nl|sort|uniq|tr|cut|jq|true|sleep|test
    |tree|file|stat|diff|xargs|tee|command|type|set|for|do|done|if|then|fi
    |git\ (?:status|diff|log|show|blame|branch|grep|ls-files|rev-parse|add)""",
    re.X,
)
_SCRIPT = re.compile(r"<<| -[ce] [\"']")
# With other words for people and nothing else changed, a command that now works was merely lucky.
_MESSAGE = re.compile(
    r""" (?:-a?m|--message|--title|--body)[ =](?:"\$\(cat <<.*?(?:\n[ \t]*+\)"|\Z)|"[^"]*+"|'[^']*+')""", re.S
)
_DRESSING = re.compile(r"\bcd \S+\s*(?:&&|\n)|2>&1|\| *(?:head|tail|grep)[^|;&]*")
_NARRATION = re.compile(
    r"(?:now |so )?(?:let me|let's|i'll|i’ll|i'm going|i’m going|perfect|great|good|almost)", re.I
)
_EXPLAINS = re.compile(
    r"\b(?:because|cause|issue|problem|missing|needs?|wants|still|requires?|expects?|not|no)\b|n't", re.I
)


@dataclass
class Fix:
    position: int  # Of the last run that failed.
    said: str = ""
    edits: list[Edit] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    failed: str = ""
    instead: str = ""  # The command that worked, if it was not the same.


def _jobs(command: str) -> set[str]:
    """The programs that do more than look, each with its subcommand."""
    script = re.sub(r"'[^']*'|\"[^\"]*\"", "''", _SCRIPT.split(command[:2000])[0])
    found = ((path.rpartition("/")[2], verb) for path, verb in _SEGMENT.findall(script))
    return {
        f"{name} {verb}"
        for name, verb in found
        if not (_LOOKING.fullmatch(name) or _LOOKING.fullmatch(f"{name} {verb}"))
    }


def does_work(command: str) -> bool:
    return bool(_jobs(command))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", _DRESSING.sub("", text[:4000])))


def _likeness(a: str, b: str) -> float:
    return len(_words(a) & _words(b)) / (min(len(_words(a)), len(_words(b))) or 1)


def is_same_job(failed: str, later: str) -> bool:
    if _SCRIPT.search(failed):  # Any other is another script.
        return failed == later
    return failed == later or (bool(_jobs(failed) & _jobs(later)) and _likeness(failed, later) > _SAME_JOB)


def _is_retry(failed: str, later: str) -> bool:
    """The same command with something added, or with a little changed."""
    old, new = (_words(_MESSAGE.sub("", each)) for each in (failed, later))
    return old != new and (old < new or len(old & new) >= _SAME_COMMAND * len(old | new))


def _hides_failure(command: str) -> bool:
    """Whether it would look the same if it had failed, or tries nothing."""
    is_piped = "2>&1" not in command and re.search(r"\| *(?:head|tail|grep|wc|tee)", command)
    return bool(is_piped or re.search(r"\|\| *(?:true|:)|--help|--version|--dry-run|--collect-only", command))


def is_no_narrower(failed: str, later: str) -> bool:
    """Whether the later command's success means that the failed one would pass."""
    old, new = (
        {word for word in _DRESSING.sub("", each).split() if word[0] != "-"} for each in (failed, later)
    )
    return is_same_job(failed, later) and new <= old and not _hides_failure(later)


def _explanation(text: str) -> str:
    sentences = re.split(r"(?<=[.!?:])\s+|\n", text[:1500].replace("**", ""))
    kept = " ".join(each for each in sentences if len(each) > 12 and not _NARRATION.match(each))
    return kept if _EXPLAINS.search(kept) else ""


def find_fix(records: Iterable[tuple[int, Record]], position: int, key: str) -> Fix | None:
    """`records` start no later than the call whose result, at `position`, has the error with this key."""
    calls: dict[str, Call] = {}
    fix, command = Fix(position), ""
    for at, record in records:
        if at > fix.position + _REACH:
            break
        if isinstance(record, Call):
            calls[record.key] = record
        elif isinstance(record, Message):
            if command and record.role == "assistant":
                fix.said = fix.said or _explanation(record.text)
        elif (call := calls.get(record.call)) and at == position:
            command = call.command
        elif call and command:
            is_prompt = (
                at < fix.position + _RETRY_REACH and not fix.edits and _is_retry(command, call.command)
            )
            if not (is_prompt or is_same_job(command, call.command)):
                _note_step(fix, call, record)
            elif key in (errors := errors_of(call.command, record.text, record.failed)):
                fix, command = Fix(at, fix.said), call.command
            elif _hides_failure(call.command) > _hides_failure(command):
                continue
            elif not record.failed and not errors:
                fix.failed, fix.instead = command, call.command * is_prompt
                is_rerun = _words(command) == _words(call.command)
                return fix if fix.edits or fix.instead or (fix.commands and is_rerun) else None
            elif errors and fix.edits and _words(command) == _words(call.command):
                return fix  # The same run now gets further.
    return None


def _note_step(fix: Fix, call: Call, result: Result) -> None:
    if not result.failed:
        fix.edits += call.edits
        fix.commands += [call.command] * does_work(call.command)
