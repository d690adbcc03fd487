import json
import re
import shutil
from pathlib import Path

import pytest

from dream.journal.state import State
from dream.journal.transaction import transaction
from dream.store.beads import files_in, rows_of
from dream.store.storage import open_storage
from dream.store.writable import edit_of
from dream.util.errors import DreamError
from tests.support.beads import Beads
from tests.support.script import op
from tests.support.transcripts import shell
from tests.support.world import file_bytes, symlink, write

MEMORIES = {
    "project.port": "The dev server listens on port 8000.",
    "project.staging": "The staging box is called heron.\r\nIt runs the nightly import.\n",
    "feedback.no-db-mocks": "Use a real database in tests, not a mock",
}
SAID = (
    "The dev server now listens on port 8123.",
    "We shut down the staging box heron, and its nightly import is gone.",
    "Always squash commits before merging.",
)


def propose(world, model, **fields):
    world.session(*SAID, **fields)
    model.on(
        SAID[0],
        op("update", "project.port.md", SAID[0], edit=("port 8000", "port 8123")),
        op("retire", "project.staging.md", SAID[1]),
        op("add", "squash", SAID[2], body=SAID[2], type="feedback"),
    )


def corpus_of(run):
    return b"".join(file_bytes(Path(run) / "corpus").values()).decode()


@pytest.fixture
def planned(world, model, dream):
    beads = Beads(world, MEMORIES)
    propose(world, model)
    beads.plan, beads.before = dream.plan(), beads.rows()
    assert len(beads.plan["changes"]) == 3, beads.plan["unproven"] + beads.plan["declined"]
    assert beads.memories() == MEMORIES
    return beads


def test_a_dream_reaches_the_memories_and_undo_is_exact(planned, dream):
    assert "MEMORY.md" not in dream("apply", "--yes", BD_JSON_ENVELOPE="1").said
    assert planned.memories() == {
        "project.port": "The dev server listens on port 8123.",
        "feedback.no-db-mocks": MEMORIES["feedback.no-db-mocks"],
        "feedback.squash": SAID[2],
    }
    kept = "".join(text for row, text in planned.rows().items() if row.startswith("dream."))
    assert "port 8000" in kept and "It runs the nightly import." in kept
    planned.save(planned.rows() | {"memory.later": "Added meanwhile."})
    dream("undo", "--yes")
    assert planned.rows() == planned.before | {"memory.later": "Added meanwhile."}


def test_a_refused_lost_or_killed_write_is_rolled_back(planned, dream, world):
    assert "database is locked" in dream("apply", "--yes", expect=2, BD_FAIL="forget -- project").stderr
    assert planned.rows() == planned.before
    assert "does not give it back" in dream("apply", "--yes", expect=2, BD_LOSE="kv set").stderr
    assert planned.rows() == planned.before
    world.dream("apply", "--yes", expect=-9, BD_KILL="forget")
    assert planned.memories() != MEMORIES
    assert "rolled back" in dream("undo", "--yes", expect=2).stderr
    assert planned.rows() == planned.before


@pytest.mark.parametrize(
    ("path", "text", "error"),
    [
        ("port.md", "New text.", "changed in beads"),
        ("new.md", "---\nname: port\n---\n\nText.\n", "another memory has that key"),
        ("new.md", "語" * 22_000, "at most 65,535 bytes"),
    ],
    ids=["changed", "taken", "long"],
)
def test_a_write_that_cannot_stand_is_refused_before_it_begins(world, monkeypatch, path, text, error):
    beads = Beads(world, {"port": "Old text."})
    monkeypatch.setenv("PATH", world.env["PATH"])
    edit = edit_of(open_storage(beads.folder).read(), path, text.encode(), None)
    beads.save({"memory.port": "An agent's text."})
    with pytest.raises(DreamError, match=error), transaction(State(beads.folder)) as attempt:
        attempt.commit("apply", edits=[edit])
    assert beads.rows() == {"memory.port": "An agent's text."}


