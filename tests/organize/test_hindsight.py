"""What no single analyzer can see: other sessions, and earlier dreams."""

import shutil

import pytest

from tests.support import transcripts
from tests.support.script import evidence_id, op, proposal_id, remark
from tests.support.world import file_bytes

PLAN = "The archive moves to the parquet format."
REVERSAL = "Forget that format thing."


def says_port(world, model, port, day, old=8000):
    said = f"The dev server port is {port} now."
    world.session(said, day=day)
    model.on(said, op("update", "dev-server.md", said, edit=(str(old), str(port))))


@pytest.fixture
def server(world):
    world.note("dev-server", "The dev server listens on port 8000.", "port 8000")


def test_of_a_value_changed_twice_the_later_stands(world, dream, model, server):
    says_port(world, model, 8222, "2026-03-09")
    says_port(world, model, 8111, "2026-03-02")
    plan = dream.dream_and_apply()
    assert "8222" in world.live("dev-server.md") and "8111" not in world.text("dev-server.md")
    assert "later evidence" in plan["declined"][0]["why"]
    assert model.prompts("organize")[0].index("8111") < model.prompts("organize")[0].index("8222")


def test_edits_of_different_words_in_one_sentence_both_land(world, dream, model):
    world.note("importer", "The importer reads 500 rows a batch with a timeout of 30 seconds.")
    for said, edit in (
        ("The importer batch is 800 rows now.", ("500", "800")),
        ("The importer timeout is 45 now.", ("30", "45")),
    ):
        world.session(said)
        model.on(said, op("update", "importer.md", said, edit=edit))
    dream.dream_and_apply()
    assert "reads 800 rows a batch with a timeout of 45 seconds" in world.live("importer.md")


def test_backlog_read_later_does_not_overwrite_a_newer_fact(world, dream, model, server):
    says_port(world, model, 8222, "2026-03-09")
    dream.dream_and_apply()
    says_port(world, model, 8111, "2026-03-02", old=8222)
    assert dream.plan()["unproven"][0]["code"] == "note-is-newer"
    says_port(world, model, 8333, "2026-03-10", old=8222)
    dream.dream_and_apply()
    assert "8333" in world.live("dev-server.md")


@pytest.mark.parametrize(
    "text, front, is_newer",
    [
        ("Since 2026-04-01 the dev server listens on port 8000.", "", True),
        ("The dev server listens on port 8000 (checked 1 April 2026).", "", True),
        ("The dev server listens on port 8000.", "modified: 2026-04-01T10:00:00Z\n", True),
        ("The dev server listens on port 8000 until 2026-04-01.", "", False),
        ("The dev server listens on port 8000.", "modified: 2026-01-01\n", False),
    ],
)
def test_a_facts_own_date_is_evidence(world, dream, model, text, front, is_newer):
    world.note("dev-server", text, front=front)
    says_port(world, model, 8111, "2026-03-02")
    assert bool(dream.plan()["unproven"]) == is_newer


def test_git_dates_a_line_but_the_stores_first_commit_does_not(world, dream, model, server):
    world.git("init", "-q", cwd=world.store)
    world.commit({}, "2026-04-01", cwd=world.store)
    says_port(world, model, 8111, "2026-03-02")
    assert dream.plan()["changes"]
    world.commit(
        {"dev-server.md": world.text("dev-server.md").replace("8000.", "8000, on IPv4.")}, "2026-04-02", world.store
    )
    assert "git says 2026-04-02" in dream.plan()["unproven"][0]["why"]


def plan_and_reversal(world, model):
    model.on(PLAN, op("add", "archive-format", PLAN, body=PLAN))
    model.on(REVERSAL, remark("reversal", "format", REVERSAL))
    world.session(REVERSAL, day="2026-03-09")


def test_the_organizer_joins_a_plan_with_its_reversal(world, dream, model):
    plan_and_reversal(world, model)
    world.session(PLAN, "Routine talk that no proposal quotes.")
    model.organizer = lambda prompt: {"drop": [{"proposal": proposal_id(prompt, "parquet"), "reason": "Called off."}]}
    plan = dream.plan()
    assert not plan["changes"] and "Called off." in plan["declined"][0]["why"]
    assert REVERSAL in model.prompts("organize")[0] and "Routine talk" not in model.prompts("organize")[0]


@pytest.mark.parametrize("in_an_earlier_dream", [False, True])
def test_a_reversal_holds_even_if_the_organizer_misses_it(world, dream, model, in_an_earlier_dream):
    plan_and_reversal(world, model)
    if in_an_earlier_dream:
        dream.dream_and_apply()
    world.session(PLAN)
    model.reader = lambda case: "contradicted" if REVERSAL in case else "supported"
    assert not dream.dream_and_apply()["changes"] and REVERSAL in model.prompts("organize")[-1]
    assert not (world.store / "archive-format.md").exists()


def test_a_waiting_change_is_read_again_when_a_later_dream_finds_its_reversal(world, dream, model):
    model.reader = lambda case: "contradicted" if REVERSAL in case else "supported"
    model.on(PLAN, op("add", "archive-format", PLAN, body=PLAN))
    world.session(PLAN)
    assert dream.plan()["changes"]
    plan_and_reversal(world, model)
    assert not dream.plan()["changes"]


