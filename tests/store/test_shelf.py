"""Retired notes are out of the agent's sight, marked, and still readable."""

from dream.changes.shelf import copy_to_shelf, shelve
from dream.store.layout import SHELF
from dream.store.markdown.index import find_faults
from dream.store.markdown.note import MARK, note_of
from dream.store.store import Disk, Store
from tests.support.world import write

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
