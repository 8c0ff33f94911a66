"""Telling a call that the person turned down from one that ran and failed."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from agentvault.adapters.records import Message, Record, Result
from agentvault.core.regex import lazy_pattern

# What each client puts in place of the output.
_REFUSED = lazy_pattern(
    r"(?:\w*Error: )?(?:The user (?:doesn't want to (?:proceed|take this action)|rejected |dismissed this"
    r"|wants to clarify)|Permission for this tool use was denied|User (?:rejected|denied|declined)\b"
    r"|The user denied this operation|\{\"status\":\"denied\""
    r"|\[Operation Cancelled\]|Rejected: |\{\"rejected\":|[^\n]{0,80}\b"
    r"(?i:rejected|denied|blocked|aborted) by (?:the )?user)"
)
_IN_PLAIN_WORDS = "User rejected the call."


def is_refusal(result: Result) -> bool:
    return result.failed and bool(_REFUSED.match(result.text))


def with_refusals(records: Iterable[tuple[int, Record]]) -> Iterator[tuple[int, Record, bool]]:
    """Say of each numbered record whether it is the result of a call that was turned down.

    Some clients give only the person's reason as the output. The message after it shows what it was.
    """
    held: tuple[int, Result] | None = None
    for position, record in records:
        if held:
            yield *held, _is_reason_for(held[1], record) or is_refusal(held[1])
            held = None
        if isinstance(record, Result):
            held = position, record
        else:
            yield position, record, False
    if held:
        yield *held, is_refusal(held[1])


def _is_reason_for(result: Result, record: Record) -> bool:
    return isinstance(record, Message) and record.kind == "refusal" and record.part_of == result.key


def with_refusals_marked(records: Iterable[Record]) -> Iterator[Record]:
    """Reword each result that a reason for refusing follows, so that `is_refusal` knows it by itself."""
    held = None
    for record in records:
        if held:
            yield replace(held, text=_IN_PLAIN_WORDS, failed=True) if _is_reason_for(held, record) else held
            held = None
        if isinstance(record, Result):
            held = record
        else:
            yield record
    if held:
        yield held
