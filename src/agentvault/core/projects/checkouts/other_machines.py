"""`other_checkouts.json`: the checkouts of the user's other machines, as a shared folder has brought them.

They stay apart from `projects.json`, because a path there says nothing about the same path here.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.core.files import write_atomically
from agentvault.core.locks import locked
from agentvault.core.projects.checkouts.known_checkouts import KnownCheckout

FILE = "other_checkouts.json"


class MachineCheckouts(Struct, frozen=True):
    number: int  # That machine counts its lists.
    checkouts: list[KnownCheckout]


def read_other_machines(data: Path) -> dict[str, MachineCheckouts]:
    try:
        return msgspec.json.decode((data / FILE).read_bytes(), type=dict[str, MachineCheckouts])
    except (OSError, ValueError):
        return {}  # The next exchange writes it again.


def update_other_machines(data: Path, lists: Mapping[str, MachineCheckouts]) -> None:
    with locked((data / FILE).with_suffix(".lock"), wait=30):
        write_atomically(data / FILE, msgspec.json.encode({**read_other_machines(data), **lists}) + b"\n")


def without(listed: MachineCheckouts, ids: Collection[str]) -> MachineCheckouts:
    return MachineCheckouts(listed.number, [known for known in listed.checkouts if known.id not in ids])


def forget_checkouts(data: Path, ids: Collection[str]) -> None:
    if lists := read_other_machines(data):
        update_other_machines(data, {machine: without(each, ids) for machine, each in lists.items()})


def checkouts_elsewhere(data: Path, own: Iterable[KnownCheckout]) -> list[tuple[str, KnownCheckout]]:
    """Each with its machine. After a copy or an import two machines have one ID.

    It then belongs to the one that has asked git about it, and so has it on its disk, or else to this one.
    """
    machines = sorted(read_other_machines(data).items())
    listed = [(machine, known) for machine, each in machines for known in each.checkouts]
    listed.sort(key=lambda pair: (bool(pair[1].first_commit), len(pair[1].sightings)))
    by_id = {pair[1].id: pair for pair in listed}
    for known in own:
        if known.id in by_id and (known.first_commit is not None or not by_id[known.id][1].first_commit):
            del by_id[known.id]
    return list(by_id.values())
