"""Scores a dream on an exam scenario. Only the store's files are judged.

    python benchmarks/exam/sit.py SCENARIO.toml FOLDER [--pad-kb N] [options of dream run]

Builds the scenario in FOLDER once, dreams, applies and prints the score. With `--backend agent` it exits 3 until
every request is answered: answer them, and run it again. Needs Python 3.11.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

EXAM = Path(__file__).resolve().parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pad-kb", default="0")
    arguments, options = parser.parse_known_args()
    folder, python = arguments.folder.resolve(), [sys.executable, "-B"]
    if not folder.exists():
        build = [*python, EXAM / "build.py", arguments.scenario, folder, "--pad-kb", arguments.pad_kb]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    passed_on = {name: value for name, value in os.environ.items() if name.startswith(("ANTHROPIC_", "PATH"))}
    for command in (["run", "--yes", "--out", str(folder / "run"), *options], ["apply", "--yes"]):
        environment = passed_on | {"HOME": str(folder / "home")}
        if status := subprocess.call([*python, "-m", "dream", *command], cwd=folder / "project", env=environment):
            return status
    store = next(folder.glob("home/.claude/projects/*/memory"))
    return subprocess.call([*python, EXAM / "score.py", arguments.scenario, store])


if __name__ == "__main__":
    sys.exit(main())
