"""The real `bd` 0.62, with MariaDB in Dolt's place, as the outside material's tools/with-bd.sh runs it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.beads.test_store import MEMORIES, SAID, propose
from tests.support.script import op
from tests.support.world import write

# Read before a test moves HOME.
_CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("DREAM_BD_CACHE") or _CACHES / "dream-bd")


@pytest.fixture
def bd(material, world):
    if not all((CACHE / name).exists() for name in ("beads.done", "mariadb.done")):
        pytest.skip("needs bd; see .ci/install/beads.sh")
    # The server lives as long as the wrapped command, which waits for its input to close.
    command = ["bash", material / "tools" / "with-bd.sh", world.project, "sh", "-c", 'echo "$PATH"; cat']
    env = world.env | {"DREAM_BD_CACHE": str(CACHE), "TMPDIR": "/tmp"}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        world.env["PATH"] = server.stdout.readline().strip()
        assert shutil.which("bd", path=world.env["PATH"]), "with-bd.sh did not start"

        def call(*arguments):
            run = subprocess.run(["bd", "--sandbox", *arguments], cwd=world.project, env=world.env, capture_output=True)
            assert run.returncode == 0, run.stderr.decode()
            return run.stdout.decode()

        yield call


def test_bd_prime_shows_a_dream_and_its_undo(bd, world, model, dream):
    for key, text in (MEMORIES | {"project.odd key/語": "--no-verify is banned.\n## History\n- kept "}).items():
        bd("remember", f"--key={key}", "--", text)
    rows, primed = bd("--json", "kv", "list"), bd("prime")
    injected = json.loads(dream("status", "--json").stdout)["index"]["characters"]
    assert primed[primed.index("### feedback.no-db-mocks") :][:injected].endswith("nightly import.\n\n\n")

    propose(world, model)
    plan = dream.plan()
    assert len(plan["changes"]) == 3 and bd("--json", "kv", "list") == rows
    world.dream("apply", "--yes")
    after = bd("prime")
    assert "### project.port\nThe dev server listens on port 8123.\n\n" in after
    assert f"### feedback.squash\n{SAID[2]}\n\n" in after
    assert "8000" not in after and "heron" not in after and "recorded:" not in after
    assert "It runs the nightly import." in bd("kv", "list") and "port 8000" in bd("kv", "list")
    world.dream("check-index")

    world.dream("undo", "--yes")
    assert (bd("--json", "kv", "list"), bd("prime")) == (rows, primed)

    dream("apply", "--yes")
    for change in plan["changes"]:
        dream("undo", change["id"], "--yes")
    assert bd("prime") == primed


def test_a_merge_and_a_split_reach_bd(bd, model, dream):
    bd("remember", "--key=deploy", "--", "Deploys go through the heron gateway.")
    bd("remember", "--key=deploys", "--", "Deploys go through the heron gateway. They need the VPN.")
    bd("remember", "--key=misc", "--", "The wiki is on the intranet. Invoices are sent monthly.")
    rows = bd("--json", "kv", "list")
    model.on_store(
        op("merge", "deploys.md", other="deploy.md"),
        op("split", "misc.md", edit=("Invoices are sent monthly.", ""), other="invoices"),
    )
    dream.dream_and_apply()
    assert json.loads(bd("--json", "memories")) == {
        "deploy": "Deploys go through the heron gateway.\n\nThey need the VPN.",
        "invoices": "Invoices are sent monthly.",
        "misc": "The wiki is on the intranet.",
    }
    assert not dream.plan()["changes"]
    dream("undo", "--yes")
    assert bd("--json", "kv", "list") == rows


def test_an_issue_that_bd_closed_is_a_lead(bd, world, model, dream):
    reason = "Removed the queue script; it is no longer used."
    write(world.project / ".git" / "info" / "exclude", ".beads\n")
    world.commit({"bin/queue.sh": "redis\n"})
    bd("remember", "--key=queue", "--", "bin/queue.sh starts the Redis queue.")
    bd("create", "Drop the Redis queue", "--id=t-1")
    bd("create", "An open walrus", "--id=t-2")
    bd("close", "t-1", f"--reason={reason}")
    model.on(reason, op("retire", "queue.md", reason, probe="bin/queue.sh"))
    corpus = world.export("--lane", "issues")[1]
    assert reason in corpus and "walrus" not in corpus
    assert not dream.plan("--lane", "issues")["changes"]

    world.git("rm", "-q", "bin/queue.sh")
    world.git("commit", "-qm", "Drop the queue")
    [retire] = dream.dream_and_apply("--lane", "issues", "--all")["changes"]
    assert retire["hold_codes"] == ["may-be-rule"] and "Redis" in bd("prime")
    dream("apply", "--yes", "--only", retire["id"])
    assert "Redis" not in bd("prime")


def test_a_rig_without_a_database_does_not_reach_the_towns(bd, world):
    bd("remember", "--key=town", "--", "The mayor holds the lantern.")
    write(world.project / "rig" / ".beads" / "README.md", "")
    assert "bd answers for" in world.dream("status", "--store", "rig/.beads", expect=2).stderr
