"""Settles what the organizer left in conflict, so that any subset of a plan applies. The latest evidence wins."""

import difflib
import re
from dataclasses import replace
from itertools import pairwise

from dream.changes.change import Change, Footprint, Skipped, Wording
from dream.changes.kinds.add import Add
from dream.proof.quotes import sentences_as_said
from dream.schema.answers import Edit
from dream.store.store import Store
from dream.util.dates import is_before
from dream.util.markdown import sentences
from dream.util.text import one_line
from dream.util.words import missing_specifics, stands_in


class _Outranked(Exception):
    """Nothing is left of a change beside one that ranks higher. The message says why."""


def settle(changes: list[Change], store: Store) -> tuple[list[Change], list[Skipped]]:
    kept: list[Change] = []
    declined = []
    endings = {c.note: c.time for c in changes if _only_removes(c.footprint()) and not c.question}
    changes = [_clear_of(endings, change, store) for change in changes]
    ranked = sorted(enumerate(changes), key=lambda item: (_rank(item[1]), item[0]), reverse=True)
    for change in {change.id: change for _, change in ranked}.values():
        try:
            if rest := _beside(kept, change):
                kept.append(_with_own_name(rest, kept, store))
        except _Outranked as why:
            declined.append(change.skipped(str(why)))
    return kept[::-1], declined


def _clear_of(endings: dict[str, str], change: Change, store: Store) -> Change:
    """A new fact must not keep a dead note alive, so it starts its own. One from before the end goes with the note."""
    if isinstance(change, Add) and change.note in endings and not is_before(change.time, endings[change.note]):
        return change.in_own_note(store)
    return change


def _rank(change: Change) -> tuple[bool, str, bool, bool]:
    """On a tie the gentler change wins: an edit over a retirement, and new text over a mere label."""
    footprint = change.footprint()
    only_labels = footprint == Footprint(edits=change.note)
    return not change.hold, change.time, not _only_removes(footprint), not only_labels


def _beside(kept: list[Change], change: Change) -> Change | None:
    """Return what is left of the change beside those that outrank it. They may take over some of it."""
    for place, winner in enumerate(kept):
        if _effect(winner) == _effect(change):
            kept[place] = _with_evidence_of(winner, change)
            return None
        # A change in doubt may yet be the right one, so it stays beside a rival that is not.
        are_rivals = bool(winner.hold) == bool(change.hold) and not (winner.question or change.question)
        if are_rivals and _existing_notes(winner) & _existing_notes(change):
            kept[place], rest = _reconcile(winner, change)
            if _only_edits(rest.footprint()) and rest.wording == Wording() != change.wording:
                return None
            change = rest
    return change


def _reconcile(winner: Change, change: Change) -> tuple[Change, Change]:
    """Return two changes to one note as they can stand together."""
    ours, theirs = winner.footprint(), change.footprint()
    both_remove = ours.removes and theirs.removes and (ours.removes == theirs.removes or ours.edits != theirs.edits)
    # Two changes of one kind that bring no words cannot be fitted together.
    is_same_deed = winner.kind == change.kind and not ours.removes and winner.wording == change.wording == Wording()
    if both_remove or is_same_deed or _only_removes(ours) or _only_removes(theirs):
        raise _Outranked(f"it gives way to the change that would {winner.describe()}")
    # A merge that has lost its edits carries the text over as it stands.
    if theirs.removes and (ours.edits == theirs.removes or _overlap(winner.wording.edits, change.wording.edits)):
        change = _with_edits(change, [])
    if ours.removes and ours.removes == change.note:
        return _with_edits(winner, []), change
    if ours.edits != theirs.edits:
        return winner, change
    can_combine = ours.states_facts and theirs.states_facts
    for later, earlier in _overlap(winner.wording.edits, change.wording.edits):
        if can_combine and (both := _combined(later, earlier)):
            winner = _with_edits(winner, [both if edit == later else edit for edit in winner.wording.edits])
            winner = _with_evidence_of(winner, change)
        else:
            change = _without_outdated(change, later, earlier)
        change = _with_edits(change, [edit for edit in change.wording.edits if edit != earlier])
    if ours.creates or theirs.creates:  # Their labels are for different notes.
        return winner, change
    labels, rival_labels = winner.wording.labels, change.wording.labels
    for name in labels.keys() & rival_labels.keys():
        if can_combine and (both := _combined(labels[name], rival_labels[name])) and both != labels[name]:
            labels = labels | {name: both}
            winner = _with_evidence_of(winner.reworded(replace(winner.wording, labels=labels)), change)
    own = {name: label for name, label in rival_labels.items() if name not in labels}
    return winner, change.reworded(replace(change.wording, labels=own))


def _without_outdated(change: Change, later: Edit, earlier: Edit) -> Change:
    """Drop the earlier edit from the change, with whatever else repeats the outdated value that it brought."""
    outdated = missing_specifics(earlier.new, f"{earlier.old}\n{later.new}")

    def is_still_true(edit: Edit) -> bool:
        return edit != earlier and not any(stands_in(value, edit.new) for value in outdated)

    edits = list(filter(is_still_true, change.wording.edits))
    if not edits:
        raise _Outranked(f"later evidence changes the same words, to “{one_line(later.new, 120)}”")
    labels = {name: label for name, label in change.wording.labels.items() if is_still_true(label)}
    return change.reworded(Wording(edits=edits, labels=labels))


def _combined(ours: Edit, theirs: Edit) -> Edit | None:
    """Return one edit that does both, if they change different words of the same text."""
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


def _existing_notes(change: Change) -> set[str]:
    return {change.footprint().edits, change.footprint().removes} - {""}


def _only_removes(footprint: Footprint) -> bool:
    return bool(footprint.removes) and not footprint.edits


def _only_edits(footprint: Footprint) -> bool:
    return not footprint.removes and not footprint.creates


def _effect(change: Change) -> object:
    """Return what equal changes share. Whether other words repeat or undo these is for the organizer to say."""
    wording, footprint = change.wording, change.footprint()
    words = sentences_as_said(wording.body) or wording.edits or wording.labels or footprint.removes or change.content()
    return change.kind, footprint.edits, footprint.removes, words


def _with_edits(change: Change, edits: list[Edit]) -> Change:
    return change.reworded(replace(change.wording, edits=edits))


def _with_evidence_of(winner: Change, change: Change) -> Change:
    evidence = sorted(
        {item.id: item for item in change.evidence + winner.evidence}.values(), key=lambda item: item.time
    )
    return winner.but(evidence=evidence, repeated=winner.repeated or change.repeated)


def _with_own_name(change: Change, kept: list[Change], store: Store) -> Change:
    """Number the name of the change's new note, if a new note on another topic has been given the same."""
    strangers = (other for other in kept if store.traits.injects_notes or not change.can_share_new_note_with(other))
    taken = {other.footprint().creates.casefold() for other in strangers} - {""}
    wanted = name = change.footprint().creates
    number = 1
    while name.casefold() in taken or (name != wanted and store.unused_name(name) != name):
        number += 1
        name = f"{wanted[:-3]}-{number}.md"
    return change if name == wanted else change.with_new_note_named(name)
