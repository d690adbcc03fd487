"""A command's time as a ratio to a bare interpreter's start."""

import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

DREAM = str(Path(sysconfig.get_path("scripts")) / "dream")


def timed(world, command, stdin=b""):
    start = time.perf_counter()
    result = subprocess.run(command, input=stdin, cwd=world.project, env=world.env, capture_output=True, check=True)
    return time.perf_counter() - start, result.stdout


def against_a_bare_start(world, title, arguments, stdin, is_right, rounds, before=lambda: None):
    """Each call is paired with a bare start, so that a busy machine slows both."""
    bare, ours = [], []
    for _ in range(rounds):
        before()
        bare.append(timed(world, [sys.executable, "-c", "pass"])[0])
        seconds, output = timed(world, [DREAM, *arguments], stdin)
        assert is_right(output), title
        ours.append(seconds)
    ratio = statistics.median(ours) / statistics.median(bare)
    print(f"{title:<58} {statistics.median(ours) * 1e3:6.0f} ms {ratio:5.1f}x")
    return ratio
