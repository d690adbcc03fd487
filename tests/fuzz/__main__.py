"""A long run: python -m tests.fuzz SECONDS [PART_OF_A_NAME [FIRST_SEED]]. The properties share the time equally."""

import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.fuzz.properties import PROPERTIES


def run(check, seconds, first):
    """Prints the first failure at each place in the code, and returns how many there were in all."""
    deadline, seed, failures = time.monotonic() + seconds, first, Counter()
    with tempfile.TemporaryDirectory() as scratch:
        while seed == first or time.monotonic() < deadline:
            try:
                check(random.Random(seed), Path(scratch).resolve())
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                place = f"{Path(frame.filename).name}:{frame.lineno}"
                kind = place, str(error).partition(":")[0] if isinstance(error, AssertionError) else ""
                failures[kind] += 1
                if failures[kind] == 1:
                    print(f"  seed {seed}, {place}: {error!r:.300}")
            seed += 1
    print(f"{check.__name__}: {seed - first:,} seeds, {failures.total():,} failures", flush=True)
    return failures.total()


def main(seconds, name="", first=1_000):
    checks = [check for check in PROPERTIES if name in f"{check.__module__}.{check.__name__}"]
    return not checks or sum(run(check, float(seconds) / len(checks), int(first)) for check in checks) > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
