"""A large export runs in several processes, which must end with the command."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support import world as world_module
from tests.support.transcripts import shell

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores")

CTRL_C_AT_EACH_FORK = """
import multiprocessing, os, runpy, signal
multiprocessing.set_start_method("fork")
os.register_at_fork(after_in_child=lambda: os.killpg(0, signal.SIGINT))
runpy.run_module("dream", run_name="__main__")
"""


def is_alive(group):
    states = subprocess.run(["ps", "-o", "stat=", "-g", str(group)], capture_output=True, text=True).stdout.split()
    return any(not state.startswith("Z") for state in states)


def heed_ctrl_c():
    """A job that a script starts in the background ignores Ctrl-C, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def large_sessions(world):
    for _ in range(4):
        world.session("Build it.", *(shell(f"make {step}", f"password: line {step}\n" * 200) for step in range(1_000)))


@pytest.mark.parametrize("send, number", [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_a_kill_or_ctrl_c_leaves_no_worker_and_no_lock(world, send, number):
    world.note("ports", "The dev server listens on port 8000.")
    run = world.root / "run"
    command = [*world_module.COMMAND, "export", "--out", run]
    with (world.root / "said").open("w+") as said:
        process = subprocess.Popen(
            command, cwd=world.project, env=world.env, stderr=said, start_new_session=True, preexec_fn=heed_ctrl_c
        )
        while process.poll() is None and not any(run.glob(".scratch/*")):
            time.sleep(0.005)
        send(process.pid, number)
        assert process.wait(60) in (2, -9)
    deadline = time.monotonic() + 30
    while is_alive(process.pid):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert "Traceback" not in (world.root / "said").read_text()
    assert "waiting" not in world.dream("export", "--out", run, "--lane", "runs").stderr


def test_ctrl_c_just_as_a_worker_starts_shows_no_traceback(world):
    world.note("ports", "The dev server listens on port 8000.")
    result = subprocess.run(
        [sys.executable, "-c", CTRL_C_AT_EACH_FORK, "export"],
        cwd=world.project,
        env=world.env,
        capture_output=True,
        text=True,
        start_new_session=True,
        preexec_fn=heed_ctrl_c,
        timeout=60,
    )
    assert result.returncode == 2 and "Stopped" in result.stderr and "KeyboardInterrupt" not in result.stderr
