"""The Markdown index, and changes replayed onto a store."""

from dream.changes.kinds.add import Add
from dream.changes.kinds.index_repair import index_repairs
from dream.changes.kinds.merge import Merge
from dream.changes.kinds.regroup import Group
from dream.changes.kinds.retire import Retire
from dream.changes.kinds.update import Update
from dream.changes.replay import replay
from dream.organize.fit import Ages, folds, list_or_spill
from dream.proof.git.repository import Repository
from dream.proof.old_text import digest_of_text
from dream.schema.answers import Edit
from dream.store.dating import Dating
from dream.store.diffs import hunks_between
from dream.store.layout import INDEX
from dream.store.markdown.index import find_faults, index_of
from dream.store.markdown.loaded import Budget
from dream.store.markdown.note import note_of
from dream.store.revert import EditedFile, revert
from dream.store.storage import open_storage
from tests.fuzz.damage import noise

NAMES = ["a", "b", "c", "d e", "sub/f", "é", "gone", "MEMORY-x", "closed/a"]
MARKS = ["- ", "* ", "1. ", "  - ", "> - ", "| ", "## ", "# ", "", "  ", "- [x] ", "- **Label:** "]


def link(rng):
    name = rng.choice(NAMES)
    forms = [f"[T](<{name}.md>)"] * 4 + [
        f"[[{name}]]",
        f"`{name}.md`",
        f"{name}.md",
        "[T][ref]",
        f"**[T]({name}.md#x)**",
    ]
    return rng.choice(forms) + rng.choice(["", " — hook", " — hook", ": hook 7", " (hook)"])


def index_text(rng):
    def line():
        links = rng.choice([" · ", ", ", " | ", " see "]).join(link(rng) for _ in range(rng.choice([0, 1, 1, 1, 2, 3])))
        return rng.choice(MARKS) + links + (noise(rng, 3) if rng.random() < 0.2 else "")

    lines = [line() for _ in range(rng.randint(0, 14))] + ["[ref]: b.md"] * rng.randint(0, 1)
    return rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])


def any_subset_of_changes_is_sound_and_can_be_taken_back(rng, folder):
    for name in NAMES:
        if name != "gone":
            text = (
                index_text(rng)
                if name.startswith("MEMORY")
                else f"---\nname: {name}\n---\n\nFact {name} is 1. See {link(rng)}\n"
            )
            (folder / f"{name}.md").parent.mkdir(exist_ok=True)
            (folder / f"{name}.md").write_bytes(text.encode("utf-8", "replace"))
    (folder / INDEX).write_bytes(index_text(rng).encode("utf-8", "replace"))
    store = open_storage(folder).read()
    a, b, c, d = rng.sample(store.notes(), 4)
    changes = [
        Retire(note=a, reason="Over.", successor=rng.choice(["", b]), text_digest=digest_of_text(note_of(store, a))),
        Merge(note=c, reason="Same.", survivor=b),
        Update(
            note=d,
            edits=[Edit(note_of(store, d).facts[0], "It is 2.")],
            blurb=Edit(index_of(store).blurb_of(d), "is 2"),
        ),
        Add(note="new.md", body="New.", type="project", title=Edit("", "New"), blurb=Edit("", "new")),
        Group(note=INDEX, heading="Group", entries=[b, d]),
        *index_repairs(store, store, Repository(folder)),
        *list_or_spill(Ages(store, Dating(folder), {}, []), [], Budget(200)),
        *folds(store, Budget(headings=2)),
    ]
    result = replay(store, [change for change in changes if rng.random() < 0.6])
    assert not find_faults(result.store).beyond(find_faults(store))
    live = "".join(result.store.text(path) for path in result.store.paths())
    assert all(f"Fact {name} is 1." in live for name in NAMES if name not in ("gone", "MEMORY-x"))
    if result.made:
        *earlier, (_, patches) = result.made
        draft = result.store.fork()
        revert(draft, patches, result.store.text)
        again = replay(store, [change for change, _ in earlier])
        if again.held:
            # One of them is sound only together with the last; `undo ID` checks the faults and would refuse.
            assert find_faults(draft).beyond(find_faults(store))
            return
        expected = again.store
        assert sorted(draft.paths()) == sorted(expected.paths())
        assert all(sorted(draft.text(path).split()) == sorted(expected.text(path).split()) for path in draft.paths())


def a_change_among_twin_lines_is_taken_back_in_its_own_place(rng, _):
    def lines(most):
        return rng.choices(["\n", "- Same.\n", "- Other.\n", "## Heading\n", "Text.\n"], k=rng.randint(0, most))

    before = after = ["# Title\n", *lines(14), "The end.\n"]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(1, len(after))
        after = [*after[:at], *lines(2), *after[min(at + rng.randint(0, 2), len(after) - 1) :]]
    before, after = "".join(before), "".join(after)
    top, bottom = (rng.choice(["", text]) for text in ("An agent's first line.\n", "And its last.\n"))
    edited = EditedFile("note.md", top + after + bottom, after)
    assert edited.without(hunks_between(before, after)) == top + before + bottom


PROPERTIES = {
    any_subset_of_changes_is_sound_and_can_be_taken_back: 60,
    a_change_among_twin_lines_is_taken_back_in_its_own_place: 500,
}
