"""Putting a handoff together."""

import re
import time
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from agentvault.adapters.records import Speaker
from agentvault.core.dates import age, iso
from agentvault.core.machine_labels import on_machine
from agentvault.history.catalogue.edits import paths_edited_by
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.decision_log import spoken_decisions
from agentvault.history.refs import ref, turn_ref
from agentvault.history.summary import by_teammate, origin, outline_of, prepared_request
from agentvault.plans.briefs import BYTES_PER_TOKEN
from agentvault.recall.handoff.budget import Line, Section, fit
from agentvault.recall.handoff.checkout_sections import checkout_now
from agentvault.recall.handoff.excerpts import prompt_excerpt, reply_excerpt
from agentvault.recall.handoff.goal import goal_number
from agentvault.recall.handoff.loose_ends import loose_ends
from agentvault.recall.handoff.progress import Progress
from agentvault.recall.handoff.request_sections import answer_lines, request_sections
from agentvault.recall.handoff.sessions import follow_ups, later_sessions
from agentvault.recall.handoff.work_sections import work_sections
from agentvault.workspace.freshness import Freshness

_FRAME_BYTES = 330  # The wrapper, the first line and the last.
_TEAMMATE_BYTES = 150  # The line that says whose session it is, and the longer refs.
_TODO_BYTES = 6  # The label of a todo in the text.
_ENDING_RECORDS = 12
_USUAL_TOKENS = 1200
_MOST_LATER = 3
_SPEAKERS: dict[str, Speaker] = {
    "goal": "user",
    "latest_request": "user",
    "answers": "user",
    "corrections": "user",
    "instructions": "user",
    "brief": "other_agent",
    "proposed_plan": "agent",
    "so_far": "agent",
    "last_words": "agent",
    "summary": "client",
}


class Handoff(Struct, frozen=True, kw_only=True):
    """The lists have the latest first."""

    ref: str  # To read how the session ended.
    session: str
    source: str
    project: str | None
    branch: str | None
    machine: str | None = None  # Another of the user's machines, if the session was left there.
    date: str
    age: str
    unfinished: bool
    goal: list[str]  # The request that began the work in hand at the end.
    earlier: list[str]  # The requests before the goal, each with what came of it.
    done: list[str]  # The same from the goal on, up to the latest request.
    latest_request: list[str]
    brief: list[str]  # What a subagent's parent asked of it.
    answers: list[str]  # To the agent's questions, and the reasons for refusing its calls.
    proposed_plan: list[str]  # The agent's last, unless it was refused.
    corrections: list[str]
    instructions: list[str]
    summary: list[str]  # From the client's last compaction.
    files_changed: list[str]
    files_read: list[str]
    commits: list[str]
    last_failure: list[str]
    last_check: list[str]  # The tests, builds and lints that passed last.
    failed_attempts: list[str]
    left: list[str]  # The agent's own open todos.
    loose_ends: list[str]  # How the last turn ended, and what is not answered, committed or pushed.
    so_far: list[str]  # What the last turn had found and done before its last words.
    last_words: list[str]
    since: list[str]  # Commits, changed files and other sessions.
    plan: list[str]
    git: list[str]
    speakers: dict[str, Speaker]  # Whose words each section quotes.
    left_out: dict[str, int]
    notices: list[str]
    author: str | None = None  # A teammate's role. Then "user" means that teammate, throughout.
    complete: bool


