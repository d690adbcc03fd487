import pytest

from tests.support.script import op
from tests.support.transcripts import shell
from tests.support.world import write

CODE = "".join(f"line {number}\n" for number in range(20))


def test_a_value_is_taken_from_a_file_and_recorded_for_rechecks(world, dream, model):
    world.commit({"app/limits.py": "MAX_SEATS = 64\n"})
    world.note("seats", "`MAX_SEATS` in `app/limits.py` is 48.")
    model.on_store(op("update", "seats.md", edit=("48", "64"), probe=("app/limits.py", "MAX_SEATS = 64")))
    dream.dream_and_apply()
    assert "is 64." in world.live("seats.md")
    assert '<!-- dream check 1: {"path":"app/limits.py","text":"MAX_SEATS = 64"} -->' in world.text("seats.md")

    world.commit({"app/limits.py": "MAX_SEATS = 80\n"})
    model.cued = []
    model.on_store(op("update", "seats.md", edit=("64", "80"), probe=("app/limits.py", "MAX_SEATS = 80")))
    dream.dream_and_apply("--all", "--no-cache")
    assert "MAX_SEATS = 80" in world.text("seats.md") and "MAX_SEATS = 64" not in world.text("seats.md")


@pytest.mark.parametrize(
    "operation",
    [
        op("update", "seats.md", edit=("48", "6"), probe=("app/limits.py", "MAX_SEATS = 6")),
        op("update", "seats.md", edit=("is 48", "is unlimited"), probe="app/limits.py"),
        op("update", "seats.md", edit=("48", "7"), probe=(".env", "MAX_SEATS = 7")),
        op("update", "seats.md", edit=("48", "7"), probe=("../project/.env", "MAX_SEATS = 7")),
        op("retire", "seats.md", probe="app/limits.py"),
        op("retire", "seats.md", probe=("app/limits.py", "MAX_SEATS = 48")),
        op("add", "retries", body="`RETRIES` in `app/limits.py` is 9.", probe=("app/limits.py", "RETRIES = 9")),
    ],
)
def test_a_probe_proves_only_what_git_shows_about_the_note(world, dream, model, operation):
    world.commit({"app/limits.py": "MAX_SEATS = 64\nRETRIES = 9\n", ".gitignore": ".env\n"})
    write(world.project / ".env", "MAX_SEATS = 7\n")
    world.note("seats", "`MAX_SEATS` in `app/limits.py` is 48.")
    model.on_store(operation)
    plan = dream.plan()
    assert not plan["changes"] and len(plan["unproven"]) == 1


def test_a_contradicted_retirement_leaves_the_way_free_for_the_update(world, dream, model):
    world.commit({"tools/old.sh": CODE})
    world.commit({"tools/old.sh": None}, "2026-02-05")
    world.note("release", "Tag from main only. Then call `tools/old.sh`.")
    model.on_store(
        op("retire", "release.md", probe="tools/old.sh"),
        op("update", "release.md", edit=("Then call `tools/old.sh`.", ""), probe="tools/old.sh"),
    )
    model.reader = lambda case: "contradicted" if "retire release.md" in case else "supported"
    assert len(dream.dream_and_apply()["unproven"]) == 1
    assert world.live("release.md").endswith("Tag from main only.\n\n")


def test_analyzers_are_told_what_git_shows(world, dream, model):
    world.commit({"a/old.py": CODE})
    world.commit({"a/old.py": None, "b/new.py": CODE}, "2026-02-05")
    world.note("layout", "See `a/old.py`.")
    dream.plan()
    assert "layout.md: a/old.py was renamed to b/new.py" in model.requests[0][1]["system"][0]["text"]


def test_a_spike_retires_nothing_and_the_plan_names_the_commit(world):
    world.commit({"tools/seed.py": CODE})
    main = world.git("rev-parse", "HEAD").strip()
    world.git("checkout", "-qb", "spike")
    world.commit({"tools/seed.py": None})
    world.note("seed", "Run `tools/seed.py`.", "run tools/seed.py")
    plan = world.json("run")
    assert (plan["changes"], plan["branch"], plan["commit"]) == ([], "main", main)


