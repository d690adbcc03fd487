"""The commands by day on 1,000 notes and a log of 1,000 writes, as ratios to a bare interpreter's start.

Run: .venv/bin/python benchmarks/daily.py. Exits 1 if `prime` or `memories` takes over 20 times as long.
"""

import compileall
import json
import random
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from benchmarks.timing import against_a_bare_start  # noqa: E402
from tests.support.world import World  # noqa: E402

NOTES, ROUNDS, LIMIT = 1_000, 15, 20
TYPES = ("feedback", "user", "project", "project", "project", "reference")
WORDS = """archive backup branch build cache client column config deploy export fixture gateway importer index invoice
    job ledger lint migration mirror queue release replica retry schema server staging tenant timeout worker""".split()


def fill(world):
    chance = random.Random(1)
    for number in range(NOTES - 1):
        facts = [f"The {' '.join(chance.sample(WORDS, 9))} is {chance.randrange(9_999)}." for _ in range(6)]
        body = f"{' '.join(facts[:4])}\n\n**Why:** {facts[4]}\n**How to apply:** {facts[5]}"
        world.note(f"{chance.choice(WORDS)}-{number}", body, facts[0], chance.choice(TYPES))
    # Copies of one real write stand for a long log.
    world.dream("remember", "Releases are cut on Tuesdays.", "--key", "release-day")
    (first,) = (world.home / "state").glob("dream/*/writes/000001.json")
    for number in range(2, NOTES + 1):
        first.with_name(f"{number:06}.json").write_text(first.read_text().replace('"number": 1', f'"number": {number}'))
    ledger = first.parents[1] / "ledger.json"
    ledger.write_text(json.dumps(json.loads(ledger.read_text()) | {"writes": NOTES}))


def measure(world, *arguments, stdin=b""):
    def is_right(output):
        return output and b"could not read" not in output

    return against_a_bare_start(world, f"dream {' '.join(arguments)}", arguments, stdin, is_right, ROUNDS)


def main():
    compileall.compile_dir(ROOT / "dream", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        fill(world)
        assert len(world.json("memories")) == NOTES
        ratios = [
            measure(world, "prime"),
            measure(world, "prime", "--hook", stdin=json.dumps({"cwd": str(world.project)}).encode()),
            measure(world, "prime", "staging", "deploy"),
            measure(world, "memories"),
            measure(world, "memories", "staging", "deploy"),
        ]
        measure(world, "recall", "release-day")
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
