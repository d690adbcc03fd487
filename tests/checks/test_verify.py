import json

import pytest


@pytest.fixture
def run(world):
    world.session("One.")
    world.session("Two.")
    world.quickly("export", "--out", world.root / "run")
    world.quickly("analyze", world.root / "run")
    return world.root / "run"


def rewrite(path, change):
    content = json.loads(path.read_text("utf-8"))
    change(content)
    path.write_text(json.dumps(content))


def test_an_honest_nothing_passes(world, run):
    assert world.quick_json("verify", run) == {"ok": True, "gaps": [], "partial": []}


@pytest.mark.parametrize(
    "damage, problem",
    [
        (lambda one, _: one.unlink(), "has no answer"),
        (lambda one, _: one.write_text(""), "is empty"),
        (lambda one, _: one.write_text("## Store health\n"), "not valid"),
        (lambda one, _: rewrite(one, lambda p: p["answer"].pop("retire")), "not valid"),
        (lambda one, _: rewrite(one, lambda p: p["answer"].update(summary="")), "is empty"),
        (lambda one, two: one.write_bytes(two.read_bytes()), "for other text"),
        (
            lambda one, _: (one.parent.parent / "corpus" / f"{one.stem}.txt").write_text("Other."),
            "changed after the export",
        ),
        (lambda one, _: rewrite(one.parent.parent / "manifest.json", lambda m: m["units"].pop(0)), "in no unit"),
    ],
)
def test_a_gap_fails(world, run, damage, problem):
    damage(*sorted((run / "proposals").glob("session*.json")))
    assert problem in world.quickly("verify", run, expect=1).stdout
    world.quickly("organize", run, expect=2)


def test_a_folder_that_is_no_run_is_an_error(world):
    assert "is not a run" in world.quickly("verify", world.root, expect=2).stderr
