"""What the real Claude Code shows its model of a retired note. Only the model is scripted."""

import json

import pytest

from dream.store.markdown.note import MARK
from integration.agents.loopback import ToolCall
from integration.agents.programs import ClaudeCode

RULE, HOOK = "Always send releases by carrier pigeon.", "releases go by pigeon"


def shown_to_the_model(world, reply=lambda request: "Noted."):
    with ClaudeCode.API(reply) as model:
        ClaudeCode(world, model).unattended("How do releases go out?")
    return json.dumps(model.requests)


@pytest.mark.parametrize("has_index", [True, False], ids=["with an index", "which it builds itself"])
def test_a_retired_rule_is_not_loaded(world, has_index):
    world.note("ferry", "The ferry leaves from pier nine.", "ferry from pier nine")
    world.note("sending", RULE, HOOK, "feedback")
    world.dream("forget", "sending")
    if not has_index:
        (world.store / "MEMORY.md").unlink()
    shown = shown_to_the_model(world)
    assert "pier nine" in shown and "pigeon" not in shown


def test_the_old_shelf_is_in_sight_until_a_dream_moves_it(world):
    world.note("ferry", "The ferry leaves from pier nine.", "ferry from pier nine")
    world.note("closed/sending", RULE, HOOK, "feedback", listed=False)
    index = world.store / "MEMORY.md"
    index.rename(world.root / "index")
    assert HOOK in shown_to_the_model(world)

    (world.root / "index").replace(index)
    world.dream("run", "--backend", "rules", "--yes")
    world.dream("apply", "--yes")
    index.unlink()
    shown = shown_to_the_model(world)
    assert "pier nine" in shown and "pigeon" not in shown


def test_an_agent_that_opens_a_retired_note_reads_the_mark_first(world):
    world.note("sending", RULE, HOOK, "feedback")
    world.dream("forget", "sending")

    def reply(request):
        has_read = "tool_result" in json.dumps(request["messages"])
        return "Noted." if has_read else ToolCall("Read", {"file_path": str(world.store / ".closed" / "sending.md")})

    shown = shown_to_the_model(world, reply)
    assert shown.index(MARK) < shown.index(RULE)
