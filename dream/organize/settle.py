"""Settles what the organizer left in conflict, so that any subset of a plan applies. The latest evidence wins."""

import difflib
import re
from dataclasses import replace
from itertools import pairwise

from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.base.words import missing_specifics, stands_in
from dream.data.changes import Change, Edit, Setback
from dream.proof.quotes import sentences_as_said
from dream.store.folder import Store


class _Outranked(Exception):
    pass


def settle(changes: list[Change], store: Store) -> tuple[list[Change], list[Setback]]:
    kept: list[Change] = []
    declined = []
    # On a tie the gentler change wins, and after that the later one in the list.
    ranked = sorted(
        enumerate(changes),
        key=lambda item: (
            not item[1].hold,
            item[1].time,
            item[1].kind != "retire",
            item[1].kind != "rehook",
            item[0],
        ),
        reverse=True,
    )
    for change in {change.id: change for _, change in ranked}.values():
        try:
            for place, winner in enumerate(kept):
                # A change in doubt may yet be the right one, so it stays beside a rival that is not.
                if bool(winner.hold) == bool(change.hold) or _effect(winner) == _effect(change) or change.kind == "add":
                    kept[place], change = _reconcile(winner, change)
                    if _is_spent(change):
                        break
            else:
                kept.append(_with_own_name(change, kept, store))
        except _Outranked as why:
            declined.append(change.set_back(str(why)))
    return kept[::-1], declined


def _reconcile(winner: Change, change: Change) -> tuple[Change, Change]:
    """Both changes, as they can stand together. The second may be left with nothing to do."""
    if change.kind == "add" or winner.kind == "add":
        return _reconcile_additions(winner, change) if change.kind == winner.kind else (winner, change)
    if change.kind == "group" or winner.kind == "group" or not _notes(winner) & _notes(change):
        return winner, change
    if _effect(winner) == _effect(change):
        return _with_evidence_of(winner, change), _spent(change)
    leaves = [side.note for side in (winner, change) if side.kind in ("retire", "merge")]
    if (
        "retire" in (winner.kind, change.kind)
        or (len(leaves) == 2 and winner.other != change.other)
        or len(set(leaves)) < len(leaves)
    ):
        raise _Outranked(f"it gives way to the change that would {winner.summary()}")
    if change.kind == "merge" and (winner.edited_note == change.note or _overlap(winner.edits, change.edits)):
        change = replace(change, edits=[])  # Replay then carries the text over as it stands.
    if winner.kind == "merge" and winner.note == change.note:
        return replace(winner, edits=[]), change
    if winner.edited_note != change.edited_note:
        return winner, change
    for ours, theirs in _overlap(winner.edits, change.edits):
        both = _combined(ours, theirs) if winner.kind == change.kind == "update" else None
        if both is None:
            change = _without_outdated(change, ours, theirs)
        if both:
            winner = _with_evidence_of(
                replace(winner, edits=[both if edit == ours else edit for edit in winner.edits]), change
            )
        change = replace(change, edits=[edit for edit in change.edits if edit != theirs])
    if "split" in (winner.kind, change.kind):
        return winner, change
    for label in ("title", "hook", "description"):
        ours, theirs = getattr(winner, label), getattr(change, label)
        if ours and theirs:
            if winner.kind == change.kind == "update" and (both := _combined(ours, theirs)) and both != ours:
                winner = _with_evidence_of(replace(winner, **{label: both}), change)  # type: ignore[arg-type]
            change = replace(change, **{label: None})  # type: ignore[arg-type]
    return winner, change


def _without_outdated(change: Change, later: Edit, earlier: Edit) -> Change:
    """Whatever else repeats the outdated value goes with the edit that brought it."""
    outdated = missing_specifics(earlier.new, f"{earlier.old}\n{later.new}")

    def still_true(edit: Edit | None) -> Edit | None:
        return (
            None if edit in (None, earlier) or any(stands_in(value, edit.new) for value in outdated if edit) else edit
        )

    edits = [edit for edit in change.edits if still_true(edit)]
    if not edits:
        raise _Outranked(f"later evidence changes the same words, to “{one_line(later.new, 120)}”")
    title, hook, description = map(still_true, (change.title, change.hook, change.description))
    return replace(change, edits=edits, title=title, hook=hook, description=description)


def _reconcile_additions(winner: Change, change: Change) -> tuple[Change, Change]:
    """Only the very same words are joined. Whether other words repeat or undo them is for the organizer to say."""
    if sentences_as_said(change.body) == sentences_as_said(winner.body):
        return _with_evidence_of(winner, change), _spent(change)
    return winner, change


def _combined(ours: Edit, theirs: Edit) -> Edit | None:
    """One edit that does both, if they change different words of the same text."""
    if ours.old != theirs.old or not ours.old:
        return None
    words = re.findall(r"\S+|\s+", ours.old)
    parts = sorted({part for edit in (ours, theirs) for part in _differences(words, re.findall(r"\S+|\s+", edit.new))})
    if any(later[0] <= earlier[1] for earlier, later in pairwise(parts)):
        return None
    for start, end, new in reversed(parts):
        words[start:end] = [new]
    return Edit(ours.old, "".join(words))


def _differences(old: list[str], new: list[str]) -> list[tuple[int, int, str]]:
    opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(start, end, "".join(new[first:last])) for tag, start, end, first, last in opcodes if tag != "equal"]


def _overlap(ours: list[Edit], theirs: list[Edit]) -> list[tuple[Edit, Edit]]:
    def touched(edit: Edit) -> set[str]:
        return set(map(one_line, sentences(edit.old)))

    return [(a, b) for a in ours for b in theirs if touched(a) & touched(b)]


def _notes(change: Change) -> set[str]:
    return {change.note, change.edited_note}


def _effect(change: Change) -> object:
    return (
        change.kind,
        change.note,
        change.edited_note,
        change.body,
        change.edits,
        change.covered,
        None if change.edits else change.hook,
    )


def _with_evidence_of(winner: Change, change: Change) -> Change:
    evidence = sorted(
        {item.id: item for item in change.evidence + winner.evidence}.values(), key=lambda item: item.time
    )
    return replace(winner, evidence=evidence, repeated=winner.repeated or change.repeated)


def _spent(change: Change) -> Change:
    return replace(change, kind="rehook", edits=[], title=None, hook=None, description=None)


def _is_spent(change: Change) -> bool:
    return change.kind in ("update", "rehook") and not (
        change.edits or change.title or change.hook or change.description
    )


def _with_own_name(change: Change, kept: list[Change], store: Store) -> Change:
    """Two new notes may have been given one name."""
    if change.kind not in ("add", "split"):
        return change
    taken = {(other.note if other.kind == "add" else other.other).casefold() for other in kept}
    wanted = name = change.note if change.kind == "add" else change.other
    number = 1
    while name.casefold() in taken or (name != wanted and store.unused_name(name) != name):
        number += 1
        name = f"{wanted[:-3]}-{number}.md"
    return replace(change, note=name) if change.kind == "add" else replace(change, other=name)
