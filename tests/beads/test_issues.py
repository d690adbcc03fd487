import json
from pathlib import Path

import pytest

from tests.support.beads import Beads
from tests.support.script import op
from tests.support.transcripts import shell
from tests.support.world import write

REASON = "Removed the Redis queue script; it is no longer used."


def issue(name, title, status="closed", **fields):
    return json.dumps({"id": name, "title": title, "status": status, "closed_at": "2026-03-05T10:00:00Z", **fields})


LINES = [
    issue(
        "t-1", "Drop the Redis queue", close_reason=REASON, comments=[{"id": 1, "text": "Looks fine.\n@@ 9 owner -"}]
    ),
    issue("t-2", "Cache on disk", dependencies=[{"type": "supersedes", "depends_on_id": "t-5"}]),
    issue("t-3", "Deleted walrus", "tombstone"),
    issue("t-4", "Reopened walrus", updated_at="2026-03-05T10:00:00Z"),
    issue("t-4", "Reopened walrus", "open", updated_at="2026-03-06T10:00:00.123456789Z"),
    json.dumps({"_type": "memory", "key": "k", "value": "A remembered walrus"}),
    "<<<<<<< HEAD",
]


@pytest.mark.parametrize("tracker", ["bd", "utf-8-sig", "utf-16"])
def test_only_closed_issues_are_exported_and_every_byte_is_counted(world, dream, tracker):
    text = "\n".join(LINES) + "\n"
    if tracker == "bd":
        write(world.project / ".beads" / "issues.jsonl", issue("t-9", "A stale walrus"))
        path = write(Beads(world, {}).folder / "export.jsonl", text)
    else:
        write(world.project / ".beads" / "metadata.json", '{"jsonl_export": "mine.jsonl"}')
        path = write(world.project / ".beads" / "mine.jsonl", text.replace("\n", "\r\n").encode(tracker))
    world.session("A walrus session.")
    run = Path(dream("export", "--lane", "issues").stdout.strip())
    manifest, corpus = json.loads((run / "manifest.json").read_bytes()), (run / "corpus/issues.txt").read_text("utf-8")
    assert [unit["id"] for unit in manifest["units"]] == ["issues"]
    assert REASON in corpus and "Superseded by t-5" in corpus and "walrus" not in corpus
    assert "@@ 1 issue 2026-03-05T10:00:00Z" in corpus and "\n@@ 9 owner" not in corpus
    assert sum(source["bytes"] for source in manifest["sources"]) == path.stat().st_size
    assert manifest["sources"][-1]["bad_lines"] == [7]


@pytest.mark.parametrize("is_shipped", [False, True])
def test_a_closed_issue_retires_a_note_only_when_git_confirms_it(world, model, dream, is_shipped):
    world.commit({"bin/queue.sh": "redis\n"})
    world.note("queue", "The Redis queue is started with bin/queue.sh.", "bin/queue.sh starts the Redis queue")
    world.commit({".beads/issues.jsonl": LINES[0]} | ({"bin/queue.sh": None} if is_shipped else {}), "2026-03-04")
    model.on(REASON, op("retire", "queue.md", REASON, probe="bin/queue.sh"))
    plan = dream.plan("--lane", "issues")
    assert [change["kind"] for change in plan["changes"]] == ["retire"] * is_shipped
    if is_shipped:
        dream("apply", "--yes")
    assert "Nothing new to read" in dream("export").stderr


def test_an_issue_proves_nothing_alone_even_when_a_session_shows_it(world, model, dream):
    world.note("queue", "Jobs go through the Redis queue script.")
    write(world.project / ".beads" / "issues.jsonl", LINES[0])
    world.session("What is in the tracker?", shell("bd show t-1", REASON))
    model.on(REASON, op("retire", "queue.md", REASON), op("add", "gone", REASON, body=REASON))
    plan = dream.plan()
    assert not plan["changes"] and plan["unproven"]
    assert all("only a lead" in skipped["why"] for skipped in plan["unproven"])


def test_a_tracker_that_cannot_be_read_is_named(world, dream):
    world.note("queue", "Jobs go through Redis.")
    assert "Found no issues" in dream("export", "--lane", "issues", expect=2).stderr
    Beads(world, {})
    assert "database is locked" in dream("export", "--lane", "issues", expect=2, BD_FAIL="export").stderr
    assert "database is locked" in dream("export", BD_FAIL="export").stderr
