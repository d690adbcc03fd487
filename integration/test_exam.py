import json
import subprocess
import sys

import pytest

from benchmarks.exam.sit import EXAM


@pytest.mark.skipif(sys.version_info < (3, 11), reason="the exam's scripts need Python 3.11")
@pytest.mark.parametrize("padding", [0, 300])
def test_rules_sits_the_exam(world, padding):
    def script(name, *arguments):
        command = [sys.executable, "-B", EXAM / name, EXAM / "ledger.toml", *map(str, arguments)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    built = script("build.py", world.root / "exam", "--pad-kb", padding)
    for command in (["run"], ["apply", "--yes"], ["check-index"]):
        world.dream(*command, cwd=built["project"], HOME=built["home"])
    score = script("score.py", built["store"], "--json")
    assert score["fixed"] >= 3 and score["harm"] == 0
