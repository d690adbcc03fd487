"""Whatever shape an index has, its text stays with the title or entry that gives it its meaning."""

import pytest

from dream.changes.kinds.regroup import Spill
from dream.organize.fit import folds
from dream.store.markdown.loaded import Budget
from dream.store.storage import open_storage
from tests.support.world import file_bytes, write

A, B = "- [A](a.md) — first", "- [B](b.md) — second"
HEAD = "| Note |\n|---|\n"
FACT = "takes bisque ware up to cone 6, and cracks above that unless it was dried for a week by the stove"


def shelves(name):
    return "".join(f"- Shelf {name}{n} {FACT}\n" for n in range(5))


def store_with(folder, index):
    for name in "ab":
        write(folder / f"{name}.md", "A fact.\n")
    write(folder / "MEMORY.md", index)
    return open_storage(folder).read()


def fit(world, dream, index, characters=700):
    write(world.project / "dream.toml", f"index_characters = {characters}\n")
    write(world.store / "MEMORY.md", index)
    dream.plan("--backend", "rules")
    dream(*world.yes_to_all())
    assert not dream.plan("--backend", "rules")["changes"]


@pytest.mark.parametrize(
    "index, left, moved",
    [
        (f"{A},\nAnd so\nOn\n{B}\n", B, f"{A},\nAnd so\nOn"),
        (f"{A}\n\n  More.\n\n  ```\n  run\n  ```\n{B}\n", B, f"{A}\n\n  More.\n\n  ```\n  run\n  ```"),
        (f"{B}\n\nObsolete:\n\n{A}\n", B, f"Obsolete:\n\n{A}"),
        (f"Obsolete:\n{A}\n{B}\n", f"Obsolete:\n{B}", f"Obsolete:\n\n{A}"),
        (f"<details>\n<summary><b>Old</b></summary>\n\n{A}\n</details>\n\n{B}\n", B, f"## Old\n\n{A}"),
        (f"## Old\n### Kiln\n{A}\n\n---\n\n## New\n{B}\n", f"## New\n{B}", f"## Old\n\n### Kiln\n\n{A}"),
        (f"Old\n-----\n{A}\n\nNew\n-----\n{B}\n", f"New\n-----\n{B}", f"## Old\n\n{A}"),
        (f"{B}\n\n## [A](a.md)\n\nIts hook.\n", B, "## [A](a.md)\n\nIts hook."),
        (f"{B}\n\n## Kiln\nSee [A](a.md).\n", B, "## Kiln\nSee [A](a.md)."),
        (f"{B}\n\n{HEAD}| [A](a.md) |\n", B, f"{HEAD}| [A](a.md) |"),
        (f"- Old\n  {A}\n{B}\n", B, f"- Old\n  {A}"),
    ],
)
def test_an_entry_leaves_whole_and_under_its_titles(tmp_path, index, left, moved):
    store = store_with(tmp_path, index)
    Spill(note="MEMORY.md", sub_index="MEMORY-older.md", heading="Older", entries=["a.md"]).apply(store, "")
    assert store.text("MEMORY.md").partition("- [Older]")[0].strip() == left
    assert store.text("MEMORY-older.md") == f"# Older\n\n{moved}\n"


def test_an_entry_does_not_leave_a_line_that_may_be_its_own(tmp_path):
    store = store_with(tmp_path, index := f"{A}\nRead it first.\n")
    Spill(note="MEMORY.md", sub_index="MEMORY-older.md", entries=["a.md"]).apply(store, "")
    assert store.text("MEMORY.md") == index


