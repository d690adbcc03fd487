"""The real Claude Code tells its model where its memory is, and dream must name the same folder."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from integration.agents.programs import ClaudeCode, need
from tests.support import world as world_module
from tests.support.claude_stores import CASES, MANAGED


def with_own_etc(world):
    """Return a prefix under which a command sees the test's folder as /etc. No other process does."""
    prefix = [need("unshare"), "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"', str(world.root / "etc")]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    return prefix


@pytest.mark.parametrize("name", CASES)
def test_both_pick_the_same_folder(world, name):
    start, env, store = CASES[name].set_up(world)
    prefix = with_own_etc(world) if MANAGED in CASES[name].files else []
    with ClaudeCode.API(lambda request: "Noted.") as model:
        claude = ClaudeCode(world, model)
        env = claude.env | env | ({"DREAM_MANAGED_SETTINGS": ""} if prefix else {})
        options = {"cwd": start, "env": env, "input": b"", "capture_output": True, "check": True, "timeout": 60}
        subprocess.run([*prefix, claude.path, "-p", "Hello."], **options)
    loaded = re.search(r"memory[^`]{0,30} at `([^`]*)`", json.dumps(model.requests))[1]
    chosen = json.loads(subprocess.run([*prefix, *world_module.COMMAND, "status", "--json"], **options).stdout)["store"]
    assert Path(loaded) == Path(chosen) == store
