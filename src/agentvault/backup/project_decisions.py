"""Merging another data folder's merges, splits and renames of projects into ours."""

from pathlib import Path

from agentvault.core.errors import VaultError
from agentvault.core.projects.corrections import decisions
from agentvault.core.projects.corrections.identity import CorrectedIdentity
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.places import Place
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.ingest.exclusion_settings import current_entries, edit_exclusions
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.store import History


def merge_decisions(history: History, other_data: Path) -> list[str]:
    """Return notices for the user."""
    try:
        theirs = decisions.read_decisions(other_data)
    except VaultError:
        return [f"The export's {decisions.FILE} cannot be read, and was left out."]
    entries = unite_decisions(history, theirs)
    if entries is None:
        return [f"The export's {decisions.FILE} was left out, as it would let in excluded history."]
    if not entries:
        return []
    return [f"So that each part of a project stays excluded, these entries were added: {', '.join(entries)}."]


def unite_decisions(history: History, theirs: decisions.Decisions) -> list[str] | None:
    """A split that was made elsewhere did not know what is excluded here, so exclusions are added.

    Returns those. If no entry could keep a part out, nothing is changed and the result is None.
    """
    ctx = history.ctx
    if not (theirs.decisions or theirs.erased):
        return []
    with decisions.editing_decisions(ctx.data) as stored:
        united = decisions.united(stored, theirs)
        needed = [current_entries(ctx, [place]) for place in _let_in(history, united)]
        if not all(map(any, needed)):
            return None
        entries = list(dict.fromkeys(entry for each in needed for entry in each if entry))
        # The settings change first, so that no ingest finds the parts apart and not yet excluded.
        if entries:
            edit_exclusions(ctx, entries, [], remove=False)
        stored.decisions, stored.erased = united.decisions, united.erased
    return entries


def _let_in(history: History, united: decisions.Decisions) -> list[Place]:
    """The places that are excluded now, and would not be under these decisions."""
    before = identity_of(history.ctx)
    after = CorrectedIdentity(before.automatic, united.decisions)
    exclusions = Exclusions(history)
    places = {*before.replay.numbers, *after.replay.numbers, *Catalogue(history).projects}
    places.update(Place(known.last.root, known.last.remote, known.id) for known in before.checkouts.values())
    return [
        place
        for place in sorted(places)
        if exclusions.covers_place(place, before) and not exclusions.covers_place(place, after)
    ]
