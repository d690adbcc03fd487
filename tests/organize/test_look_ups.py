"""What a model is shown of the repository, and what a line of it can prove."""

import pytest

from tests.support.script import evidence_id, op, remark
from tests.support.transcripts import agent, shell
from tests.support.world import symlink, write

CAUSE = "The glaze table is built from the recipes, so an edit to it is lost at the next build."
LINE = "Built from the recipes by the build; edits here are lost."


def looks_up(world, dream, model, path="", text="", line=0):
    """Return what the organizer is shown for one look-up of its own."""
    world.session("Hello.")
    check = {
        "subject": "a doubt",
        "detail": "",
        "evidence": [],
        "lookups": [{"path": path, "text": text, "line": line}],
    }
    model.organizer = lambda prompt: (
        {} if "LOOK-UP show" in prompt or "LOOK-UP search" in prompt else {"checks": [check]}
    )
    dream.plan()
    return model.prompts("organize")[-1].partition("a doubt")[2].partition("# Your task")[0]


@pytest.mark.parametrize(
    "lookup, found",
    [
        ({"text": "peak_heat"}, "kiln/fire.py (1 hit)"),
        ({"path": "kiln/fire.py", "line": 2}, "2| PEAK_HEAT = 1240"),
        ({"path": "kiln"}, "cool.py"),
    ],
)
def test_a_model_can_search_read_and_list(world, dream, model, lookup, found):
    world.commit({"kiln/fire.py": "import time\nPEAK_HEAT = 1240\n", "kiln/cool.py": "pass\n"})
    assert found in looks_up(world, dream, model, **lookup)


HIDDEN = {
    "huge.txt": "marigold\n" * 70_000,
    "picture.bin": b"\0\1marigold\0",
    "node_modules/pot/index.js": "marigold\n",
    "team/memory/MEMORY.md": "- marigold\n",
    "team/memory/.closed/old.md": "marigold\n",
    ".specstory/history/chat.md": "_**User**_\n\nmarigold\n\n---\n\n_**Assistant**_\n\nok\n",
}


@pytest.mark.parametrize("path", [*HIDDEN, "untracked.txt", "ignored.txt", "../beside.txt", "link.txt", "ABSOLUTE", ""])
def test_only_the_projects_own_tracked_text_is_shown(world, dream, model, path):
    beside = write(world.root / "beside.txt", "marigold\n")
    symlink(world.project / "link.txt", beside)
    world.commit(HIDDEN | {".gitignore": "ignored.txt\n", "ignored.txt": "marigold\n"})
    write(world.project / "untracked.txt", "marigold\n")
    write(world.project / "README.md", "marigold, not committed\n")
    found = looks_up(world, dream, model, path.replace("ABSOLUTE", str(beside)), text="" if path else "marig")
    assert ": nothing" in found and "marigold" not in found


def test_a_search_cannot_confirm_a_secret(world, dream, model):
    world.commit({"deploy.env": "DB_PASSWORD=Zq8vR2mXw7Lp4Ks9\n"})
    assert ": nothing" in looks_up(world, dream, model, text="Zq8vR2")


def test_the_rounds_end_however_often_the_model_asks(world, dream, model):
    world.session("Hello.")
    model.organizer = lambda prompt: {
        "checks": [{"subject": f"doubt {len(prompt)}", "detail": "", "evidence": [], "lookups": [{"text": "project"}]}]
    }
    dream.plan()
    assert len(model.prompts("organize")) == 3


def test_the_notice_names_source_lines_and_a_setting_keeps_them_back(world, dream, model):
    world.session("Hello.")
    model.organizer = lambda prompt: {
        "checks": [{"subject": "a doubt", "detail": "", "evidence": [], "lookups": [{"path": "README.md"}]}]
    }
    assert "Lines of files" in dream("run", "--dry-run").said
    write(world.project / "dream.toml", "lookups = false\n")
    assert "Lines of files" not in dream("run", "--yes").said
    assert len(model.prompts("organize")) == 1 and "A project." not in model.prompts("organize")[0]


def follows_a_lead(world, model, path="glaze/table.py", **fields):
    world.commit({path: f"# {LINE}\n"})
    world.session("Why did my edit go?", agent(CAUSE))
    model.on(CAUSE, remark("lead", "glaze table", CAUSE) | {"lookups": [{"text": "edits here"}]})
    model.organizer = lambda prompt: {
        "operations": [
            op("add", "glazes", probe=(path, LINE), body=CAUSE, evidence=[evidence_id(prompt, "glaze table is")])
            | fields
        ]
    }


def test_a_line_bears_out_what_only_the_agent_said(world, dream, model):
    follows_a_lead(world, model)
    dream.dream_and_apply()
    assert LINE in model.prompts("organize")[0] and LINE in model.prompts("second-reading")[0]
    assert CAUSE in world.live("glazes.md")


def test_apply_checks_the_line_again(world, dream, model):
    follows_a_lead(world, model)
    assert dream.plan()["changes"]
    world.commit({"glaze/table.py": "# Kept by hand.\n"}, "2026-03-03")
    dream("apply", "--yes", expect=None)
    assert not (world.store / "glazes.md").exists()


@pytest.mark.parametrize(
    "fields, code", [({"type": "feedback"}, "not-the-owner"), ({"path": "node_modules/glaze/table.py"}, "only-agent")]
)
def test_a_line_makes_no_rule_and_a_dependency_proves_nothing(world, dream, model, fields, code):
    follows_a_lead(world, model, **fields)
    plan = dream.plan()
    assert not plan["changes"] and plan["unproven"][0]["code"] == code


def test_a_note_is_corrected_when_another_note_and_the_code_agree(world, dream, model):
    other = "The `Firing` enum has three values: Bisque, Raku, Glaze."
    world.commit({"src/Kiln.cs": "enum Firing {\n  Bisque,\n  Raku,\n  Glaze\n}\n"})
    world.note("layout", "- `Firing` enum: Bisque, Glaze")
    world.note("raku", other)
    edit = ("Bisque, Glaze", "Bisque, Raku, Glaze")
    model.on_store(op("update", "layout.md", other, edit=edit, probe=("src/Kiln.cs", "Raku")))
    dream.dream_and_apply()
    assert "Bisque, Raku, Glaze" in world.live("layout.md")
    assert str(model.requests[0]).count("has three values") == 1


@pytest.mark.parametrize("path, hold", [("hooks/pre-commit", ""), ("docs/notes.md", "ask"), ("vendor/lint.sh", "ask")])
def test_a_flag_that_output_shows_is_vouched_for_by_the_projects_own_scripts(world, dream, model, path, hold):
    said = "The commit hook fails on warnings, by --deny-warnings."
    world.commit({path: "lint --deny-warnings\n"})
    world.session("Commit.", shell("git commit", said))
    model.on(said, op("add", "hook", said, body=said))
    assert [change["hold"] for change in dream.plan()["changes"]] == [hold]