def test_the_second_reader_can_tell_which_day_is_tuesday(world, dream, model):
    sentence, said = "Since 2026-03-03 thumbnails are rendered on upload.", "Undo what we did on Tuesday."
    world.note("thumbnails", f"{sentence} They are square.")
    world.session(said, day="2026-03-06")
    model.on(said, op("update", "thumbnails.md", said, edit=(sentence, "")))
    dream.dream_and_apply()
    assert "Friday 2026-03-06" in model.prompts("second-reading")[0] and sentence not in world.live("thumbnails.md")


def test_backlog_does_not_revive_a_retired_note(world, dream, model):
    world.note("mirror", "Packages come from the office mirror in the basement.")
    world.session("The office mirror is gone.", day="2026-03-09")
    model.on("is gone", op("retire", "mirror.md", "The office mirror is gone."))
    dream.dream_and_apply()
    old = "Packages come from the office mirror."
    world.session(old)
    model.on(old, op("add", "packages", old, body=old))
    assert ".closed/mirror.md shows that this ended on 2026-03-09" in dream.plan()["unproven"][0]["why"]

    model.cued = []
    model.on(old, op("add", "packages", old, body="The office mirror is where packages come from."))
    dream.plan("--all", "--no-cache")
    assert "Ended on 2026-03-09, in .closed/mirror.md" in model.prompts("second-reading")[-1]


def test_the_organizer_makes_a_rule_of_two_corrections_and_cannot_invent_evidence(world, dream, model):
    for said, day in (("no, pnpm please", "2026-03-02"), ("again: pnpm, not npm", "2026-03-09")):
        world.session(said, day=day)
        model.on(said, remark("correction", "pnpm", said))
    model.organizer = lambda prompt: {
        "operations": [
            op(
                "add",
                "pnpm",
                body="Use pnpm, not npm.",
                type="feedback",
                evidence=[evidence_id(prompt, w) for w in ("no, pnpm", "again")],
            ),
            op("add", "yarn", body="Use yarn for the docs.", type="feedback", evidence=["e000000"]),
        ]
    }
    plan = dream.dream_and_apply()
    assert len(plan["changes"][0]["evidence"]) == 2 and "pnpm" in world.text("pnpm.md")
    assert plan["unproven"][0]["code"] == "unknown-evidence"


def test_a_repeated_correction_is_called_out_and_its_hook_sharpened(world, dream, model):
    world.note("packages", "Install with pnpm, never npm.", "tooling", "feedback")
    world.session("pnpm, I told you")
    model.on(
        "I told you",
        op("rehook", "packages.md", "pnpm, I told you", hook="install with pnpm, never npm", repeated=True),
    )
    assert "You had to say it again (1)" in dream("run", "--yes").stdout
    dream("apply", "--yes")
    assert "— install with pnpm, never npm" in world.text()


def test_a_second_dream_on_unchanged_input_asks_and_changes_nothing(world, dream, model, server):
    says_port(world, model, 8111, "2026-03-02")
    world.note("unlisted", "Nobody links here.", listed=False)
    dream.dream_and_apply()
    store, calls = file_bytes(world.store), len(model.requests)
    assert not dream.dream_and_apply()["changes"]
    assert (file_bytes(world.store), len(model.requests)) == (store, calls)


def test_only_the_new_tail_of_a_session_is_read_again(world, dream, model):
    steps = ["First words.", transcripts.agent("One."), "Second words.", transcripts.agent("Two.")]
    log = world.session(*steps)
    dream.dream_and_apply()
    log.write_text(
        transcripts.as_lines(
            transcripts.claude_code(log.stem, [*steps, "Third words."], "2026-03-02", cwd=str(world.project))
        )
    )
    _, corpus = world.export()
    assert "First words" not in corpus and "Second words" in corpus and "Third words" in corpus


def test_proposals_outlive_their_transcript_and_their_run(world, dream, model, server):
    says_port(world, model, 8111, "2026-03-02")
    shutil.rmtree(dream.plan()["run"])
    next(world.logs.glob("*.jsonl")).unlink()
    dream.dream_and_apply()
    assert "8111" in world.live("dev-server.md")


@pytest.mark.parametrize("one_by_one", [False, True])
def test_notes_that_link_to_each_other_can_all_be_retired(world, dream, model, one_by_one):
    world.note("kiln", "The kiln stands beside [the shed](shed.md).")
    world.note("shed", "The shed holds wood for [[kiln]].")
    world.session(said := "We sold the kiln and the shed.")
    model.on(said, op("retire", "kiln.md", said), op("retire", "shed.md", said))
    ids = [change["id"] for change in dream.plan()["changes"]]
    for chosen in ids if one_by_one else [",".join(ids)]:
        dream("apply", "--yes", "--only", chosen)
    assert sorted(path.name for path in (world.store / ".closed").iterdir()) == ["kiln.md", "shed.md"]


def test_rules_follows_every_move_of_a_long_list(world, dream):
    files = {f"part{number}.py": f"size = {number}\n" * 5 for number in range(30)}
    world.commit({f"old/{name}": text for name, text in files.items()})
    world.note("parts", "\n".join(f"- See `old/{name}`." for name in files))
    world.commit({f"old/{name}": None for name in files} | {f"new/{name}": text for name, text in files.items()})
    dream("run", "--backend", "rules")
    dream("apply", "--yes")
    assert world.text("parts.md").partition("## History")[0].count("`new/") == len(files)
