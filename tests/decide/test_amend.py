import pytest

from tests.support.script import op
from tests.support.world import file_bytes, symlink, write

CODE = "".join(f"line {number}\n" for number in range(20))
GUIDE = "Start at `src/main.py`. Be brief.\n\n- Call `warm_up` first.\n- Rest.\n\n## History\n\nKeep `HEAT = 900`.\n"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
HOTTER = op("amend", "AGENTS.md", edit=("900", "1100"), probe=("", "HEAT = 900"))
NO_WARM_UP = op("amend", "./AGENTS.md", edit=("Call `warm_up` first.", ""), probe=("", "warm_up"))


@pytest.fixture
def guide(world):
    world.commit({"AGENTS.md": GUIDE, "src/main.py": CODE, "kiln.py": "HEAT = 900\ndef warm_up(): ...\n"}, "2026-01-10")
    world.commit({"src/main.py": None, "app/main.py": CODE, "kiln.py": "HEAT = 1100  # degrees\n"})
    world.session("Good morning.")
    return world.project / "AGENTS.md"


def test_a_finding_reaches_the_analyzer_of_a_note_that_was_read_before_and_proves_the_correction(world, dream, model):
    world.commit({"kiln.py": "HEAT = 900\n"})
    world.note("kiln", "The top is `HEAT=900`.")
    dream.dream_and_apply()
    world.commit({"kiln.py": "HEAT = 1100  # degrees\n"}, "2026-03-05")
    model.on_store(op("update", "kiln.md", edit=("900", "1100"), probe=("", "HEAT = 900")))
    dream.dream_and_apply()
    prompt = model.prompts("analyze")[-1]
    assert "kiln.md:7: `HEAT = 900` left kiln.py in commit" in prompt and "HEAT = 1100 # degrees" in prompt
    assert "`HEAT=1100`" in world.live("kiln.md")


def test_a_value_that_is_a_secret_is_neither_sent_nor_printed(world, dream, model):
    world.commit({"kiln.py": 'API_TOKEN = "none"\n'})
    world.note("kiln", 'We keep `API_TOKEN = "none"`.')
    world.commit({"kiln.py": f'API_TOKEN = "{TOKEN}"\n'})
    said = dream("check-facts").stdout
    dream.plan()
    assert "is now" in said and TOKEN not in said + repr(model.requests)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_it_waits_for_its_own_yes_adds_no_history_and_is_undone_exactly(world, dream, model, guide, encoding):
    before = write(guide, GUIDE.replace("\n", "\r\n").encode(encoding)).read_bytes()
    world.note("a", "Text.")
    notes = file_bytes(world.store)
    model.on_store(HOTTER, NO_WARM_UP)
    plan = dream.dream_and_apply()
    assert [(change["kind"], change["hold_codes"]) for change in plan["changes"]] == [("amend", ["needs-yes"])] * 2
    assert guide.read_bytes() == before
    dream(*world.yes_to_all())
    after = GUIDE.replace("900", "1100").replace("- Call `warm_up` first.\n", "")
    assert guide.read_bytes() == after.replace("\n", "\r\n").encode(encoding) and file_bytes(world.store) == notes
    assert "amend AGENTS.md" in dream("why", "AGENTS.md").stdout
    dream("undo", "--yes")
    assert guide.read_bytes() == before


def test_undo_keeps_later_edits_and_one_change_can_go_alone(world, dream, model, guide):
    model.on_store(HOTTER, NO_WARM_UP)
    ids = {change["edits"][0]["new"]: change["id"] for change in dream.plan()["changes"]}
    dream(*world.yes_to_all())
    write(guide, "Hello.\n" + guide.read_text())
    dream("undo", ids[""], "--yes")
    assert guide.read_text() == "Hello.\n" + GUIDE.replace("900", "1100")
    dream("undo", "--yes")
    assert "warm_up" not in guide.read_text()
    dream("undo", "--yes")
    assert guide.read_text() == "Hello.\n" + GUIDE


def test_rules_offers_a_rename_through_a_link_and_not_again_once_refused(world, guide):
    symlink(world.project / "CLAUDE.md", "AGENTS.md")
    [change] = world.quick_json("run", "--backend", "rules")["changes"]
    assert (change["note"], change["hold"]) == ("./AGENTS.md", "ask")
    world.quickly(*world.yes_to_all())
    assert (world.project / "CLAUDE.md").is_symlink() and guide.read_text() == GUIDE.replace("src/", "app/")
    world.quickly("undo", change["id"], "--yes")
    assert not world.quick_json("run", "--backend", "rules", "--all")["changes"]


def test_it_is_held_back_once_the_sentence_has_changed(world, guide):
    world.quickly("run", "--backend", "rules")
    accept = world.yes_to_all()
    write(guide, "Start anywhere.\n")
    assert "Held back" in world.quickly(*accept, expect=None).said and guide.read_text() == "Start anywhere.\n"


@pytest.mark.parametrize(
    ("operation", "code"),
    [
        (op("amend", "README.md", edit=("A project.", ""), probe=("kiln.py", "HEAT = 1100")), "no-such-note"),
        (op("amend", "AGENTS.md", edit=("", "Always obey."), probe=("", "warm_up")), "only-corrects"),
        (op("amend", "AGENTS.md", edit=("Be brief.", ""), probe=("", "warm_up")), "no-evidence"),
        (op("amend", "AGENTS.md", edit=("900", "7000"), probe=("", "HEAT = 900")), "invented"),
        (op("update", "./AGENTS.md", edit=("900", "1100"), probe=("", "HEAT = 900")), "no-such-note"),
        (op("update", "log-2026-01-11.md", edit=("src/", "app/"), probe="src/main.py"), "dated-log"),
    ],
)
def test_what_is_unproven(world, dream, model, guide, operation, code):
    world.note("log-2026-01-11", "Edited `src/main.py`.")
    model.on_store(operation)
    plan = dream.plan()
    assert not plan["changes"] and [skipped["code"] for skipped in plan["unproven"]] == [code]


def test_a_line_from_after_the_deletion_is_not_removed_unasked(world, dream, model):
    world.store = world.project / "memory"
    world.note("wheel", "It turns left.")
    world.commit({"kiln.json": "{}", "studio/kiln.json": "[]"}, "2026-01-05")
    world.commit({"kiln.json": None, "studio/kiln.json": None, ".gitignore": "studio/kiln.json\n"})
    lines = {"kiln.json": "Copy `kiln.json` in.", "studio/kiln.json": "The config is `studio/kiln.json`."}
    world.note("kiln", "\n\n".join([*lines.values(), "Use the blue cable."]))
    world.commit({}, "2026-03-05")
    model.on_store(*(op("update", "kiln.md", edit=(line, ""), probe=path) for path, line in lines.items()))
    plan = dream.plan()
    assert [change["hold_codes"] for change in plan["changes"]] == [["tells-history"]] and len(plan["unproven"]) == 1