def test_a_failed_read_is_not_an_empty_store(world, dream):
    Beads(world, MEMORIES)
    assert "database is locked" in dream("status", expect=2, BD_FAIL="kv list").stderr
    assert "`bd` cannot be run" in dream("status", expect=2, PATH=without_bd(world)).stderr


def without_bd(world):
    (world.root / "only-git").mkdir()
    symlink(world.root / "only-git" / "git", shutil.which("git"))
    return str(world.root / "only-git")


def test_a_plan_gives_the_size_of_the_memories_after_a_yes(world, dream):
    world.commit({"tools/seed.py": "print(1)\n"}, "2026-01-01")
    Beads(world, {"seed": "As of 2026-01-05, run `tools/seed.py` first.", "short": "A fact."})
    world.commit({"tools/seed.py": None}, "2026-02-01")
    assert re.search(r"on hold: \d+ characters of memories", dream("run", "--backend", "rules").stdout)


def test_the_budget_is_for_what_bd_prime_injects(world, dream):
    Beads(world, {"long": "Short opening. " + "More words follow here. " * 30, "short": "A fact."})
    write(world.project / "dream.toml", "index_characters = 300\n")
    plan = dream.plan("--backend", "rules")
    assert not plan["changes"] and "injects 765 characters" in plan["notices"][0] and "long.md" in plan["notices"][0]


@pytest.mark.parametrize(
    ("own_text", "budget"), [(None, 4_000), ("Use bd.", 8_500), ("x" * 8_000, 1_700)], ids=range(3)
)
def test_the_budget_leaves_room_for_bd_primes_own_text(world, dream, own_text, budget):
    beads = Beads(world, {"short": "A fact."})
    if own_text:
        write(beads.folder / "PRIME.md", own_text)
    assert world.quick_json("status")["budget"]["characters"] == budget


def test_the_users_own_prime_text_counts_where_the_project_has_none(world):
    beads = Beads(world, {"short": "A fact."})
    write(world.home / "config/beads/PRIME.md", "x" * 8_000)
    assert world.quick_json("status")["budget"]["characters"] == 1_700
    write(beads.folder / "PRIME.md", "x" * 7_000)
    assert world.quick_json("status")["budget"]["characters"] == 2_700


@pytest.mark.parametrize(
    ("padding", "caps"),
    [(3_950, {}), (10, {"BD_PRIME_MAX_MEMORIES": "2"}), (10, {"BD_PRIME_MAX_MEMORY_CHARS": "60"})],
)
def test_a_new_memory_waits_if_it_would_keep_another_from_the_agent(world, dream, model, padding, caps):
    beads, said = Beads(world, {"padding": "x" * padding, "zebra": "A fact."}), "The ferry leaves from pier nine."
    world.env |= caps
    world.session(said)
    model.on(said, op("add", "ferry", said, body=said))
    assert [change["hold_codes"] for change in dream.plan()["changes"]] == [["no-room"]]
    dream("apply", "--yes", expect=None)
    assert len(beads.memories()) == 2


def test_what_the_caps_leave_out_is_named(world, dream):
    Beads(world, {"mole": "A fact.", "zebra": "Another."})
    world.env["BD_PRIME_MAX_MEMORIES"] = "2"
    named = "leave out 1 memory, from zebra.md on"
    assert named in dream("remember", "Ants dig.").stderr
    assert named in dream("check-index", "--strict", expect=1).said and named in dream.plan()["notices"][0]


def test_a_markdown_store_beside_beads_stays_the_store_without_asking_bd(world, dream):
    world.note("ports", "The dev server listens on 8000.")
    beads = Beads(world, MEMORIES)
    dream("check-index", BD_FAIL=" ")
    status = json.loads(dream("status", "--json").stdout)
    assert status["store"] == str(world.store) and f"--store {beads.folder}" in status["other_memories"]


