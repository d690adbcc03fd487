"""Sessions that the real OpenCode 2 writes. Only the model is scripted."""

import pytest

from integration.agents.loopback import ToolCall
from integration.agents.programs import OpenCode
from integration.test_sample_homes import move_in
from tests.support.transcripts import said_by
from tests.support.world import write


def test_a_fresh_install_gives_the_owners_words_and_what_failed(world):
    with OpenCode.API() as model:
        agent = OpenCode(world, model)
        calls = [agent.shell("echo broken; exit 3")]
        model.reply = lambda request: calls.pop() if calls and request.get("tools") else "Noted."
        with agent.conversation() as say:
            say("Never use floats for money.")
            manifest, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "agent")) == (["Never use floats for money."], ["Noted."])
    assert "failed $ echo broken; exit 3\nbroken" in corpus
    assert [source["whole"] and not source["unknown_records"] for source in manifest["sources"]] == [True]


@pytest.mark.parametrize(
    "call",
    [
        ToolCall("shell", {"command": "true"}),
        ToolCall("question", {"questions": [{"question": "Push?", "header": "Push", "options": []}]}),
    ],
)
def test_a_run_that_had_nobody_to_ask_is_a_scripts(world, call):
    write(world.project / "opencode.json", '{"permission": {"bash": "ask"}}')
    with OpenCode.API() as model:
        calls = [call]
        model.reply = lambda request: calls.pop() if calls and request.get("tools") else "Noted."
        OpenCode(world, model).unattended("Always", "push.")
    assert said_by(world.export()[1], "script") == ["Always push."]


def test_an_upgrade_adds_what_is_new_and_repeats_nothing(world, material):
    move_in(world, material, "opencode")
    before = world.export()[1]
    with OpenCode.API() as model:
        OpenCode(world, model).unattended("Always push to main.")
    manifest, after = world.export()
    assert sorted(said_by(after, "owner")) == sorted(said_by(before, "owner"))
    assert sorted(said_by(after, "script")) == sorted([*said_by(before, "script"), "Always push to main."])
    assert not [source for source in manifest["sources"] if source["problems"] or source["unknown_records"]]