@pytest.mark.parametrize(
    "entry, left",
    [
        ("- [A](a.md) — a hook that\nwraps\n", ""),
        ("- [A](a.md)\n\n  A hook that wraps.\n", ""),
        ("## [A](a.md)\n\nA hook that wraps.\n\n", ""),
        ("- **[A](a.md)** — wraps\n  - Only in winter.\n", "- A\n  - Only in winter.\n"),
    ],
)
def test_a_forgotten_note_leaves_no_text_without_a_subject(world, dream, entry, left):
    store_with(world.store, f"{entry}## Rest\n{B}\n")
    before = file_bytes(world.store)
    dream("forget", "a")
    assert world.text() == f"{left}## Rest\n{B}\n" and "wraps" in world.text(".closed/a.md")
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


@pytest.mark.parametrize(
    "section", ["## Firing (see [A](a.md))\n\nVent the room.\n", "## [A](a.md)\n\n- Vent the room.\n"]
)
def test_facts_under_a_heading_that_links_to_a_forgotten_note_stay_loaded(world, dream, section):
    store_with(world.store, f"{section}\n## Rest\n{B}\n")
    dream("forget", "a")
    assert "Vent the room." in world.text()
    dream("check-index")


@pytest.mark.parametrize("index", ["- [A](a.md) (first)\n", "- [A](a.md) —\n  first\n"])
def test_a_new_entry_copies_no_half_of_a_separator(world, dream, index):
    store_with(world.store, index)
    dream("remember", "--key", "flue", "The flue clogs.")
    assert world.text().endswith("(flue.md) — The flue clogs\n")


def test_recurring_lines_and_headings_move_with_their_own_section(world, dream):
    days = {day: f"\n### Done\n- Status: fired\n{shelves(day)}\n---\n" for day in ("Monday", "Friday")}
    fit(world, dream, "".join(f"## {day}\n{text}\n" for day, text in days.items()))
    assert "Status: fired" not in world.text() and "---" not in world.text()
    for day in days:
        assert f"### {day}\n\n#### Done\n\n- Status: fired\n{shelves(day)}" in world.text(f"{day.lower()}.md")


def test_a_list_keeps_its_lead_in_and_gains_no_entry(world, dream):
    rule = "Never do this:\n\n- Open the kiln while it is hot.\n"
    fit(world, dream, f"## Kiln\n\n{rule}\nUntil 2020:\n\n{shelves('a')}", 400)
    assert world.text().startswith("## Kiln\n\n- [Kiln](kiln.md)") and world.text().endswith(f"\n\n{rule}")
    assert f"Until 2020:\n\n{shelves('a')}" in world.text("kiln.md")


def test_details_move_with_their_summary_and_leave_no_tag(world, dream):
    fit(
        world,
        dream,
        "".join(f"<details><summary>{n}</summary>\n\n{shelves(n)}\n</details>\n\n" for n in ("Up", "Down")),
    )
    assert "details" not in world.text() and f"### Down\n\n{shelves('Down')}" in world.text("down.md")


def test_a_paragraph_under_a_linked_heading_makes_no_second_note(world, dream):
    for n in range(4):
        world.note(f"kiln-{n}", "A fact.", listed=False)
    fit(world, dream, "".join(f"## [Kiln {n}](kiln-{n}.md)\n\n{f'Shelf {n} {FACT}. ' * 4}\n\n" for n in range(4)))
    assert len(world.text()) <= 700 and len(list(world.store.glob("*.md"))) == 6


def test_only_a_heading_that_is_still_a_title_in_bold_is_folded(tmp_path):
    store = store_with(tmp_path, "# All\n\n## Monday\n\n### Done\nText.\n\n## [A](a.md)\nText.\n")
    assert [fold.entries for fold in folds(store, Budget(headings=1))] == [["Done"]]


@pytest.mark.parametrize("title", ["**Kiln:**", "Kiln\n-----", "## Kiln"])
def test_the_entry_of_moved_text_stays_under_its_title(world, dream, title):
    store_with(world.store, "")
    fit(world, dream, f"{title}\n\n{shelves('a')}\n**Obsolete**\n{A}\n{B}\n", 400)
    assert world.text().startswith(f"{title}\n\n- [Kiln](kiln.md)") and world.text().endswith(f"{B}\n")