def test_nothing_crosses_between_a_town_and_its_rigs(world, model, dream):
    town = Beads(world, {"project.town": "The mayor holds the lantern."})
    rig = Beads(world, MEMORIES, world.project / "rig")
    write(world.project / "rig" / "crew" / ".beads" / "redirect", "../.beads\n")
    propose(world, model, cwd=str(world.project / "rig" / "crew"))
    world.session("The mayor wants a brighter lantern.")
    assert SAID[2] not in corpus_of(dream("export").stdout.strip())
    assert "lantern" not in corpus_of(dream.plan("--project", "rig")["run"])
    dream("apply", "--yes", "--project", "rig/crew")
    assert "feedback.squash" in rig.memories() and list(town.rows()) == ["memory.project.town"]
    assert "nothing to undo" in dream("undo", "--yes", expect=2).stderr

    (rig.folder / "rows.json").unlink()
    assert f"bd answers for {town.folder}" in dream("undo", "--yes", "--project", "rig", expect=2).stderr
    assert list(town.rows()) == ["memory.project.town"]


def test_nothing_crosses_between_agents_stores(world, model, dream):
    world.note("main", "The lantern is green.")
    main, stores = world.store, world.project / ".claude" / "agent-memory"
    for name, fact in (("tester", "The walrus fixture is slow."), ("reviewer", "Reviews start with the changelog.")):
        world.store = stores / name
        world.note(name, fact)
    others = file_bytes(main), file_bytes(stores / "tester")
    world.session(SAID[2], shell("cat .claude/agent-memory/tester/tester.md", "The walrus fixture is slow."))
    model.on(
        SAID[2],
        op("add", "squash", SAID[2], body=SAID[2], type="feedback"),
        op("add", "walrus", "The walrus fixture is slow.", body="The walrus fixture is slow."),
    )
    assert "lantern" not in corpus_of(dream.plan("--store", world.store)["run"])
    dream("apply", "--yes", "--store", world.store)
    assert sorted(file_bytes(world.store)) == ["MEMORY.md", "reviewer.md", "squash.md"]
    assert (file_bytes(main), file_bytes(stores / "tester")) == others
    assert "nothing to undo" in dream("undo", "--yes", "--store", stores / "tester", expect=2).stderr
    assert SAID[2] in corpus_of(dream("export", "--store", stores / "tester").stdout.strip())


def test_a_redirect_that_came_with_a_clone_is_not_followed(world, dream):
    other = Beads(world, MEMORIES, world.root / "other")
    world.commit({".beads/redirect": f"{other.folder}\n"})
    assert json.loads(dream("status", "--json").stdout)["store"] == str(world.store)


def test_any_key_and_text_read_back_exactly():
    keys = [
        "a/b",
        "../x",
        "MEMORY",
        "readme",
        "index",
        "two  spaces ",
        "Port",
        "port",
        "é" * 245,
        '"q"',
        "e\u0301",
        "-",
    ]
    texts = ["---\nname: x\n---\ny", " a\r\n\n", "a\n## History\n- b", "\\## History", "\nx\r", "```\n## History\n"]
    for text in texts:
        rows = {f"memory.{key}": text for key in keys}
        files = files_in(rows)
        assert {row: value for path in files for row, value in rows_of(path, files[path]).items()} == rows


def test_shelved_text_is_split_to_fit_and_holds_no_secret():
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    rows = rows_of("closed/big.md", f"{'語' * 30_000} {token}")
    assert max(len(text.encode()) for text in rows.values()) <= 65_535 and token not in str(rows)
    assert files_in(rows)["closed/big.md"].startswith("語" * 30_000)


def test_rows_of_format_1_still_open():
    files = files_in(json.loads((Path(__file__).parents[1] / "fixtures" / "beads-rows-1.json").read_text("utf-8")))
    assert "was “port 8000”" in files["port.md"] and "heron" in files["closed/staging.md"]


def test_recall_gives_a_memorys_own_history_heading_back(world, dream):
    text = "The cache is per user.\n\n## History\n\nIt was global once."
    Beads(world, {"cache": text})
    assert json.loads(dream("recall", "cache", "--json").stdout)["value"] == text
