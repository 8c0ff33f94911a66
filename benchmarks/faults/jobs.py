"""The commands that are disturbed, and what each may leave behind."""

import hashlib
import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from benchmarks.faults.children import Child, succeed
from benchmarks.faults.tally import require
from benchmarks.faults.world import NEW, State, World


@dataclass
class Job:
    world: World
    kind: str
    command: tuple[str, ...]
    prepare: Callable[[], object] | None = None
    call: Mapping[str, object] | None = None  # The same as an MCP call.
    times: list[float] = field(default_factory=list)

    def reset(self) -> None:
        self.world.reset()
        if self.prepare:
            self.prepare()

    @cached_property
    def outcomes(self) -> tuple[State, State]:
        """What is stored without the command, and with it. For `ingest` a search makes them the same."""
        self.reset()
        before = self.world.settle()
        self.reset()
        child = Child(self.command)
        child.await_answer(child)
        self.times = child.times()
        require((ending := child.finish()).status == 0, f"undisturbed, it ended with {ending}")
        after = self.world.settle()
        require(any(is_new for _, is_new in after.found) or after != before, "undisturbed, it did nothing")
        return before, after

    def check_files(self) -> None:
        """Before anything has recovered. A file that is moving may have either text under either name."""
        before, after = self.outcomes
        whole, files = {*before.files.values(), *after.files.values()}, self.world.files()
        for name, content in files.items():
            require(content in whole, f"{name} is half written")
        require(len(files) >= len(before.files), "a file is missing")

    def check_recovery(self, *, applied: bool | None) -> None:
        """`applied` is what the caller was told, if anything."""
        before, after = self.outcomes
        state = self.world.settle()
        if applied is False:
            require(state == before, f"it failed, and yet changed {state.difference(before)}")
        if state != after and not applied:
            require(state == before, f"it is half applied: {state.difference(after)}")
            succeed(*self.command)
            state = self.world.settle()
        require(state == after, f"it was acknowledged, and yet this differs: {state.difference(after)}")


def jobs(world: World) -> list[Job]:
    world.build()
    hub = next(world.notes.rglob("hub.md"))
    path, revision = hub.relative_to(world.notes).as_posix(), hashlib.sha256(hub.read_bytes()).hexdigest()
    text = f"The {NEW} dives. " * 300

    def start_afresh() -> None:
        world.add_history()
        shutil.rmtree(world.data / "index")

    def call(tool: str, **arguments: str) -> dict[str, object]:
        return {"name": f"vault_{tool}", "arguments": arguments}

    return [
        Job(world, "ingest", ("ingest",), world.add_history),
        Job(
            world,
            "note edits",
            ("update", path, "--revision", revision, "--append", text),
            call=call("update", path=path, revision=revision, append=text),
        ),
        Job(world, "moves", ("move", path, "topics/birds/centre.md", "--revision", revision)),
        Job(world, "phase insertion", ("plan", "create-phase", NEW, "--insert-before", "2")),
        Job(world, "ingest", ("ingest",), start_afresh),
        Job(
            world,
            "note edits",
            ("capture", "--title", "Diving", "--body", text),
            call=call("capture", title="Diving", body=text),
        ),
        Job(world, "note edits", ("todo", "add", f"Feed the {NEW}")),
    ]


def hook_events(world: World) -> list[str]:
    common = {"session_id": "now", "cwd": str(world.project)}
    events = (
        {"hook_event_name": "SessionStart", "source": "startup"},
        {"hook_event_name": "UserPromptSubmit", "prompt": "Where does the heron wait, and why?"},
    )
    return [json.dumps(common | event) for event in events]
