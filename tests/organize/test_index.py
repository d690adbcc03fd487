"""Index repairs and the budget, which code sees to for every back end."""

from pathlib import Path

import pytest

from tests.support.script import op
from tests.support.transcripts import tool
from tests.support.world import file_bytes, write


def dreamed(dream):
    plan = dream.dream_and_apply("--backend", "rules")
    dream("check-index")
    return plan


@pytest.mark.parametrize(
    "before, after",
    [
        ("- [A](a.md) · [X](x.md) · [B](b.md)\n", "- [A](a.md) · [B](b.md)\n"),
        (
            "- [A](a.md) — first · [B](b.md) — second · [X](x.md) — third\n",
            "- [A](a.md) — first · [B](b.md) — second\n",
        ),
        ("- [A](a.md), [B](b.md) and [X](x.md) — shared\n", "- [A](a.md), [B](b.md) — shared\n"),
        ("Read [this](x.md) first.\n\n- [A](a.md)\n- [B](b.md)", "Read this first.\n\n- [A](a.md)\n- [B](b.md)"),
        ("- [X](x.md) — wraps\n  onto here\n  - [A](a.md)\n- [B](b.md)\n", "- [A](a.md)\n- [B](b.md)\n"),
        (
            "- Infra: [X](x.md) (old), [A](a.md) (keep), [B](b.md) (too)\n",
            "- Infra: [A](a.md) (keep), [B](b.md) (too)\n",
        ),
        ("- [A](a.md) (keep), [X](x.md) (old); [B](b.md) (too)\n", "- [A](a.md) (keep), [B](b.md) (too)\n"),
        (
            "- [A](a.md)\n- [B](b.md)\n- [Intro](README.md) — read it\n",
            "- [A](a.md)\n- [B](b.md)\n- Intro (`README.md`) — read it\n",
        ),
        ("- [A](a.md)\n- [X](x.md) — see [B](b.md)\n", "- [A](a.md)\n- [B](b.md) — Fact b\n"),
        ("- [A](A.md) — case\n- [B](sub/b.md)\n", "- [A](a.md) — case\n- [B](b.md)\n"),
        ("- [A](a.md) — one\n- [B](b.md)\n- [A](a.md) — limit is 7\n", "- [A](a.md) — one; limit is 7\n- [B](b.md)\n"),
        ("- [A](a.md)\n```\n- [B](b.md)\n```\n", "- [A](a.md)\n- [B](b.md) — Fact b\n```\n- [B](b.md)\n```\n"),
    ],
)
def test_repairs_leave_the_rest_of_the_line_alone(world, dream, before, after):
    for name, text in {"a.md": "Fact a.\n", "b.md": "Fact b.\n", "MEMORY.md": before}.items():
        write(world.store / name, text)
    dreamed(dream)
    assert world.text() == after


def test_a_sub_index_that_nothing_links_to_is_linked_not_copied(world, dream):
    world.note("kept", "Kept.")
    world.note("older", "Older.", listed=False)
    write(world.store / "MEMORY-archive.md", "- [Older](older.md)\n- [Kept](kept.md)\n- [Gone](gone.md)\n")
    dreamed(dream)
    assert "(MEMORY-archive.md)" in world.text() and world.text("MEMORY-archive.md") == "- [Older](older.md)\n"


def crowd(world, number, type="project"):
    world.append("MEMORY.md", "# Memory\n\nThe owner's own words.\n\n")
    for n in range(number):
        world.note(
            f"topic-{n:03}",
            f"Fact {n}.",
            "a hook that is long enough to matter in the budget",
            type,
            front=f"date: 2026-01-{n % 28 + 1:02}\n",
        )


def test_overflow_moves_to_sub_indexes_and_nothing_is_lost(world, dream):
    crowd(world, 450)
    world.note("rule", "A rule.", type="feedback", front="date: 2020-01-01\n")
    world.note("pin", "Pinned.", front="date: 2020-01-01\npinned: true\n")
    world.note("used", "Old, and often opened.", front="date: 2020-01-01\n")
    world.session("Check.", tool("Read", {"file_path": str(world.store / "used.md")}, "Old."))
    lines = set(world.text().splitlines())
    plan = dreamed(dream)
    index = world.text()
    assert 8_000 < len(index) <= 8_500 and "The owner's own words." in index
    assert (
        all(f"({name}.md)" in index for name in ("rule", "pin", "used", "topic-027")) and "(topic-000.md)" not in index
    )
    assert lines <= {line for path in world.store.glob("MEMORY*.md") for line in path.read_text("utf-8").splitlines()}
    assert {change["kind"] for change in plan["changes"]} == {"spill"} and "index_characters" in plan["changes"][0][
        "reason"
    ]
    assert not world.json("run")["changes"]


def test_a_large_budget_still_stops_at_what_the_harness_loads(world, dream):
    crowd(world, 230)
    write(world.project / "dream.toml", "index_characters = 90000\n")
    dreamed(dream)
    assert 190 < world.text().count("\n") <= 200


def test_rules_are_not_moved_even_if_the_index_stays_too_large(world):
    crowd(world, 130, "feedback")
    plan = world.json("run")
    assert not plan["changes"] and "stays over its budget" in plan["notices"][0]


def test_surplus_headings_become_bold_lines(world, dream):
    for n in range(12):
        world.append("MEMORY.md", f"\n## Part {n}\n")
        world.note(f"topic-{n}", "A fact.")
    dreamed(dream)
    assert (world.text().count("## "), world.text().count("**Part"), world.text().count("](")) == (8, 4, 12)


def test_the_organizer_groups_entries_and_can_drop_none(world, dream, model):
    world.append("MEMORY.md", "# Memory\n\nProse.\n\n")
    for name in ("alpha", "beta", "gamma"):
        world.note(name, f"Fact {name}.")
    model.organizer = lambda prompt: {
        "groups": [
            {"heading": "Greek", "notes": ["gamma.md", "alpha.md", "made-up.md"]},
            {"heading": "a\n# b", "notes": ["beta.md"]},
        ]
    }
    dream.dream_and_apply()
    assert world.text() == (
        "# Memory\n\nProse.\n\n- [Beta](beta.md) — about beta\n\n## Greek\n\n"
        "- [Alpha](alpha.md) — about alpha\n- [Gamma](gamma.md) — about gamma\n"
    )


def test_the_report_accounts_for_everything(world, dream, model):
    world.commit({"CLAUDE.md": "x" * 999 + "\n"})
    world.note("mirror", "Packages come from the office mirror.")
    world.note("backup", "The backup is nightly.")
    log = world.session("The office mirror is gone.", "Tags are signed by the release manager.")
    log.write_text(log.read_text() + '{"type": "us')
    model.on(
        "is gone",
        op("retire", "mirror.md", "The office mirror is gone."),
        op("retire", "backup.md", "Never said."),
        op("add", "tags", "Tags are signed", body="Tags are signed by the release manager."),
    )
    model.organizer = lambda prompt: {
        "drop": [{"proposal": prompt.split("PROPOSAL ")[1].split()[0], "reason": "It is back."}]
    }
    before, size = file_bytes(world.store), len(world.text())
    report = (Path(dream.plan()["run"]) / "report.md").read_text("utf-8")
    assert file_bytes(world.store) == before
    for expected in (
        f"| Index, characters | {size} |",
        f"| Cold start, characters | {size + 1000:,} |",
        "add tags.md",
        "retire mirror.md: the organizer dropped it: It is back.",
        "retire backup.md: the quote “Never said.” is not in the source",
        "session 0001: 1 unreadable (line 3)",
        "Cost: $0.01 for 5 calls",
    ):
        assert expected in report
