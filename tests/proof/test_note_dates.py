"""Older evidence does not overwrite a note, however the note's date is written or its file is saved."""

import pytest

from tests.support.script import op
from tests.support.world import write

SAID = "The server listens on port 7070 now."


@pytest.fixture
def plan(world, dream, model):
    """Of a correction that was made on 2026-03-02 at 09:00 UTC."""
    world.session(SAID)
    model.on(SAID, op("update", "port.md", SAID, edit=("9090", "7070")))
    return dream.plan


@pytest.mark.parametrize(
    "codec, newline", [("cp1252", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("utf-8", "\r")]
)
def test_git_dates_a_line_in_any_encoding(world, plan, codec, newline):
    world.store = world.project / "memory"
    world.append("MEMORY.md", "- [Port](port.md) — the server's port\n")
    name = "café" if codec == "cp1252" else "上海"
    for port, more, day in ((8080, "", "01-05"), (9090, "", "06-01"), (9090, "It is old.\n", "07-01")):
        text = f"# Server\nThe {name} server listens on port {port}.\n{more}"
        write(world.store / "port.md", text.replace("\n", newline).encode(codec))
        world.commit({}, f"2026-{day}")
    assert "git says 2026-06-01" in plan()["unproven"][0]["why"]


@pytest.mark.parametrize(
    "front, remark",
    [
        ("updated: 15-06-2026\n", ""),
        ("updated: Mon Jun 15 10:00:00 CEST 2026\n", ""),
        ("", "（更新于2026-06-15）"),
        ("", " _2026-06-15_"),
    ],
)
def test_a_date_counts_in_other_spellings(world, plan, front, remark):
    world.note("port", f"The server listens on port 9090{remark}.", front=front)
    assert "says 2026-06-15" in plan()["unproven"][0]["why"]


@pytest.mark.parametrize("date, holds", [("2026-03-02T09:30", ["ask"]), ("2026-03-02T09:30Z", []), ("2026-03-03", [])])
def test_the_owner_decides_where_a_time_zone_would_settle_the_order(world, plan, date, holds):
    world.note("port", "The server listens on port 9090.", front=f"updated: {date}\n")
    assert [change["hold"] for change in plan()["changes"]] == holds


@pytest.mark.parametrize(
    "remark", ["It expires on _2026-06-25_.", "证书有效期至2026年6月25日。", "See order 12-25-2026."]
)
def test_a_deadline_or_a_number_is_no_date_of_record(world, plan, remark):
    world.note("port", f"The server listens on port 9090. {remark}")
    assert len(plan()["changes"]) == 1
