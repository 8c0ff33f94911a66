"""Turns a launch's blocks into records. Aider logs no command's output, and rounds its token counts."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from agentvault.adapters.batches import Item
from agentvault.adapters.records import Call, Edit, Message, Result, Role
from agentvault.adapters.sources.aider.blocks import Block
from agentvault.adapters.sources.aider.edits import other_edits, split_reply
from agentvault.adapters.sources.aider.prompt_times import PromptTimes
from agentvault.adapters.tools import absolute
from agentvault.adapters.usage import make_usage

_CHAT_COMMANDS = ("/ask", "/code", "/architect", "/context", "/help")
_MODES_WITHOUT_EDITS = ("ask", "architect", "context", "help")
_SHELL_COMMANDS = {"/run": "", "/test": "", "/git": "git "}
# Aider logs these as prompts, although it wrote them itself.
_NOT_TYPED = (
    "# Fix any errors below",
    "I ran this command:",
    "# Question: ",
    "I've written your instructions in",
)
_CONFIRMATION = re.compile(r"\? \(Y\)es/\(N\)o\S*(?: all)?(?:\S* ask again)? \[(?:Yes|No)\]: \w*$")
_REASONING = re.compile(r"\A<(thinking-content-\w+|think)>.*?(?:</\1>|\Z)", re.DOTALL)
_MODEL = re.compile(r"(Main model|Model|Editor model): (\S+) with (\S+)")
_COUNT = re.compile(r"\b(\d{1,9}(?:\.\d)?)(k?) (sent|cache write|cache hit|received)")
_COST = re.compile(r"Cost: \$(\d{1,9}\.\d+) message")
_ADDED = re.compile(r"Added (.+) to (?:the chat|read-only files\.)$")
_OUTPUT_ADDED = re.compile(r"Added \d+ lines? of output to the chat")
_COMMIT = re.compile(r"Commit ([0-9a-f]{7}) (.*)")
_CHECKS = {"Attempt to fix test errors?": "test", "Attempt to fix lint errors?": "lint"}
_KEPT_NOTES = ("Removed: ", "litellm.")
_MISMATCH = "block failed to exactly match lines in "


class Turns:
    def __init__(
        self, name: str, cwd: str, began: float | None, ended: float | None, times: PromptTimes
    ) -> None:
        self._name, self._cwd, self._time, self._ended, self._times = name, cwd, began, ended, times
        self._key = ""  # That of the current block.
        self._typed_at: float | None = None
        self._models: dict[str, str] = {}
        self._is_editor = False  # The editor model is applying the architect's reply.
        self._passed_on = ""  # Aider logs this again as a prompt, when it hands it to another mode.
        self._mode = self._mode_once = ""  # That of the chat, and that of the latest prompt.
        self._reply = ""
        self._other_edits: dict[str, list[Edit]] | None = None
        self._proposed: dict[str, Call] = {}  # The edits that have no outcome yet, by path.
        self._test: Call | None = None

    def items(self, blocks: Iterable[Block]) -> Iterator[Item]:
        for number, (kind, text) in enumerate(blocks):
            self._key = f"{self._name}/{number}"
            if kind == "note":
                yield from self._note(text)
            elif kind == "reply":
                yield from self._unapplied()
                yield from self._take_reply(text)
            elif not _CONFIRMATION.search(text[-200:]):  # An answer that was given for a whole group.
                yield from self._unapplied()
                yield from self._prompt(text.strip())
        if self._ended:
            yield from self._unapplied()

    def _say(self, role: Role, text: str) -> Iterator[Message]:
        if text:
            yield Message(key=self._key, time=self._time, role=role, text=text)

    def _call(self, tool: str, command: str = "", by_user: bool = False) -> Call:
        return Call(key=self._key, time=self._time, tool=tool, command=command, by_user=by_user)

    def _result(self, call: Call, text: str, failed: bool) -> Result:
        return Result(key=f"{call.key}:result", time=self._time, call=call.key, text=text, failed=failed)

    def _prompt(self, text: str) -> Iterator[Item]:
        passed_on, self._passed_on, self._test = self._passed_on, "", None
        words = text.split()
        self._is_editor = (self._mode_once or self._mode) == "architect" and words == self._reply.split()
        if self._is_editor or text in (passed_on, "<blank>", ""):
            return
        earliest = self._typed_at + 0.001 if self._typed_at else self._time
        if earliest and (time := self._times.of(text, earliest, self._ended)):
            self._time = self._typed_at = time
        command, rest = words[0], text[len(words[0]) :].strip()
        self._mode_once = ""
        if command == "/chat-mode" or (command in _CHAT_COMMANDS and not rest):
            self._mode = rest or command[1:]
        elif command in _CHAT_COMMANDS:
            self._passed_on, self._mode_once = rest, command[1:]
            yield from self._say("client" if rest.startswith('Find the "AI" comments') else "user", rest)
        elif text.startswith("!"):
            yield self._call("run", text[1:].strip(), by_user=True)
        elif command in _SHELL_COMMANDS:
            call = self._call(command[1:], _SHELL_COMMANDS[command] + rest, by_user=True)
            self._test = call if command == "/test" else None
            yield call
        elif not text.startswith("/"):  # The other commands only manage the chat.
            is_typed = not text.startswith(_NOT_TYPED) and text != "What's wrong? Fix"
            yield from self._say("user" if is_typed else "client", text)

    def _take_reply(self, text: str) -> Iterator[Item]:
        self._reply, self._other_edits = _REASONING.sub("", text).strip(), None
        self._passed_on, self._test = "", None
        if (self._mode_once or self._mode) in _MODES_WITHOUT_EDITS and not self._is_editor:
            yield from self._say("assistant", self._reply)  # A block in it is only advice.
            return
        prose, edits = split_reply(self._reply)
        yield from self._say("assistant", prose)
        by_path: dict[str, list[Edit]] = {}
        for edit in edits:
            by_path.setdefault(absolute(edit.path, self._cwd), []).append(edit)
        for number, (path, changes) in enumerate(by_path.items()):
            self._proposed[path] = replace(self._edit(path, changes), key=f"{self._key}/{number}")
            yield self._proposed[path]

    def _edit(self, path: str, changes: list[Edit]) -> Call:
        edits = tuple(replace(edit, path=path) for edit in changes)
        return replace(self._call("edit"), files=(path,), edits=edits or (Edit(path),))

    def _unapplied(self) -> Iterator[Result]:
        proposed, self._proposed = self._proposed, {}
        for call in proposed.values():
            yield self._result(call, "The edit was not applied.", failed=True)

    def _note(self, text: str) -> Iterator[Item]:
        if text.startswith("Tokens: "):
            yield from self._usage(text)
        elif model := _MODEL.match(text):
            self._models["editor" if model[1] == "Editor model" else "main"] = model[2]
            if model[1] != "Editor model":
                self._mode = model[3]
        elif text.startswith("Applied edit to "):
            yield from self._applied(text.removeprefix("Applied edit to "), text)
        elif _MISMATCH in text:
            yield from self._mismatched(text)
        elif text.startswith("Running "):
            yield self._call("run", text.removeprefix("Running "))
        elif _OUTPUT_ADDED.match(text):
            if self._test:  # The output of a test is added only if it failed.
                yield self._result(self._test, "", failed=True)
        elif added := _ADDED.match(text):
            yield replace(self._call("add"), files=(absolute(added[1], self._cwd),))
        elif commit := _COMMIT.match(text):
            call = self._call("commit", "git commit")  # In git's own form, a handoff lists it.
            yield from (call, self._result(call, f"[HEAD {commit[1]}] {commit[2]}", failed=False))
        elif check := _CHECKS.get(text.partition(" (Y)es")[0]):
            call = self._call(check)
            yield from (call, self._result(call, f"The automatic {check} failed.", failed=True))
        elif text.startswith(_KEPT_NOTES):
            yield from self._say("client", text)

    def _applied(self, name: str, note: str) -> Iterator[Item]:
        path = absolute(name, self._cwd)
        call = self._proposed.pop(path, None)
        if call is None:
            if self._other_edits is None:
                self._other_edits = other_edits(self._reply)
            call = self._edit(path, self._other_edits.get(name, []))
            yield call
        yield self._result(call, note, failed=False)

    def _mismatched(self, note: str) -> Iterator[Result]:
        """When a block does not match, the reply's other blocks are applied with no note of their own."""
        names = (part.partition("\n")[0].strip() for part in note.split(_MISMATCH)[1:])
        failed = {absolute(name, self._cwd) for name in names}
        proposed, self._proposed = self._proposed, {}
        for path, call in proposed.items():
            yield self._result(call, note if path in failed else "", failed=path in failed)

    def _usage(self, text: str) -> Iterator[Item]:
        counts = {name: round(float(n) * (1000 if k else 1)) for n, k, name in _COUNT.findall(text)}
        cost, main = _COST.search(text), self._models.get("main")
        yield from make_usage(
            self._key,
            self._time,
            self._models.get("editor", main) if self._is_editor else main,
            input=counts.get("sent"),
            output=counts.get("received"),
            cache_read=counts.get("cache hit"),
            cache_write=counts.get("cache write"),
            cost=float(cost[1]) if cost else None,
            input_has_cache=True,
        )
