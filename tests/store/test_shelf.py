"""Retired notes are out of the agent's sight, marked, and still readable."""

import pytest

from dream.changes.shelf import copy_to_shelf, shelve
from dream.store.layout import SHELF
from dream.store.markdown.index import find_faults
from dream.store.markdown.note import MARK, note_of
from dream.store.store import Disk, Store
from tests.support.script import op
from tests.support.world import file_bytes, write

TODAY = "2026-05-01"


def store_of(folder, files):
    for name, text in files.items():
        write(folder / name, text)
    return Store(Disk(folder))


def test_notes_shelved_together_leave_the_index_and_keep_their_links(tmp_path):
    index = "- [A](a.md) — one · [B](b.md) — two · [K](k.md) — kept\n- [C](c.md) — three\n  - [D](d.md) — four\n"
    notes = {"a.md": "See [b](b.md) and [k](k.md).\n", "b.md": "B.\n", "c.md": "C.\n", "d.md": "D.\n"}
    store = store_of(tmp_path, notes | {"MEMORY.md": index, "k.md": "See [a](a.md).\n", SHELF + "b.md": "Older.\n"})
    shelve(store, list(notes), TODAY, "retired. Done")
    assert store.text("MEMORY.md") == "- [K](k.md) — kept\n" and not find_faults(store)
    assert store.text("k.md") == f"See [a]({SHELF}a.md).\n" and store.text(SHELF + "b.md") == "Older.\n"
    assert note_of(store, SHELF + "a.md").live.strip() == "See [b](b-2.md) and [k](../k.md)."
    assert store.text(SHELF + "d.md").startswith(MARK) and "Its hook was “four”" in store.text(SHELF + "d.md")


def test_a_copy_is_marked_and_leaves_the_note_alone(tmp_path):
    store = store_of(tmp_path, {"MEMORY.md": "- [A](a.md)\n", "a.md": "---\nname: a\n---\nSee [b](b.md).\n"})
    place = copy_to_shelf(store, "a.md", TODAY, "condensed")
    assert list(store.edits) == [place] and store.text(place).startswith(f"---\nname: a\n---\n\n{MARK}")
    assert note_of(store, place).live.strip() == "See [b](../b.md)."


def test_a_wiki_link_by_the_name_in_the_front_matter_follows_its_note_to_the_shelf(world, dream):
    write(world.store / "a1.md", "---\nname: Kiln rules\n---\n\nFire at 900 degrees.\n")
    world.note("glaze", "See [[Kiln rules]].")
    dream("forget", "a1.md")
    assert "[[.closed/a1" in world.text("glaze.md")


def test_every_kind_of_link_works_from_the_shelf_and_to_it(world, dream):
    links = "[k](sub/k.md#top) ![p](p.png) [code](../../src/) [web](https://x.example/a.md) [[k]] [r]\n\n[r]: sub/k.md"
    world.note("a", links)
    world.note("sub/k", "See [a](../a.md).")
    before = file_bytes(world.store)
    dream("forget", "a")
    assert (
        "[k](../sub/k.md#top) ![p](../p.png) [code](../../../src/) [web](https://x.example/a.md) [[k]] [r]\n\n"
        "[r]: ../sub/k.md"
    ) in world.text(".closed/a.md")
    dream("forget", "sub/k")
    assert "[k](sub/k.md#top)" in world.text(".closed/a.md") and "[a](../a.md)" in world.text(".closed/sub/k.md")
    dream("undo", "--yes")
    dream("undo", "--yes")
    assert file_bytes(world.store) == before and not (world.store / SHELF).exists()


def test_the_old_shelf_counts_and_a_dream_moves_it_out_of_sight(world, dream):
    world.note("k", "See [the old way](closed/old.md).")
    world.note("closed/old", "Before [k](k.md) we used the fax, and [this](closed/wanted.md).", listed=False)
    world.note("closed/wanted", "The owner lists this one.")
    write(world.store / "closed/index-lines.md", "# Lines taken out of MEMORY.md\n\n- 2026-01-01: a line\n")
    before = file_bytes(world.store)
    dream("check-index")
    assert "fax" not in dream("prime").stdout and "closed/old.md" in dream("recall", "closed/old", expect=1).stderr
    dream.dream_and_apply("--backend", "rules")
    assert set(file_bytes(world.store)) - set(before) == {".closed/old.md", ".closed/index-lines.md"}
    assert MARK in world.text(".closed/old.md") and "[k](../k.md)" in world.text(".closed/old.md")
    assert "[this](../closed/wanted.md)" in world.text(".closed/old.md")
    assert "(.closed/old.md)" in world.text("k.md") and (world.store / "closed/wanted.md").exists()
    assert not dream.plan("--backend", "rules")["changes"]
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


@pytest.mark.parametrize(("ignored", "is_moved", "warning"), [("closed/", False, ""), (".*", True, "!.closed/")])
def test_what_git_ignores_of_the_shelf_does_not_change_in_silence(world, dream, ignored, is_moved, warning):
    world.store = world.project / "memory"
    world.note("k", "Kept.")
    world.note("closed/old", "Private.", listed=False)
    world.commit({".gitignore": f"{ignored}\n!.gitignore\n"})
    dream.plan("--backend", "rules")
    assert warning in dream("apply", "--yes", expect=None).said
    assert (world.store / ".closed/old.md").exists() == is_moved


def test_forty_updates_leave_a_short_history_and_lose_nothing(world, dream):
    def text(number):
        return f"The release build takes {number} minutes. " + " ".join(
            f"Step {n} signs one more file." for n in range(35)
        )

    world.note("build", text(0))
    before = file_bytes(world.store)
    for number in range(1, 41):
        dream("remember", text(number), "--key", "build")
    note, older = world.text("build.md"), world.text(".closed/build@history.md")
    assert len(note) < 2 * len(text(0)) + 500 and "[the shelf](.closed/build@history.md)" in note and MARK in older
    assert all(f"was “The release build takes {number} minutes.”" in note + older for number in range(40))
    assert "(now “The release build takes 40 minutes.”)" in note
    dream("forget", "build")
    assert "[the shelf](build@history.md)" in world.text(".closed/build.md")
    for _ in range(41):
        dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_one_change_is_undone_after_its_history_has_moved_and_a_purge_finds_it_there(world, dream, model):
    long = "The mirror holds " + "every package and " * 30 + "version {}."
    world.note("box", "The port is 8000.\n\n" + long.format(1))
    edits = [("8000", "8123", "The port is 8123 now.")]
    edits += [(f"version {n}", f"version {n + 1}", f"The mirror holds version {n + 1} now.") for n in (1, 2)]
    ids = []
    for day, (old, new, said) in enumerate(edits, 2):
        world.session(said, day=f"2026-03-0{day}")
        model.on(said, op("update", "box.md", said, edit=(old, new)))
        ids += [change["id"] for change in dream.dream_and_apply()["changes"]]
    assert "8000" not in world.text("box.md") and "8000" in world.text(".closed/box@history.md")
    dream("undo", ids[0], "--yes")
    assert "8000" in world.live("box.md") and "version 3" in world.live("box.md")
    dream("remember", "Something else.", "--key", "box")
    dream("forget", "box", "--purge")
    assert not any(b"mirror" in data for data in file_bytes(world.store).values())
