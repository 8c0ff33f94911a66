"""The time of each prompt, which only the input history has. The chat's file has one for each launch."""

from bisect import bisect_left
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path


class PromptTimes:
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _by_first_line(self) -> dict[str, list[float]]:
        """An entry is a comment with the local time, and then each line after a plus sign."""
        times: dict[str, list[float]] = {}
        heading = ""
        with suppress(OSError), self._path.open(encoding="utf-8-sig", errors="replace") as file:
            for line in file:
                if line.startswith("+") and heading.startswith("# "):
                    with suppress(ValueError, OSError, OverflowError):
                        time = datetime.fromisoformat(heading[2:].strip()).timestamp()
                        times.setdefault(line[1:].strip(), []).append(time)
                heading = line
        return {line: sorted(each) for line, each in times.items()}

    def of(self, prompt: str, earliest: float, latest: float | None) -> float | None:
        times = self._by_first_line.get(prompt.partition("\n")[0].strip(), [])
        index = bisect_left(times, earliest)
        return times[index] if index < len(times) and (latest is None or times[index] < latest) else None
