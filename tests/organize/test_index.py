"""Index repairs and the budget, which code sees to for every back end."""

from pathlib import Path

import pytest

from tests.support.script import op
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
