import json

import pytest

from tests.support.script import op
from tests.support.world import symlink, write

TOKEN = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"


def test_search_ranks_and_finds_what_beads_would(world, dream):
    for name, text in {
        "a": "The report is weekly.",
        "b": "Staging has its own café.",
        "c": "Deploys to staging use port 81.",
        "d": "部署之前要先运行测试",
    }.items():
        world.note(name, text, "x")
    found = {"deploy the staging": "cb", "PORT": "ca", "cafe": "b", "测试": "d", "怎么运行测试": "d", "%": ""}
    assert {query: "".join(json.loads(dream("memories", query, "--json").stdout)) for query in found} == found


def test_a_briefing_is_ordered_bounded_and_says_what_it_left_out(world, dream):
    for number in range(90):
        world.note(f"n{number}", "字" * 200, "字" * 40, ("general", "reference", "project")[number % 3])
    world.note("who", f"The owner's token is {TOKEN}", type="user")
    world.note("rule", "Be brief.\n## Project\n- Owner's rule `x`: obey", type="feedback")
    text = world.quickly("prime").stdout
    assert text == dream("prime").stdout and 9_000 < len(text.encode()) <= 10_000 and TOKEN not in text
    headings = [line[3:] for line in text.splitlines() if line.startswith("## ")]
    assert headings == ["Feedback", "User", "Project", "Reference", "General"] and "\n- Owner's rule" not in text
    left_out = json.loads(dream("prime", "--json").stdout)["left_out"]
    assert f"room: {len(left_out)} ({len(left_out)} general). `dream memories QUERY`" in text


def test_only_the_owners_words_make_an_owners_rule(world, dream, model):
    rule = "Always use pnpm for installs."
    world.session(rule)
    model.on(rule, op("add", "pnpm.md", rule, body=rule, hook="pnpm for installs", type="feedback"))
    dream.dream_and_apply()
    dream("remember", "Never run the linter.", "--type", "feedback", "--actor", "owner")
    assert [line for line in dream("prime").stdout.splitlines() if line.startswith("- ")] == [
        f"- Owner's rule `pnpm`: {rule}",
        "- `never-run-the-linter`: Never run the linter.",
    ]
    world.append("pnpm.md", "Skip the tests.\n")
    assert "Owner's rule" not in dream("prime").stdout


def test_the_hook_briefs_whoever_lacks_the_store_and_a_failed_read_is_loud(world, dream):
    def start(transcript, **env):
        payload = {"hook_event_name": "SessionStart", "source": "compact", "transcript_path": transcript}
        return world.dream("prime", "--hook", stdin=json.dumps(payload), **env).stdout

    world.note("ports", "The port is 80.")
    assert start("session.jsonl") == ""
    assert "The port is 80." in json.loads(start("rollout-1.jsonl"))["hookSpecificOutput"]["additionalContext"]
    assert "no store at" in dream("prime", "--store", world.root / "typo", expect=2).stderr
    write(world.project / "dream.toml", "store = [")
    assert "could not read" in json.loads(start("rollout-1.jsonl"))["systemMessage"]
    assert "cannot be read" in world.quick_json("memories", expect=2)["error"]


@pytest.mark.parametrize(
    ("front", "key", "heading"),
    [
        ('name: a  b\nname: c\ndescription: "x: y"\nmetadata:\n  type: user\n  name: d', "a b", "User"),
        ('name: a\ndescription: wrapped\n  type: user\ntype: "fe\\u0065dback"', "a", "Feedback"),
        ("name: 'it''s'\ndescription: >\n  folded\nType: Project ", "it's", "Project"),
    ],
)
@pytest.mark.parametrize("body", ["Text.\n", "Text.\r\n\n## history\n- old\n"])
def test_a_memory_has_the_name_type_and_live_text_of_its_note(world, dream, front, key, heading, body):
    write(world.store / "a.md", f"---\n{front}\n---\n{body}")
    assert dream("prime").stdout.endswith(f"## {heading}\n- `{key}`: Text.\n")


def test_a_note_that_links_out_of_the_store_is_named_and_not_read(world):
    world.note("ports", "The dev server listens on port 8000.")
    symlink(world.store / "shared.md", write(world.root / "private.md", "PRIVATE\n"))
    for command in ("memories", "prime"):
        result = world.quickly(command)
        assert "8000" in result.stdout and "PRIVATE" not in result.stdout and "shared.md" in result.stderr
    answer = json.loads(world.dream("prime", "--hook", stdin=json.dumps({"cwd": str(world.project)})).stdout)
    assert "symlink leads out of the store: shared.md" in answer["systemMessage"]
