"""The finish gate's time with 1,000 sessions on disk, as a ratio to a bare interpreter's start.

Run: .venv/bin/python benchmarks/hook.py. Exits 1 if a silent path that repeats takes over 4 times as long.
"""

import compileall
import json
import shutil
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from benchmarks.timing import against_a_bare_start  # noqa: E402
from tests.support.transcripts import agent, shell  # noqa: E402
from tests.support.world import World  # noqa: E402

SESSIONS, ROUNDS, LIMIT = 1_000, 21, 4
WORK = ["Run the tests.", shell("make test", "ok\n" * 3_000), agent("They pass.")]


def measure(world, title, transcript, before=lambda: None, speaks=False):
    payload = json.dumps({"session_id": title, "transcript_path": str(transcript), "cwd": str(world.project)})
    world.dream("hook", "stop", stdin=payload)
    return against_a_bare_start(
        world, title, ["hook", "stop"], payload.encode(), lambda answer: bool(answer) == speaks, ROUNDS, before
    )


def main():
    compileall.compile_dir(ROOT / "dream", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        for _ in range(SESSIONS - 3):
            world.session(*WORK)
        working = world.session(*WORK * 1_000)
        wordy = world.session("That's wrong. Stop the server, close the socket and finish the parser.", *WORK[1:])
        closing = world.session(*WORK, "Thanks, that's all for today.")

        def forget():
            shutil.rmtree(world.home / "state" / "dream" / "hook", ignore_errors=True)

        repeating = [
            measure(world, "silent: an ordinary reply, 13 MB transcript", working),
            measure(world, "silent: a prompt with words of a sign-off", wordy),
            measure(world, "silent: it has asked in this session", closing),
        ]
        measure(world, "once a session: it speaks", closing, forget, speaks=True)
        assert world.json("status")["hook_error"] is None
        world.dream("run", "--backend", "rules")
        repeating.append(measure(world, "silent: finished, nothing due, as it found before", closing))
        measure(world, "once a close: finished, nothing due, first look", closing, forget)
    return int(max(repeating) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
