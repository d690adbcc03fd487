"""What the owner has decided about changes, as the log of writes tells it."""

from dataclasses import dataclass

from dream.base.dates import is_before
from dream.base.sentences import sentences
from dream.base.text import digest, one_line
from dream.base.words import share_in, terms
from dream.data.changes import FITTINGS, Change
from dream.data.ledger import Event
from dream.store.journal.state import State


@dataclass(frozen=True)
class Decisions:
    latest: dict[str, Event]
    """By change id: the last decision that still stands."""

    @classmethod
    def of(cls, state: State) -> "Decisions":
        return cls({event.change.id: event for write in state.standing_writes() for event in write.events})

    @property
    def rejected(self) -> list[Change]:
        return [event.change for event in self.latest.values() if event.decision in ("refused", "undone")]

    @property
    def tombstones(self) -> list[Change]:
        standing = (event.change for event in self.latest.values() if event.decision == "applied")
        return [change for change in standing if change.kind in ("forget", "purge")]

    def rejection_of(self, change: Change) -> Change | None:
        """Return the rejected change that this one repeats, or the `forget` that it reverses, if any still counts."""
        repeated = (old for old in self.rejected if _is_the_same(old, change))
        return next(
            (old for old in repeated if not (change.time and (not old.time or is_before(old.time, change.time)))),
            next((tombstone for tombstone in self.tombstones if revives(change, tombstone)), None),
        )


def fingerprint(text: str) -> str:
    """Return 16 bits of each term: enough to know a fact again, and too little to read a purged secret from."""
    return " ".join(sorted({digest(term, 4) for term in terms(text)}))


def revives(change: Change, tombstone: Change) -> bool:
    """Return whether the change would bring a forgotten fact back, on evidence from before it was forgotten."""
    if change.kind not in ("add", "update") or is_before(tombstone.proved_at, change.time):
        return False
    if change.kind == "add" and change.note == tombstone.note:
        return True
    old = one_line(" ".join(edit.old for edit in change.edits))
    new = change.body or "\n\n".join(edit.new for edit in change.edits)
    fresh = [sentence for sentence in sentences(new) if one_line(sentence) not in old]
    # A model rewords freely, so the quotes behind a new note count as well.
    quotes = [item.text for item in change.evidence if change.kind == "add" and share_in(new, item.text) >= 0.5]
    return any(restates(text, tombstone) for text in (" ".join(fresh), *fresh, *quotes))


def restates(text: str, tombstone: Change) -> bool:
    said, forgotten = set(fingerprint(text).split()), set(tombstone.base.split())
    shared, (fewer, more) = len(said & forgotten), sorted((len(said), len(forgotten)))
    if shared < 3:
        return bool(shared) and shared == fewer and shared * 2 >= more
    return shared >= 0.8 * fewer or shared >= 0.65 * more


def _is_the_same(old: Change, new: Change) -> bool:
    """Return whether two changes do the same. A model words one differently each time, so ids do not tell."""
    if old.kind != new.kind and {old.kind, new.kind} != {"add", "update"}:
        return False
    if old.kind in FITTINGS or old.kind == "group":
        return bool(set(old.entries) & set(new.entries))
    if old.kind not in ("add", "update"):
        return old.note == new.note or (old.kind == "merge" and (old.note, old.other) == (new.other, new.note))
    replaced = {one_line(edit.old) for edit in old.edits if edit.old}
    if old.note == new.note and (
        old.kind == new.kind == "add" or any(one_line(edit.old) in replaced for edit in new.edits)
    ):
        return True
    if old.kind == new.kind == "update" and old.note != new.note:
        return False
    first, second = (
        change.body or "\n".join(edit.new for edit in change.edits) or change.new_text() for change in (old, new)
    )
    shares_a_quote = {item.id for item in old.evidence} & {item.id for item in new.evidence}
    return max(share_in(first, second), share_in(second, first)) >= (0.4 if shares_a_quote else 0.85)
