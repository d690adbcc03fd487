import json
import re

import pytest

from tests.support.script import Script, op, stage_of

MOVED = "The dev server port is 8123 now."


@pytest.fixture
def run(world):
    world.note("dev-server", "The dev server listens on port 8000.")
    world.session(MOVED)
    return world.root / "run"


def answer_all(run, script):
    """Answers from each request file alone, and returns the stages that it answered."""
    stages = []
    for request in sorted((run / "requests").iterdir()):
        text, path = request.read_text("utf-8"), run / "answers" / f"{request.stem}.json"
        assert str(path) in text
        if not path.exists():
            stages.append(stage_of(json.loads(re.findall(r"```json\n(.*)\n```", text)[-1])))
            path.write_text(json.dumps({"request": request.stem, **script.answer(stages[-1], text)}))
    return stages


def test_a_dream_in_rounds(world, run):
    script = Script()
    script.on(MOVED, op("add", "moved", MOVED, body="The dev server has moved."))
    script.on(MOVED, op("update", "dev-server.md", "misquoted", edit=("8000", "8123")))
    script.repairer = lambda _: [
        {"number": 1, "operation": op("update", "dev-server.md", MOVED, edit=("8000", "8123"))}
    ]
    assert "Waiting for 2 answers" in world.quickly("run", "--backend", "agent", "--out", run, expect=3).stderr
    rounds = [answer_all(run, script)]
    while (resumed := world.quickly("run", expect=None)).returncode == 3:
        assert "tokens in" not in resumed.said
        rounds.append(answer_all(run, script))
    assert rounds == [["analyze", "analyze"], ["repair"], ["organize"], ["second-reading"]]
    world.quickly("apply", "--yes")
    assert "8123" in world.live("dev-server.md")


@pytest.mark.parametrize(
    "written, why",
    [
        ("", "it is empty"),
        ("Done!", "not JSON"),
        ('{"summary": "x"}', "missing required field `health`"),
        ('{"request": "other"}', "answers another request"),
    ],
)
def test_a_refused_answer_is_explained(world, run, written, why):
    world.quickly("run", "--backend", "agent", "--out", run, expect=3)
    answer_all(run, Script())
    next((run / "answers").iterdir()).write_text(written)
    said = world.quickly("run", "--out", run, expect=3).stderr
    assert why in said and "Waiting for 1 answer:" in said


def test_an_answer_as_windows_or_a_chat_saves_it_is_read(world, run):
    world.quickly("run", "--backend", "agent", "--out", run, expect=3)
    answer_all(run, Script())
    for path in (run / "answers").iterdir():
        path.write_text(f"```json\r\n{path.read_text()}\r\n```\r\n", "utf-16")
    assert "organize-" in world.quickly("run", "--out", run, expect=3).stderr
