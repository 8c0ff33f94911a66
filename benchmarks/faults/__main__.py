"""The process that runs the rounds. It prints their tallies as JSON."""

import argparse
from pathlib import Path

import msgspec

from benchmarks.faults.children import import_product
from benchmarks.faults.disks import Limits, Tmpfs
from benchmarks.faults.kills import kill_rounds
from benchmarks.faults.shortages import disk_rounds
from benchmarks.faults.world import World
from benchmarks.scratch import scratch_home


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("part", choices=["kills", "disks"])
    parser.add_argument("rounds", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mount", action="store_true", help="it has a mount namespace of its own")
    options = parser.parse_args()
    with scratch_home() as home:
        import_product()
        world = World(Path(home.parent).resolve())
        if options.part == "kills":
            tallies = kill_rounds(world, options.rounds, options.seed)
        else:
            with (Tmpfs if options.mount else Limits)(world.root) as disk:
                tallies = disk_rounds(world, disk, options.rounds, options.seed)
    print(msgspec.json.encode(tallies).decode())


if __name__ == "__main__":
    main()
