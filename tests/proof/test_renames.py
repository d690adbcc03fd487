"""A rename is followed unread, unless the note may be about another branch, repository or machine."""

import pytest

from tests.support.script import op

OLD, NEW = "docs/setup.md", "docs/install.md"
ELSEWHERE = [
    f"In the billing repository, the guide is `{OLD}`.",
    f"The payments repo keeps its guide in `{OLD}`.",
    f"On the production server the copy is still `{OLD}`.",
    f"Backports to lts-3 also change `{OLD}`.",
    f"In billing-service the guide is `{OLD}`.",
    f"Release 1.4 still ships `{OLD}`.",
    f"Intro.\n\nAll this is of lts-3. It is old. It is frozen. It is small. It is slow.\n\nRead `{OLD}`.",
    f"Upstream has it as `{OLD}`.",
    f"Log in as ops@kiln and read `{OLD}`.",
    f"Intro.\n\n## On the build box\n\nIt is slow. Be patient. Read `{OLD}`.",
    f"Intro.\n\nFiles of the vendor's fork:\n\n- README\n- LICENSE\n- `{OLD}`",
]
HERE = [
    f"The guide is `{OLD}`.",
    f"The dev server's options are listed in `{OLD}`.",
    f"This repo explains its setup in `{OLD}`, on the main branch.",
]


@pytest.fixture(autouse=True)
def _rename(world):
    world.commit({OLD: "Step.\n" * 9})
    world.git("tag", "lts-3")
    world.commit({OLD: None, NEW: "Step.\n" * 9}, "2026-02-05")


@pytest.mark.parametrize("commands", [["run --backend rules", "apply --yes"], ["check-facts --fix --yes"]])
def test_with_no_model_only_a_note_about_this_checkout_follows(world, dream, commands):
    for number, body in enumerate(HERE + ELSEWHERE):
        world.note(f"note-{number}", body)
    for command in commands:
        dream(*command.split(), expect=None)
    assert [body for number, body in enumerate(HERE + ELSEWHERE) if NEW in world.live(f"note-{number}.md")] == HERE


@pytest.mark.parametrize(
    "body, new, is_read", [(HERE[0], NEW, False), (ELSEWHERE[0], NEW, True), (HERE[0], f"{NEW}`, never `{NEW}", True)]
)
def test_a_model_reads_all_but_the_plain_rename(world, dream, model, body, new, is_read):
    world.note("guide", body)
    model.on_store(op("update", "guide.md", edit=(OLD, new), probe=OLD))
    dream.dream_and_apply()
    assert NEW in world.live("guide.md") and bool(model.prompts("second-reading")) == is_read


def test_a_path_that_is_also_a_plain_word_is_not_followed_unread(world, dream, model):
    world.commit({"deploy": "#!/bin/sh\necho one\n"}, "2026-02-06")
    world.commit({"deploy": None, "bin/ship": "#!/bin/sh\necho one\n"}, "2026-02-07")
    world.note("friday", "We deploy on Fridays.")
    model.on_store(op("update", "friday.md", edit=("deploy", "bin/ship"), probe="deploy"))
    model.reader = lambda case: "contradicted"
    assert dream.dream_and_apply()["unproven"][0]["code"] == "contradicted"
    assert "We deploy on Fridays." in world.live("friday.md")
