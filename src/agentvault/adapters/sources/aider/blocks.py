"""Splits a launch into the person's prompts, the model's replies and Aider's own notes.

A prompt's lines start with `#### ` and a note with `> `, but a reply is Markdown and may have both. What
tells them apart is that Aider ends its own lines with two spaces. Where an editor has trimmed those, only
code fences can.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

_BREAK = "  "
_FENCE = re.compile(r" {0,3}(`{3,})([^`]*)$")
_NEEDS_NO_REPLY = re.compile(r"^#### \s*+(?:[/!]|<blank>|$)|\(Y\)es/\(N\)o")
_ENDS_REPLY = ("> Tokens: ", "> ^C again to exit")


class Block(NamedTuple):
    kind: Literal["prompt", "reply", "note"]
    text: str


def blocks_of(lines: Sequence[str], *, is_over: bool) -> Iterator[Block]:
    """Unless the launch `is_over`, a block that is still being written is left out."""
    text = [line.rstrip("\r\n") for line in lines]
    first = next((line for line in text if line), "")
    is_exact = first.endswith(_BREAK)
    if lines and not lines[-1].endswith(("\n", _BREAK)) and (is_exact or text[-1] == first):
        text.pop()
    return _Splitter(text, is_exact).blocks(is_over)


def fence_after(line: str, fence: str) -> str:
    """The code fence that is open after this line, given the one that was open before it."""
    if not (match := _FENCE.match(line)):
        return fence
    if not fence:
        return match[1]
    return "" if len(match[1]) >= len(fence) and not match[2].strip() else fence


class _Splitter:
    def __init__(self, lines: list[str], is_exact: bool) -> None:
        self._lines, self._is_exact = lines, is_exact
        self._counts_tokens = any(line.startswith(_ENDS_REPLY[0]) for line in lines)

    def _is_marked(self, number: int, mark: str) -> bool:
        line = self._lines[number]
        has_mark = line.startswith(f"{mark} ") or line == mark
        return has_mark and (line.endswith(_BREAK) or not self._is_exact)

    def blocks(self, is_over: bool) -> Iterator[Block]:
        lines, start, is_first = self._lines, 0, True
        awaits_reply = False  # Aider answers a prompt that is no command with a reply or a note.
        while start < len(lines):
            line, end = lines[start], start + 1
            if not line.strip():
                start = end
                continue
            is_prompt = self._is_marked(start, "####") and not awaits_reply
            awaits_reply = is_prompt and self._is_exact and not _NEEDS_NO_REPLY.search(line)
            if is_prompt:
                while end < len(lines) and self._is_marked(end, "####"):
                    end += 1
                yield Block("prompt", "\n".join(each[5:].rstrip() for each in lines[start:end]))
            elif line.startswith(">") and (is_first or lines[start - 1] or self._ends_reply(start, "")):
                end = self._end_of_note(start)
                if end <= len(lines) or is_over:
                    yield Block("note", "\n".join(lines[start:end])[2:].rstrip())
            else:
                end = self._end_of_reply(start)
                if end < len(lines) or not lines[-1] or is_over or not self._is_exact:
                    yield Block("reply", "\n".join(lines[start:end]).strip())
            start, is_first = end, False

    def _end_of_note(self, start: int) -> int:
        """Only the first line of a note has the mark. One that has not ended reaches past the last line."""
        end = start
        while self._is_exact and end < len(self._lines) and not self._lines[end].endswith(_BREAK):
            end += 1
        return end + 1

    def _end_of_reply(self, start: int) -> int:
        fence = ""
        for number in range(start, len(self._lines)):
            if number > start and self._ends_reply(number, fence):
                return number
            fence = fence_after(self._lines[number], fence)
        return len(self._lines)

    def _ends_reply(self, number: int, fence: str) -> bool:
        lines = self._lines
        if lines[number].startswith(_ENDS_REPLY) and not lines[number - 1]:
            return True  # Even inside a fence, which an interrupted reply leaves open.
        if not self._is_exact:
            is_note = self._is_marked(number, ">") and not (self._counts_tokens and not lines[number - 1])
            return not fence and (is_note or self._is_marked(number, "####"))
        if lines[number - 1]:
            return False
        if self._is_marked(number, "####"):  # A blank line ends the reply, and another opens the prompt.
            return not lines[number - 2] or self._is_marked(number - 2, ">")
        return self._is_marked(number, ">") and not (fence or self._counts_tokens)