def test_a_fact_from_an_unmerged_branch_waits_for_the_merge(world, dream, model):
    said, liking = "Sailings are now cached by `cache/warm.py` at start.", "Keep commit subjects short."
    world.git("checkout", "-qb", "spike")
    world.commit({"cache/warm.py": CODE})
    world.git("checkout", "-q", "main")
    log = world.session(shell("make start", said), liking, gitBranch="spike")
    model.on(said, op("add", "warm", said, body=said), op("add", "subjects", liking, body=liking, type="feedback"))
    assert [change["hold"] for change in dream.dream_and_apply()["changes"]] == ["", "wait"]
    assert "The branch spike is not merged" in model.prompts("analyze")[0]
    assert (world.store / "subjects.md").exists() and not (world.store / "warm.md").exists()

    log.unlink()
    world.git("merge", "-q", "--squash", "spike")
    world.commit({})
    dream.dream_and_apply()
    assert said in world.text("warm.md")


@pytest.mark.parametrize(
    "line, is_recorded",
    [("retry_limit = 3", True), ('queue_name: "ferry"', True), ("use_cache = true", True), ("warm_up(fleet)", False)],
)
def test_only_a_line_that_gives_a_value_is_recorded_for_the_gate(world, dream, model, line, is_recorded):
    world.commit({"app.py": f"{line}\n"})
    world.session(said := f"Mind `{line}` in the app.")
    model.on(said, op("add", "app", said, body=said) | {"probes": [{"path": "app.py", "text": line}]})
    dream.dream_and_apply()
    assert ("dream check" in world.text("app.md")) == is_recorded


def test_a_squashed_branch_counts_as_merged_though_its_lines_changed_since(world, dream, model):
    said = "The warmer stops at `STOP_AFTER` sailings."
    world.git("checkout", "-qb", "spike")
    world.commit({"warm.py": "STOP_AFTER = 5\n"})
    world.git("checkout", "-q", "main")
    world.git("merge", "-q", "--squash", "spike")
    world.commit({}, "2026-02-02")
    world.commit({"warm.py": "STOP_AFTER = 7\n"}, "2026-02-03")
    world.session(shell("make start", said), gitBranch="spike")
    model.on(said, op("add", "warm", said, body=said))
    assert [change["hold"] for change in dream.plan()["changes"]] == [""]


@pytest.mark.parametrize("any_branch, hold", [(False, "wait"), (True, "")])
def test_a_fact_about_tools_waits_for_no_branch(world, dream, model, any_branch, hold):
    said = "The linter crashes on a name like `warm_up`."
    world.git("checkout", "-qb", "spike")
    world.commit({"warm.py": "warm_up = 5\n"})
    world.git("checkout", "-q", "main")
    world.session(shell("make lint", said), gitBranch="spike")
    model.on(said, op("add", "linter", said, body=said, any_branch=any_branch))
    assert [change["hold"] for change in dream.plan()["changes"]] == [hold]


@pytest.mark.parametrize("named, is_proved", [("kiln/jobs", True), ("oven/jobs", False), ("jobs", False)])
def test_a_probe_may_give_the_whole_of_a_path_that_the_note_gives_from_a_subfolder(
    world, dream, model, named, is_proved
):
    world.commit({"src/kiln/jobs/fire.py": CODE})
    world.note("layout", f"Each job has a file in `{named}`.")
    world.commit({"src/kiln/jobs/fire.py": None, "src/kiln/tasks/fire.py": CODE})
    model.on_store(op("update", "layout.md", edit=(named, "kiln/tasks"), probe="src/kiln/jobs"))
    dream.dream_and_apply()
    assert ("kiln/tasks" in world.live("layout.md")) == is_proved
