"""One bad field in a log's first record must not cost the session."""

import pytest

from tests.sources import test_codex as codex
from tests.sources import test_dsh as dsh
from tests.sources import test_pi as pi
from tests.support.transcripts import folder_key, said_by, user


@pytest.mark.parametrize("junk", [7, "x", "/\0", "/a" * 100_000], ids=["number", "relative", "nul", "endless"])
def test_where_the_directory_is_junk_a_later_record_or_the_folder_decides(world, junk):
    world.session(user("claude", cwd=junk), "code")
    codex.rollout(world, "a", [("turn_context", {"cwd": str(world.project)}), codex.typed("codex")], cwd=junk)
    dsh.log(world, "session-1", [dsh.message("dsh")], cwd=junk)
    pi.log(world, "a", [pi.entry(1, None, "user", "pi")], cwd=junk)
    for folder in (world.home / ".dsh/sessions/--any--", world.home / ".pi/agent/sessions/--any--"):
        folder.rename(folder.with_name(folder_key(world.project, "dsh" if ".dsh" in folder.parts else "pi")))
    assert sorted(said_by(world.export()[1], "owner")) == ["claude", "code", "codex", "dsh", "pi"]


def test_junk_does_not_pass_for_the_end_of_an_inherited_history(world):
    codex.rollout(world, "a", [codex.typed("codex")], subagent_history_start_ordinal="x")
    pi.log(world, "a", [pi.entry(1, None, "user", "pi")], parentSession="/gone.jsonl", timestamp=["x"])
    assert sorted(said_by(world.export()[1], "owner")) == ["codex", "pi"]


def test_an_original_that_cannot_be_read_does_not_cost_its_fork(world):
    fork = codex.rollout(world, "fork", [codex.event("user_message", message="own")], old=True, forked_from_id="one")
    fork.with_name("rollout-one.jsonl").mkdir()
    assert said_by(world.export()[1], "owner") == ["own"]
