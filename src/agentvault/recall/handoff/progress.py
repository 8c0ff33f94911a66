"""Reading a transcript, record by record, to learn where its session stands."""

import re
from collections import deque
from collections.abc import Iterable
from math import inf

from agentvault.adapters.records import Call, Edit, Message, Record, Result
from agentvault.core.regex import lazy_pattern
from agentvault.core.untrusted import one_line
from agentvault.history.extract.outcomes import does_work, jobs
from agentvault.history.extract.refusals import is_refusal, with_refusals_marked
from agentvault.recall.handoff.checks import Checks, ending_of, short_command
from agentvault.recall.handoff.commits import Commits
from agentvault.recall.handoff.open_failures import OpenFailures
from agentvault.recall.handoff.prompts import asks_nothing, says_continue
from agentvault.recall.handoff.requests import Request
from agentvault.recall.handoff.todo_list import TodoList
from agentvault.recall.handoff.work import Step, Work

_RECENT_READS = 8
_BREAK = 4 * 3600
_ACT_AFTER_REPLY = {"aider"}  # The model writes its edits into the reply, and the client then applies them.
_UNDOING = {"git revert", "git checkout", "git restore", "git reset"}
_GIT_COMMANDS = {
    "squash": {"git rebase", "git reset", "git merge"},
    "amend": {"git commit"},
    "revert": _UNDOING,
    "undo": _UNDOING,
}
_NAMED_FILE = lazy_pattern(r"(?<![\w/.*:-])(?:\.?/)?(?:[\w.@-]+/)*+[\w-]+\.[a-z]{1,5}(?![\w/*(.-])")
_READER = lazy_pattern(r"(?:^|&& |; )(?:sed(?! -i)|cat|nl|head|tail) [^|;&>]*")
_PURPOSE = lazy_pattern(r'"(?:description|query|pattern|url|skill|question|subject)": ?"((?:[^"\\]|\\.)+)"')
_CHANGES_FILES = lazy_pattern(
    r"(?:^|&& |; |\| |xargs (?:-\S+ )*)"
    r"(?:sed -i|perl -\w*i|git (?:mv|rm) |go get |gofmt -w|(?:uv|cargo|pnpm|yarn) add )"
)
# Plans, memories and scratch files, which are no part of the project.
_AGENTS_OWN = lazy_pattern(r"\A(?:/|~|\w:).*[/\\](?:\.claude[/\\](?:projects|plans)|claude-\d+)[/\\]")
_TODO_TOOL = lazy_pattern(r"todo|^task(?:create|update|list|get)|update_?plan", re.I)
_STILL_RUNS = lazy_pattern(r"\bstill running\b|\b[Ww]aiting (?:for|on) (?!you)")


def _current(records: Iterable[Record]) -> Iterable[Record]:
    return with_refusals_marked(record for record in records if not record.abandoned)


def _new_lines(edit: Edit) -> str:
    old = set(edit.old.split("\n"))
    return " ".join(line for line in edit.new[:4000].split("\n") if line not in old)


