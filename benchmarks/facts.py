"""`check-facts` beside ctxlint, on the same files of real projects. It exits 1 if we take over twice as long.

    npm install @yawlabs/ctxlint@0.14.1
    python benchmarks/facts.py node_modules/.bin/ctxlint PROJECT...

Both read each project's instruction files, and its store if that is in .claude/memory. Neither writes to a project.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STORE = ".claude/memory"
MOST_TIMES = 2
REPEATS, LONG_ENOUGH = 3, 60


def timed(command: list[str], project: Path, home: str) -> tuple[float, str]:
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {"HOME": home}
    start = time.perf_counter()
    result = subprocess.run(command, cwd=project, env=environment, capture_output=True, encoding="utf-8")
    if result.returncode > 1:
        sys.exit(f"{command[0]} exited with {result.returncode} in {project}: {result.stderr}")
    return time.perf_counter() - start, result.stdout


def compare(ctxlint: str, project: Path, home: str) -> float:
    config = Path(home, "ctxlint.json")
    config.write_text(json.dumps({"contextFiles": [f"{STORE}/*.md"]}))
    # Depth 0 keeps ctxlint to the files that an agent loads at the start, as we do.
    theirs = [ctxlint, "--format=json", "--checks=paths,commands", "--depth=0", f"--config={config}"]
    ours = [sys.executable, "-m", "dream", "check-facts", "--format=jsonl", "--instructions"]
    ours += [STORE] * (project / STORE).is_dir()
    # The two take turns, so that a busy machine slows both.
    rounds, deadline = [], time.perf_counter() + LONG_ENOUGH
    while len(rounds) < REPEATS and time.perf_counter() < deadline:
        rounds.append((timed(ours, project, home), timed(theirs, project, home)))
    (our_time, our_output), (their_time, their_output) = (min(side) for side in zip(*rounds, strict=True))
    levels = [json.loads(line)["level"] for line in our_output.splitlines()]
    issues = sum(len(file["issues"]) for file in json.loads(their_output)["files"])
    print(
        f"{project}: {levels.count('error')} faults and {levels.count('warning')} warnings in {our_time:.1f} s; "
        f"ctxlint {issues} findings in {their_time:.1f} s; ratio {our_time / their_time:.2f}",
        flush=True,
    )
    return our_time / their_time


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as home:
        ratios = [compare(os.path.abspath(sys.argv[1]), Path(project), home) for project in sys.argv[2:]]
    return int(max(ratios) > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
