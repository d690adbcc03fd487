"""Nothing inside a code fence is a note's structure."""

import pytest

from tests.support.proof import outcome
from tests.support.script import op

SAMPLE = "---\nlayout: post\n---\n## History\n[home]: index\n<!-- more -->\n<img>\n[next](page.md)"
SAID = f"Posts start like this:\n{SAMPLE}"


@pytest.mark.parametrize("mark", ["```", "~~~"])
def test_a_fenced_sample_is_stored_whole_and_stays_live(world, dream, model, mark):
    body = f"Posts start with:\n\n{mark}\n{SAMPLE}\n{mark}\n\nThe rest is free."
    world.session(SAID)
    model.on("Posts start", op("add", "posts", SAID, body=body))
    dream.dream_and_apply()
    assert world.text("posts.md").endswith(f"\n{body}\n")
    assert "The rest is free." in world.quickly("recall", "posts").stdout


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("layout: page", "---\nlayout: post\n---", "ready"),
        ("layout: page", "layout: post\n```\n## History\n```", "markup"),
        ("Posts are short.", "Posts start:\n```\n---\n```", "ready"),
        ("Posts are short.", "Posts start:\n```\nlayout\n```\n---", "markup"),
    ],
)
def test_an_edit_is_judged_where_it_lands(world, old, new, expected):
    world.note("posts", "Posts are short.\n\n```\nlayout: page\n```")
    world.session(SAID)
    assert outcome(world, op("update", "posts.md", SAID, edit=(old, new))) == expected
