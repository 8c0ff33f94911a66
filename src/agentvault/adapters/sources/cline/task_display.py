"""What only a task's displayed messages record: tokens, cost, the times of old tasks, and a last reply."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters.formats.json_document import Json, document_rows
from agentvault.adapters.formats.values import as_dict, as_text, as_time, embedded_json
from agentvault.adapters.usage import Usage, as_count, make_usage
from agentvault.core.errors import InvalidInput

DISPLAYED = "ui_messages.json"
_CHANGES_FLAG = "HAS_CHANGES"  # Cline appends it to a result to show a button.


@dataclass
class Display:
    started: float | None = None
    request_times: dict[int, float] = field(default_factory=dict)  # By the position of the message sent.
    completions: list[tuple[float, str]] = field(default_factory=list)
    requests: list[Usage] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def requests_before(self, time: float | None) -> int:
        return sum(1 for request in self.requests if request.output and (request.time or 0) < (time or 0))

    def usage(self, task: str, models: Sequence[tuple[float, str]], last_model: str) -> Iterator[Usage]:
        """`models` has the time of each message that names one. It is written just after its request."""
        for request in self.requests:
            following = bisect_right(models, (request.time or 0, ""))
            named = models[min(following, len(models) - 1)][1] if models else last_model
            yield replace(request, key=f"{task}/{request.key}", model=request.model or named)


def read_display(folder: Path, skipped: range, *, is_roo: bool) -> Display:
    display = Display()
    try:
        for index, row in enumerate(document_rows(folder / DISPLAYED)):
            if isinstance(row, str):
                display.problems.append(f"{DISPLAYED}, {row}")
            elif index not in skipped and (time := as_time(row.get("ts"))):
                display.started = display.started or time
                _take(display, row, time, is_roo)
    except FileNotFoundError:
        pass
    except (OSError, InvalidInput):
        display.problems.append(f"{DISPLAYED}: skipped, it cannot be read, so tokens are not counted")
    return display


def _take(display: Display, row: Json, time: float, is_roo: bool) -> None:
    kind, text = row.get("say"), as_text(row.get("text"))
    if kind == "api_req_started":
        before = row.get("conversationHistoryIndex")
        position = before + 1 if isinstance(before, int) else 2 * len(display.request_times)
        display.request_times[position] = time
    if kind in ("api_req_started", "subagent_usage"):
        counts = as_dict(embedded_json(text))
        cached = as_count(counts.get("cacheReads")) + as_count(counts.get("cacheWrites"))
        display.requests += make_usage(
            f"{kind}/{time}",
            time,
            as_dict(row.get("modelInfo")).get("modelId"),
            input=counts.get("tokensIn"),
            output=counts.get("tokensOut"),
            cache_read=counts.get("cacheReads"),
            cache_write=counts.get("cacheWrites"),
            cost=counts.get("cost"),
            # Earlier versions of Roo leave them out for Anthropic's models, where they are nearly all.
            input_has_cache=is_roo and as_count(counts.get("tokensIn")) >= cached,
        )
    elif kind == "condense_context":
        cost = as_dict(row.get("contextCondense")).get("cost")
        display.requests += make_usage(f"{kind}/{time}", time, "", cost=cost)
    elif kind == "completion_result" and not row.get("partial"):
        display.completions.append((time, text.removesuffix(_CHANGES_FLAG).strip()))