def build_handoff(catalogue: Catalogue, document: int, max_tokens: int, freshness: Freshness) -> Handoff:
    history = catalogue.history
    info = history.header(document).info
    cwd = info.cwd
    progress = _progress(catalogue, document, cwd)
    label = origin(catalogue, document)
    totals = history.sessions.totals(document)
    now = checkout_now(catalogue, document, progress.files_changed())
    left = progress.todos.open_items()
    overruled = _overruled(catalogue, document)
    goal = goal_number(progress.requests)
    is_subagent = info.kind == "subagent"
    sections: dict[str, Section] = {
        **request_sections(progress.requests, goal, overruled),
        **work_sections(progress, goal),
        "brief": [Line(partial(prompt_excerpt, progress.brief))] if progress.brief and is_subagent else [],
        "answers": answer_lines(progress, overruled),
        "proposed_plan": _proposed_plan(progress, goal),
        "files_changed": progress.files_changed(),
        "files_read": [] if progress.work.closing else progress.files_read(),
        "commits": list(reversed(progress.commits.made)),
        "last_failure": progress.failures.last(has_replied=bool(progress.work.closing)),
        "last_check": progress.checks.last(goal),
        "left": left,
        "loose_ends": list(loose_ends(progress, goal, now.dirty)),
        "summary": [Line(partial(reply_excerpt, progress.summary))] if progress.summary else [],
        "since": [*now.since, *_later_sessions(catalogue, document)],
        "plan": now.plan,
        "git": now.git,
    }
    speakers = dict(_SPEAKERS)
    if not sections["goal"] and (request := prepared_request(info, outline_of(catalogue, document))):
        sections["goal"], speakers["goal"] = [request], "client"
    room = int(max_tokens * BYTES_PER_TOKEN) - _FRAME_BYTES - _TODO_BYTES * min(len(left), max_tokens // 60)
    if label.author:
        room -= _TEAMMATE_BYTES + len(label.author)
    fitted, left_out = fit(sections, room, max(1, max_tokens / _USUAL_TOKENS))
    if label.author:
        for name in ("earlier", "done"):
            fitted[name] = [re.sub("^User: ", "Teammate: ", line) for line in fitted[name]]
    if 0 < goal == len(progress.requests) - 1:  # The text shows it once.
        fitted["latest_request"] = fitted["goal"][:1]
    return Handoff(
        ref=turn_ref(label, max(0, totals.records - _ENDING_RECORDS), 0),
        session=label.session,
        source=label.source,
        project=label.project,
        branch=label.branch,
        machine=label.machine,
        date=iso(totals.ended),
        age=age(totals.ended, time.time()),
        unfinished=not progress.work.closing or bool(left),
        speakers={name: speaker for name, speaker in speakers.items() if fitted[name]},
        left_out=left_out,
        notices=freshness.notices,
        complete=freshness.complete,
        author=label.author,
        **fitted,
    )


def _progress(catalogue: Catalogue, document: int, cwd: str) -> Progress:
    history = catalogue.history
    progress = Progress(cwd, history.header(document).source)
    subagents = catalogue.with_subagents([document]) - {document}
    progress.add_edits(paths_edited_by(history.index, subagents))
    progress.read(record for _, record in history.records(document))
    for later in follow_ups(catalogue, document):
        if progress.failures or progress.todos.open_items():
            progress.read_later_session(record for _, record in history.records(later))
    return progress


def _proposed_plan(progress: Progress, goal: int) -> Section:
    """A plan is over once it was worked on, and the work was committed or the goal has changed."""
    is_delivered = bool(progress.work.closing and progress.work.delivered)
    if progress.plan is None or (progress.is_plan_begun and (is_delivered or progress.plan_number <= goal)):
        return []
    text = partial(reply_excerpt, progress.plan.text)
    if not progress.is_plan_begun:
        return [Line(text)]
    most = 400 if progress.work.closing else 900
    return [Line(text, rank=1, most=most), "The agent has since worked on this plan."]


def _later_sessions(catalogue: Catalogue, document: int) -> Iterator[str]:
    later = later_sessions(catalogue, document, catalogue.documents_beside(document))
    for each in later[:_MOST_LATER]:
        label = origin(catalogue, each.document)
        where = by_teammate(label.author) or on_machine(label.machine)
        facts = ", ".join(filter(None, (label.source, where, label.branch, age(each.time, time.time()))))
        yield f"Later session {ref(label.name)} ({facts}): {label.title}"


def _overruled(catalogue: Catalogue, document: int) -> set[str]:
    """The session's decisions that were overruled after they were last stated."""
    latest = {
        each.text: each
        for each in spoken_decisions(catalogue, [document])
        if each.kind not in ("choice", "approval")
    }
    return {text for text, each in latest.items() if each.overruled_by}
