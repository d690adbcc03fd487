import json
import shutil
import time
from pathlib import Path
from unittest import mock

import pytest

from dream.journal.state import State
from dream.schema.turns import REQUEST_MARK
from tests.support import transcripts
from tests.support.hooks import age, sessions
from tests.support.world import write

FIXTURES = Path(__file__).parents[1] / "fixtures" / "hook-1"


@pytest.fixture
def due(dream):
    return lambda *arguments: json.loads(dream("due", "--json", *arguments).stdout)


def test_eight_unread_sessions_or_reports_are_due(world, due):
    sessions(world, 7)
    world.note("ports", "The port is 80.")
    assert due() == {"due": False, "new": 7, "line": "No dream is due: 7 sessions unread (2 KB)."}
    write(world.project / "runs" / "2026-03-01-work.md", "# Work\n")
    world.append("MEMORY.md", "An agent's edit is no dream.\n")
    assert due()["due"] and "7 sessions and 1 run report" in due()["line"]
    write(world.project / "dream.toml", "due_sources = 9\n")
    assert not due()["due"]


def test_subagents_empty_logs_and_dreams_own_calls_do_not_count(world, due):
    parent = world.session("Search the code.")
    write(parent.with_suffix("") / "subagents" / "agent-1.jsonl", parent.read_bytes())
    world.session(f"{REQUEST_MARK}\n\nRead this.")
    write(world.logs / "empty.jsonl", '{"type": "mode"}\n')
    write(world.project / "runs" / "2026-03-01-memory-dream.md", "# A dream\n")
    assert due()["new"] == 1


def test_a_transcript_near_its_deletion_is_due(world, due):
    (session,) = sessions(world, 1, days_old=22)
    assert not due()["due"]
    age(session, 24)
    assert "claude-code deletes an unread transcript in about 6 days" in due()["line"]
    write(world.home / ".claude" / "settings.json", '{"cleanupPeriodDays": 365}')
    assert not due()["due"]
    age(session, 31)
    assert "the oldest is 31 days old" in due()["line"]


def test_thirty_days_after_a_dream_one_source_is_enough(world, dream, due):
    sessions(world, 1)
    dream("run", "--yes")
    with mock.patch("time.time", return_value=time.time() + 31 * 86_400):
        assert not due()["due"]
        age(write(world.project / "runs" / "work.md", "# Work\n"), 0)
        assert "the last dream was 31 days ago" in due()["line"]


def test_it_stays_due_until_the_plan_is_applied_and_again_after_undo(world, dream, due):
    sessions(world, 8)
    world.note("ports", "The port is 80.", listed=False)
    dream("export")
    assert due()["line"].startswith("A dream is due")
    dream("run", "--backend", "rules")
    assert due()["line"].startswith("A review is due")
    dream("apply", "--yes")
    assert (due()["due"], due()["new"]) == (False, 0) and "keeps quiet" in due()["line"]
    dream("undo", "--yes")
    assert (due()["due"], due()["new"]) == (True, 8) and "keeps quiet" not in due()["line"]


def test_a_read_source_counts_again_only_when_more_was_said(world, dream, due):
    touched, answered, resumed = sessions(world, 3)
    report = write(world.project / "runs" / "work.md", "# Work\n")
    dream("run", "--backend", "rules")

    def extend(path, step):
        more = transcripts.claude_code(f"{path.stem}-more", [step], "2026-03-03")
        write(path, path.read_text() + transcripts.as_lines(more))

    age(touched, 1), age(report, 1), extend(answered, transcripts.agent("That is how it works."))
    assert due()["new"] == 0
    extend(resumed, "Now change it."), write(report, "# Work\n\nMore.\n")
    assert due()["new"] == 2


def test_a_snooze_leaves_the_store_due(world, dream, due):
    sessions(world, 8)
    assert due("--snooze", "7d")["due"] and "keeps quiet" in due()["line"]
    assert "keeps quiet" not in due("--snooze", "0")["line"]
    assert "12h, 7d or 2w" in dream("due", "--snooze", "soon", expect=2).stderr


def test_the_stored_formats_of_version_one_open(world, dream):
    from dream.hooks.state import is_still_silent

    shutil.copytree(FIXTURES / "hook", world.home / "state" / "dream" / "hook")
    with mock.patch.dict("os.environ", world.env):
        shutil.copytree(FIXTURES / "store", State(world.store).folder)
        with mock.patch("time.time", return_value=1_800_000_001.0):
            assert is_still_silent("finished  /shop")
    said = dream("status").stdout
    assert "keeps quiet until 2099-01-01" in said and "last error, 2026-03-01 09:00 UTC in /shop" in said


def test_a_rules_dream_does_not_silence_the_warning_of_deletion(world, dream, due):
    age(world.session("The vendor rejects batches above 250 invoices."), 28)
    assert "deletes an unread transcript in about 2 days" in dream("run", "--backend", "rules").stdout
    assert due()["due"] and "deletes a transcript that no model has read in about 2 days" in due()["line"]
    assert "keeps quiet" not in due()["line"]
    assert "deletes" not in dream("run", "--yes").said
    assert not due()["due"]
