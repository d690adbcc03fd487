"""How a `rules` dream, and an `apply` of all that it offers, scale with the store. Exits 1 if the bound is missed.

    python -m benchmarks.big_store

Needs the `test` extra.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.dreaming import fill_store
from tests.support.world import World, write

SMALL, LARGE = 1_000, 10_000
MOST_TIMES = 12
STATES = ("listed", "never listed", "taken off the index")


def cpu_seconds(world: World, *arguments: str) -> float:
    before = os.times()
    world.dream(*arguments, afresh=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def measure(state: str, notes: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch))
        world.store = world.project / "memory"
        fill_store(world, notes)
        if state == "taken off the index":
            world.commit({})
        if state != "listed":
            write(world.store / "MEMORY.md", "# Memory\n\n")
        world.commit({})
        seconds = cpu_seconds(world, "run", "--backend", "rules"), cpu_seconds(world, *world.yes_to_all())
        assert len(world.text()) <= 8_500
        world.dream("check-index")
        return seconds


def main() -> int:
    ratios = []
    for state in STATES:
        for name, small, large in zip(("run", "apply"), measure(state, SMALL), measure(state, LARGE), strict=True):
            ratios.append(large / small)
            print(f"{name:<6}{state:<20} {small:5.1f} s {large:6.1f} s {large / small:5.1f}x", flush=True)
    print(f"CPU time on {LARGE:,} notes is up to {max(ratios):.1f} times that on {SMALL:,} (at most {MOST_TIMES}).")
    return int(max(ratios) > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
