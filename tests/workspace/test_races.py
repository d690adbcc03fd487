"""Two commands at once lose nothing, pay for nothing twice, and undo no decision."""

import json
import threading
from pathlib import Path

import pytest

from tests.support import faults
from tests.support.script import op
from tests.support.terminal import Terminal
from tests.support.world import file_bytes, require_posix

RULE = "Never force-push the release branch."
MOVED = "The dev server port is 8123 now."


@pytest.fixture
def meanwhile(world, model):
    """Runs something once, while a dream waits for its answer at that stage. Returns a list for the result."""

    def at(stage, action):
        results, once = [], threading.Lock()

        def interrupt(asked, _prompt):
            if asked == stage and once.acquire(blocking=False):
                results.append(action())

        model.fault = interrupt
        return results

    return at


def test_two_applies_at_once_write_once(world, dream):
    trial = faults.Trial(world, dream, faults.apply)
    trial.reset()
    both = [world.start(*trial.command) for _ in "ab"]
    assert sorted(process.communicate() and process.returncode for process in both) in ([0, 0], [0, 2])
    assert trial.files() == trial.new
    dream("undo", "--yes")
    assert trial.files() == trial.old


def test_a_second_dream_waits_for_the_run_that_it_would_resume(world, dream, model, meanwhile):
    def start_another():
        process = world.start("run", "--yes", **model.env)
        return process, process.stderr.readline()

    world.session(RULE)
    model.on(RULE, op("add", "force", RULE, body=RULE, type="feedback"))
    results = meanwhile("analyze", start_another)
    dream.plan()
    ((second, said),) = results
    assert "Another dream command is working in" in said
    assert second.communicate() and second.returncode == 0 and len(model.prompts("analyze")) == 1
    dream("apply", "--yes")
    assert world.text().count("force.md") == 1


def test_what_two_dreams_find_side_by_side_is_all_applied(world, dream, model, meanwhile):
    world.note("dev-server", "The dev server listens on port 8000.")
    world.session(MOVED, RULE)
    model.on(MOVED, op("update", "dev-server.md", MOVED, edit=("8000", "8123")))
    meanwhile("organize", lambda: world.dream("run", "--backend", "rules"))
    dream.plan()
    dream(*world.yes_to_all())
    assert "8123" in world.live("dev-server.md") and "force-push" in world.text()
    dream("check-index")


@pytest.mark.parametrize("stage", ["analyze", "organize"])
def test_a_change_refused_during_a_dream_stays_refused(world, dream, meanwhile, stage):
    world.note("dev-server", "The dev server listens on port 8000.")
    world.session(RULE)
    first = dream.plan("--backend", "rules")
    (change,), before = first["changes"], file_bytes(world.store)
    meanwhile(stage, lambda: world.dream("apply", first["run"], "--skip", change["id"], "--yes"))
    dream.dream_and_apply()
    assert file_bytes(world.store) == before and not json.loads(dream("review", "--json").stdout)["changes"]


def test_clean_leaves_a_run_that_is_at_work(world, dream, meanwhile):
    world.session(RULE)
    results = meanwhile("analyze", lambda: world.dream("clean").said)
    run = Path(dream.plan()["run"])
    assert "Removed 0 run directories" in results[0] and str(run) in results[0]
    dream("verify", run)
    assert "Removed 1 run directory" in dream("clean").stdout


def test_a_change_put_off_during_a_dream_stays_put_off(world, dream, meanwhile):
    def put_off():
        with Terminal(world, "review", first["run"]) as terminal:
            terminal.press("l")
            terminal.finish()

    require_posix("a pseudo-terminal")
    world.session(RULE)
    first = dream.plan("--backend", "rules")
    meanwhile("organize", put_off)
    dream.plan()
    assert "Nothing to apply" in dream("apply", "--yes").stdout


@pytest.mark.parametrize("is_chosen", [False, True])
def test_a_change_refused_while_apply_asks_stays_refused(world, dream, is_chosen):
    world.session(RULE, "Always squash commits before merging.")
    refused, other = (change["id"] for change in dream.plan("--backend", "rules")["changes"])
    with Terminal(world, "apply", "--only", f"{other},{refused}" if is_chosen else other) as terminal:
        terminal.wait_for("[y/N]")
        dream("apply", "--skip", refused, "--index-only", "--yes")
        terminal.type("y\n")
        terminal.wait_for("Another command decided" if is_chosen else "Applied 1 change")
    dream("apply", "--yes", "--only", other, expect=0 if is_chosen else 2)
    assert world.text().count("](") == 1 and refused not in dream("review", "--list").stdout
