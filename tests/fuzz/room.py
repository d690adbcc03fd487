"""Whatever subset of a plan is accepted, the agent loads all that it did, but for what a change names."""

import re
import tempfile
from pathlib import Path

from dream.changes.kinds.add import Add
from dream.changes.kinds.index_repair import ListNote
from dream.changes.kinds.move import Move
from dream.changes.kinds.regroup import Group
from dream.changes.kinds.retire import Retire
from dream.changes.kinds.update import Update
from dream.changes.replay import replay_within_limits
from dream.organize.fit import Ages, folds, list_or_spill, offered_moves
from dream.proof.old_text import digest_of_text
from dream.schema.answers import Edit
from dream.store.dating import Dating
from dream.store.layout import INDEX
from dream.store.markdown.loaded import Budget, measure
from dream.store.markdown.note import note_of
from dream.store.storage import open_storage
from tests.support.world import World, file_bytes, write

MARK = re.compile(r"\((n\d+)\.md\)|\b(fact\d+)\b")


def loaded(text):
    """The marks in the first 200 lines and 25,000 characters, worked out apart from dream."""
    lines, marks, size = text.strip().splitlines()[:200], set(), -1
    for line in lines:
        if (size := size + len(line) + 1) <= 25_000:
            marks |= {entry or fact for entry, fact in MARK.findall(line)}
    return marks


def no_subset_of_a_plan_unloads_what_it_does_not_name(rng, folder):
    folder = Path(tempfile.mkdtemp(dir=folder))
    lines, notes, width = [], [], rng.choice([5, 5, 230])
    for n in range(rng.choice([150, 196, 199, 200, 215]) if width == 5 else rng.randint(150, 200)):
        role, filler = rng.choice(["entry", "fact", "fact", "fact", "fact", "heading", "gap"]), " word" * (width // 5)
        notes += [f"n{n}.md"] * (role == "entry")
        forms = {"entry": f"- [N](n{n}.md) — hook{filler}", "fact": f"- fact{n}{filler}", "heading": f"## Part {n}"}
        lines.append(forms.get(role, ""))
    for path in [*notes, "unlisted.md"]:
        (folder / path).write_text(f"---\ntype: {rng.choice(['project', 'project', 'feedback'])}\n---\n\nIt is 1.\n")
    (folder / INDEX).write_text("\n".join(lines) + "\n", "utf-8")
    store, budget = open_storage(folder).read(), Budget(rng.choice([1_500, 8_500, 90_000]))
    a, b, *others = rng.sample(notes, 6)
    labels = {"title": Edit("", "New"), "blurb": Edit("", "new " * 40)}
    growing = [
        *(Add(note=f"new{n}.md", body="New.", type="project", heading=f"Part {n}", **labels) for n in range(3)),
        Update(note=a, edits=[Edit("It is 1.", "It is 2.")], blurb=Edit("", "longer " * 60)),
    ]
    plan = [
        *growing,
        Retire(note=b, reason="Over.", text_digest=digest_of_text(note_of(store, b))),
        Group(note=INDEX, heading="Group", entries=others),
        ListNote(note="unlisted.md"),
        *offered_moves(store, measure(store).beyond(budget), set())[:3],
        *list_or_spill(Ages(store, Dating(folder), {}, []), [], budget),
        *folds(store, budget),
    ]
    result = replay_within_limits(store, [change for change in plan if rng.random() < 0.6], budget)
    made = [change for change, _ in result.made]
    named = {b[:-3]} if any(isinstance(change, Retire) for change in made) else set()
    for change in made:
        named |= {path[:-3] for path in change.entries} if change.kind == "spill" else set()
        named |= loaded("\n".join(change.passages)) if isinstance(change, Move) else set()
    before, after = store.text(INDEX), result.store.text(INDEX)
    assert loaded(before) - named <= loaded(after)
    everything = "".join(result.store.text(path) for path in result.store.paths())
    assert set(re.findall(r"fact\d+", before)) == set(re.findall(r"fact\d+", everything))
    tidied = replay_within_limits(store, [change for change in plan if change.ONLY_TIDIES], budget).store
    assert len(tidied.text(INDEX)) <= max(len(before), budget.characters)
    if any(change.kind == "spill" for change in made):
        assert "(MEMORY-older.md)" in "\n".join(after.strip().splitlines()[:200])[:25_000]


def overgrown(rng, world):
    """A store near or over one of its limits: entries of both kinds, prose in sections, and notes with no entry."""
    width, roles = rng.choice([1, 8, 40]), ["entry", "fact", "heading", "gap", "unlisted"]
    weights = [rng.choice(choices) for choices in ([2, 8], [0, 2, 12], [0, 1], [1], [0, 0.3])]
    kinds = rng.choice([["project"], ["project", "feedback"], ["project", *["feedback"] * 20]])
    world.append(INDEX, "# Memory\n\n")
    for n, role in enumerate(rng.choices(roles, weights, k=rng.choice([40, 120, 197, 215]))):
        filler = " word" * rng.randint(1, width)
        if role in ("entry", "unlisted"):
            kind, date = rng.choice(kinds), f"date: 2026-01-{rng.randint(1, 28):02}\n"
            world.note(f"n{n}", f"It is {n}.", f"hook{filler}", kind, listed=role == "entry", front=date)
        else:
            rule = rng.choice(["", "", "", " never"])
            world.append(INDEX, {"fact": f"- fact{n}{rule}{filler}\n", "heading": f"\n## Part {n}\n"}.get(role, "\n"))


def a_dream_unloads_only_on_a_yes_and_leaves_the_next_nothing_to_add(rng, folder):
    world, budget = World(Path(tempfile.mkdtemp(dir=folder)), git=False), rng.choice([1_500, 4_000, 8_500, 90_000])
    write(world.project / "dream.toml", f"index_characters = {budget}\n")
    overgrown(rng, world)
    files, before = file_bytes(world.store), world.text()
    world.quickly("run", "--backend", "rules")
    world.quickly("apply", "--yes")
    assert loaded(before) <= loaded(world.text()) and len(world.text()) <= max(len(before), budget)

    named, writes, shares = set(), int(world.text() != before), rng.choice([[1], [0.5, 1]])
    for share in shares:
        waiting, index = world.quick_json("review")["changes"], world.text()
        if chosen := [change for change in waiting if rng.random() < share]:
            said = world.quickly("apply", "--yes", "--only", ",".join(change["id"] for change in chosen)).said
            assert all("no room" in line for line in said.splitlines() if line.startswith("Held back")), said
        named |= {path[:-3] for change in chosen if change["kind"] == "spill" for path in change["entries"]}
        named |= loaded("\n".join(text for change in chosen for text in change["passages"]))
        assert loaded(before) - named <= loaded(world.text())
        writes += world.text() != index
    if shares == [1]:
        assert not [change["kind"] for change in world.quick_json("run", "--backend", "rules")["changes"]]
    for _ in range(writes):
        world.quickly("undo", "--yes")
    assert file_bytes(world.store) == files


PROPERTIES = {
    no_subset_of_a_plan_unloads_what_it_does_not_name: 25,
    a_dream_unloads_only_on_a_yes_and_leaves_the_next_nothing_to_add: 8,
}
