"""The cues, and choosing one for a trigger.

To add a cue, write a file like `on_prompt.py` and give it a row in `CUES`. A cue of a new kind, which the
user can turn off by itself, also needs its name in `history.recall_log.Kind` and `core.config.RecallConfig`.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from agentvault.core.config import RecallConfig
from agentvault.core.context import Context
from agentvault.history.recall_log import Cue, Kind
from agentvault.recall.cues import on_client_file, on_edit, on_error, on_prompt, on_rule, on_settled
from agentvault.recall.cues.trigger import Trigger
from agentvault.recall.delivered import Delivered
from agentvault.recall.rules.folder import may_have_rules
from agentvault.recall.rules.repeats import record_repeats
from agentvault.workspace.recovery import recovering
from agentvault.workspace.workspace import Workspace, open_workspace


@dataclass(frozen=True)
class CueFinder:
    kind: Kind  # The setting under `[recall]` that turns it off.
    applies: Callable[[Trigger], bool]  # It is asked before any store is opened.
    find: Callable[[Workspace, Delivered, Trigger], Cue | None]


# The first that finds something wins.
CUES = (
    CueFinder("errors", on_error.applies, on_error.find),
    CueFinder("edits", on_edit.applies, on_edit.find),
    CueFinder("prompts", on_prompt.applies, on_prompt.find),
    CueFinder("prompts", on_settled.applies, on_settled.find),
    CueFinder("prompts", on_client_file.applies, on_client_file.find),
)


def find_cues(
    ctx: Context, settings: RecallConfig, delivered: Delivered, trigger: Trigger, briefed: Collection[str]
) -> list[Cue]:
    """The learned rules that apply, and at most one other cue. The rules in `briefed` are on their way."""
    finders = [each for each in CUES if getattr(settings, each.kind) and each.applies(trigger)]
    wants_rules = settings.rules and on_rule.applies(trigger) and may_have_rules(ctx.data, ctx.machine)
    if not (finders or wants_rules):
        return []

    def find() -> list[Cue]:
        with open_workspace(ctx) as workspace:
            if wants_rules and trigger.prompt:
                record_repeats(workspace.notes_for_reading(), delivered, trigger.prompt)
            rules = on_rule.find(workspace, delivered, trigger, briefed) if wants_rules else None
            others = (finder.find(workspace, delivered, trigger) for finder in finders)
            return [cue for cue in (rules, next(filter(None, others), None)) if cue]

    return recovering(ctx, find)