class Progress:
    def __init__(self, cwd: str, source: str = "") -> None:
        self.requests: list[Request] = []
        self.work = Work()  # That on the last request, or all of it if the person asked nothing.
        self.summary = ""
        self.brief = ""  # The first message from another agent.
        self.answers: list[tuple[Message, Work]] = []  # With the reasons for refusals.
        self.plan: Message | None = None  # The last that the agent proposed, unless it was refused.
        self.plan_number = 0  # How many requests there had been by then.
        self.is_plan_begun = False
        self.commits = Commits()
        self.uncommitted: list[str] = []  # The files edited since the last commit.
        self.has_shell_changes = False  # Whether a command has changed files since then.
        self.failures = OpenFailures()
        self.checks = Checks()
        self.todos = TodoList()
        self._cwd = cwd
        self._acts_after_reply = source in _ACT_AFTER_REPLY
        self._edited: list[str] = []
        self._read: deque[str] = deque(maxlen=_RECENT_READS * 3)
        self._open_requests: list[Request] = []
        self._unanswered_calls: dict[str, Call] = {}
        self._steps: dict[str, Step] = {}
        self._shown = ""
        self._time = 0.0
        self._branch = ""

    def read(self, records: Iterable[Record]) -> None:
        for record in _current(records):
            if isinstance(record, Message):
                self._read_message(record)
            elif isinstance(record, Call):
                self._read_call(record)
            elif call := self._unanswered_calls.pop(record.call, None):
                self._read_result(call, record)
            self._time = record.time or self._time
            self._branch = record.branch or self._branch
        self._end_turn()
        for call in self._pending_calls():  # It may have been carried out just before the end.
            self.add_edits(edit.path for edit in call.edits)

    def read_later_session(self, records: Iterable[Record]) -> None:
        """A subagent or a later session may have fixed a failure or finished a todo."""
        todos = TodoList()
        calls: dict[str, Call] = {}
        for record in _current(records):
            if isinstance(record, Call):
                calls[record.key] = record
                todos.read_call(record)
            elif isinstance(record, Result) and record.call in calls:
                call = calls.pop(record.call)
                self.failures.record_run_elsewhere(call, record)
                todos.read_result(call, record)
        self.todos.remove_finished_in(todos)

    @property
    def may_be_delivering(self) -> bool:
        """Whether a commit or a push has no recorded result, and so may have gone through."""
        return any(
            not jobs(call.command).isdisjoint({"git commit", "git push"}) for call in self._pending_calls()
        )

    def _pending_calls(self) -> list[Call]:
        """Those since the agent last spoke that have no result."""
        last = set(self.work.steps)
        return [call for key, call in self._unanswered_calls.items() if self._steps.get(key) in last]

    def add_edits(self, paths: Iterable[str]) -> None:
        self._edited += map(self._relative, paths)

    def files_changed(self) -> list[str]:
        """The latest come first."""
        return list(dict.fromkeys(reversed(self._edited)))

    def files_read(self) -> list[str]:
        """The latest come first, and those that were changed are left out."""
        edited = set(self._edited)
        return [
            path
            for path in dict.fromkeys(reversed(self._read))
            if path not in edited and not _AGENTS_OWN.match(path)
        ][:_RECENT_READS]

    def _relative(self, path: str) -> str:
        if self._cwd and path.startswith(f"{self._cwd}/"):
            return path[len(self._cwd) + 1 :]
        if self._cwd and path.startswith(f"{self._cwd}\\"):  # It is compared with git's paths.
            return path[len(self._cwd) + 1 :].replace("\\", "/")
        return path

    def _read_message(self, message: Message) -> None:
        if message.role == "summary":
            self.summary = message.text
        elif message.kind == "plan":
            self.plan, self.plan_number, self.is_plan_begun = message, len(self.requests), False
        elif message.kind:
            self.answers.append((message, self.work))
        elif message.role == "assistant":
            self.work.said.append(message.text)
            self.work.steps = []
            self.work.is_reply_last = self._acts_after_reply
            if _STILL_RUNS.search(message.text[:1000]):
                self.checks.record_wait()
        elif message.role == "other_agent":
            self.brief = self.brief or message.text
        elif message.role == "user":
            self._read_prompt(message)

    def _read_prompt(self, prompt: Message) -> None:
        text = prompt.text
        if self.requests and says_continue(text) and not self.work.closing:
            return
        if self.requests and self.work.is_empty and re.fullmatch(r"/\w*", self.requests[-1].text.strip()):
            self._drop_last_request()
        self._end_turn()
        if len(self.requests) > 1 and self.requests[-1].is_done:
            self.summary = ""  # Its account of what is pending has been overtaken.
        self.failures.record_prompt()
        request = Request(text, may_correct=bool(self.requests), shown=self._shown)
        has_switched = bool(prompt.branch and self._branch) and prompt.branch != self._branch
        request.follows_break = has_switched or (prompt.time or 0) > (self._time or inf) + _BREAK
        if has_switched:  # The person has seen to what was left on the other branch.
            self.uncommitted, self.has_shell_changes, self.commits.is_pushed = [], False, True
        self.requests.append(request)
        self._open_requests.append(request)
        self.work = request.work
        self._shown = ""
        self._read.clear()

    def _read_call(self, call: Call) -> None:
        self._unanswered_calls[call.key] = call
        if call.by_user:
            return
        self.work.calls += 1
        for request in self._open_requests:
            request.was_acted_on = True
        if call.tool == "write_stdin":  # How Codex waits for a command.
            self.checks.record_wait()
        elif _TODO_TOOL.search(call.tool):
            self.work.has_kept_todos = True
        elif call.tool != "ToolSearch":
            self._steps[call.key] = Step(self._action(call))
            self.work.steps.append(self._steps[call.key])
        if not call.edits:
            self._read += map(self._relative, call.files)
        for reader in _READER.findall(call.command[:2000]):
            self._read += map(self._relative, _NAMED_FILE.findall(reader))
        self.todos.read_call(call)

    def _action(self, call: Call) -> str:
        if call.command:
            command = call.command.replace(f"{self._cwd}/", "") if self._cwd else call.command
            return f"`{short_command(command)}`"
        purpose = _PURPOSE.search(call.arguments[:2000])
        subject = ", ".join(map(self._relative, call.files)) or (purpose[1] if purpose else "")
        return one_line(f"{call.tool} {subject}", 300)

    def _read_result(self, call: Call, result: Result) -> None:
        step = self._steps.pop(call.key, Step(""))
        if call.by_user:
            self._shown = f"$ {call.command}\n{result.text}"
        if is_refusal(result):
            if self.plan and self.plan.part_of == call.key:
                self.plan = None
            step.ending = "refused"
            return
        step.ending = "failed" if result.failed else ""
        if call.edits and not result.failed:
            step.written = _new_lines(call.edits[-1])
            if self._acts_after_reply and not self.work.said:  # The reply was nothing but the edit.
                self.work.said, self.work.is_reply_last = [result.text], True
            self._read_edits([self._relative(edit.path) for edit in call.edits])
        if not call.command:
            self.todos.read_result(call, result)
            return
        if does_work(call.command):
            step.ending = ending_of(call, result)
            step.output = result.text
        self._read_command(call, result)

    def _read_edits(self, paths: list[str]) -> None:
        self._edited += (path for path in paths if not _AGENTS_OWN.match(path) or "plans" in path)
        paths = [path for path in paths if not _AGENTS_OWN.match(path)]
        if not paths:
            return
        self.work.edited += paths
        self.uncommitted += paths
        self.failures.record_edit()
        self.checks.record_edit()
        self.is_plan_begun = True

    def _read_command(self, call: Call, result: Result) -> None:
        delivered = self.commits.read(call, result)
        self.work.delivered += delivered
        if any(each.startswith("committed") for each in delivered):
            self.uncommitted, self.has_shell_changes = [], False
        elif _CHANGES_FILES.search(call.command[:2000]) and not result.failed:
            self.has_shell_changes = True
            self.checks.record_edit()
        if not call.by_user:  # Clients record no exit status for those.
            self.checks.record_run(call, result, len(self.requests))
        has_failed = self.failures.record_run(call, result)
        if has_failed and self.requests:
            self.work.passed -= jobs(call.command)
            self.requests[-1].failed.append(call.command)
        elif not has_failed and not result.failed:
            self.work.passed |= jobs(call.command)

    def _end_turn(self) -> None:
        last = self.requests[-1] if self.requests else None
        if last and asks_nothing(last.text) and not last.work.has_called_tools:
            self._drop_last_request()
            return
        if last and last.is_chore:
            last.is_done = last.is_done or all(map(self._has_done_chore, last.chores))
        if self.work.closing:
            self._close_requests()
            if self.work.edited:
                self.todos.count_turn_with_edits()

    def _drop_last_request(self) -> None:
        """A greeting, thanks or a mistyped command must not hide the request before it."""
        self.requests.pop()
        self._open_requests.pop()
        if self.requests:
            self.work = self.requests[-1].work

    def _has_done_chore(self, chore: str) -> bool:
        return not self.work.passed.isdisjoint(_GIT_COMMANDS.get(chore, {f"git {chore}"}))

    def _close_requests(self) -> None:
        """A finished turn has dealt with the open requests, unless one of their commands still fails."""
        for request in self._open_requests:
            # Once the user has moved on, a failure keeps only a chore such as a push open.
            if not (request.is_chore and any(map(self.failures.has, request.failed))):
                request.is_done = True
        self._open_requests = [request for request in self._open_requests if not request.is_done]
