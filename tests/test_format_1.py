"""What format 1 stored still opens. The fixture is frozen: a new format gets a new folder and a migration."""

import json
import re
import shutil
from pathlib import Path

import pytest

from dream.llm.client import Cached
from dream.schema.spending import Batches
from dream.util import records
from tests.support.world import file_bytes, write

FIXTURE = Path(__file__).parent / "fixtures" / "format-1"


def restore(world, dream, fixture):
    shutil.copytree(fixture / "store", world.store)
    state = Path(json.loads(dream("status", "--json").stdout)["state"])
    places = {"RUN": world.root / "run", "STATE": state, "STORE": world.store}
    places |= {"LOGS": world.logs, "PROJECT": world.project}
    for folder in ("run", "state"):
        for name, data in file_bytes(fixture / folder).items():
            for mark, path in places.items():
                data = data.replace(f"@{mark}@".encode(), path.as_posix().encode())
            write(places[folder.upper()] / name, data)
    return places["RUN"]


@pytest.fixture
def run(world, dream):
    """One applied dream, with a refusal, and a second whose plan waits."""
    world.commit({"server.toml": "port = 8123\n"})
    return restore(world, dream, FIXTURE)


def test_every_kind_of_change_is_undone_listed_and_applied_as_it_was(world, dream):
    """The log has a purge, a remember, a forget, a promotion, and then a dream with each other kind."""
    fixture, instructions = FIXTURE.with_name("format-1-kinds"), world.project / "CLAUDE.md"
    shutil.copy(fixture / "instructions.txt", instructions)
    restore(world, dream, fixture)
    assert [step["change"]["kind"] for step in world.quick_json("why", "vpn")["steps"]] == ["remember", "forget"]
    dream("undo", "--yes")
    waiting = world.quick_json("review")["changes"]
    assert len({change["kind"] for change in waiting}) == 13 and len({frozenset(change) for change in waiting}) == 1

    def undated(folder):
        """Leave out what differs today: the shelf's name and mark, History's new text, an index's layout."""
        since = rb"\d{4}-\d\d-\d\d|> \*\*This note is not current.*\n\n|\.(?=closed/)|(?<=\(now ).*|(?<=: added ).*"
        files = {name.lstrip("."): re.sub(since, b"", data) for name, data in file_bytes(folder).items()}
        return files | {name: re.findall(rb"\]\(.*?\)", data) for name, data in files.items() if "MEMORY" in name}

    dream(*world.yes_to_all())
    assert undated(world.store) == undated(fixture / "store")
    for _ in ("apply", "promote", "forget", "remember"):
        dream("undo", "--yes")
    assert file_bytes(world.store) == file_bytes(fixture / "store-before") and not instructions.exists()


def test_a_write_can_be_explained_and_undone(world, dream, run):
    assert "The dev server port is 8123 now." in dream("why", "dev-server.md").stdout
    dream("undo", "--yes")
    assert file_bytes(world.store) == file_bytes(FIXTURE / "store-before")


@pytest.mark.parametrize("way", ["a yes", "a second reading"])
def test_a_waiting_plan_is_on_hold_until_it_has(world, dream, run, way):
    assert "no model has read it" in dream("apply", run, "--yes").stderr and "02:00" in world.live("backup.md")
    dream(*world.yes_to_all()) if way == "a yes" else dream.dream_and_apply("--new")
    assert "03:30" in world.live("backup.md") and not (world.store / "squash.md").exists()


def test_a_run_keeps_its_answers_omissions_and_cost(dream, run):
    assert "session-2026-03-10" in dream("verify", run, expect=1).said
    plan = json.loads(dream("organize", run, "--yes", "--partial", "--json").stdout)
    assert [change["note"] for change in plan["changes"]] == ["backup.md"] and plan["cost_usd"] >= 0.006


def test_a_notes_recorded_check_is_still_run(world, dream, run):
    dream("check-facts")
    world.commit({"server.toml": "port = 9000\n"}, "2026-04-01")
    assert "dev-server.md" in dream("check-facts", expect=1).stdout


def test_cached_answers_and_batches_open():
    answers = [records.load(path, Cached, "") for path in (FIXTURE / "state" / "answers").iterdir()]
    assert len(answers) == 5 and all(answer.content or answer.failure for answer in answers)
    assert records.load(FIXTURE / "state" / "batches.json", Batches, "").collected == ["msgbatch_0"]
