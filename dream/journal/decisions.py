"""Reads from the log of writes what the owner has decided about changes."""

from dataclasses import dataclass

from dream.changes.change import Change, Logged
from dream.changes.kinds.manual import Tombstone
from dream.journal.ledger import Event
from dream.journal.state import State
from dream.util.dates import is_before
from dream.util.markdown import sentences
from dream.util.text import digest, one_line
from dream.util.words import share_in, terms


@dataclass(frozen=True)
class Decisions:
    latest: dict[str, Event]
    """This holds the last decision that still stands, by change id."""

    @classmethod
    def of(cls, state: State) -> "Decisions":
        return cls({event.change.id: event for write in state.standing_writes() for event in write.events})

    @property
    def rejected(self) -> list[Logged]:
        return [event.change for event in self.latest.values() if event.decision in ("refused", "undone")]

    @property
    def tombstones(self) -> list[Tombstone]:
        standing = (event.change for event in self.latest.values() if event.decision == "applied")
        return [change for change in standing if isinstance(change, Tombstone)]

    def rejection_of(self, change: Logged) -> Logged | None:
        """Return the rejected change that this one repeats, or the `forget` that it reverses, if any still counts."""
        repeated = (old for old in self.rejected if _is_the_same(old, change))
        return next(
            (old for old in repeated if not (change.time and (not old.time or is_before(old.time, change.time)))),
            next((tombstone for tombstone in self.tombstones if revives(change, tombstone)), None),
        )


def fingerprint(text: str) -> str:
    """Return 16 bits of each term: enough to know a fact again, and too little to read a purged secret from."""
    return " ".join(sorted({digest(term, 4) for term in terms(text)}))


def revives(change: Logged, tombstone: Tombstone) -> bool:
    """Return whether the change would bring a forgotten fact back, on evidence from before it was forgotten."""
    footprint, new = change.footprint(), change.wording.text
    if not footprint.states_facts or is_before(tombstone.proved_at, change.time):
        return False
    if footprint.creates == tombstone.note:
        return True
    old = one_line(" ".join(edit.old for edit in change.wording.edits))
    fresh = [sentence for sentence in sentences(new) if one_line(sentence) not in old]
    # A model rewords freely, so the quotes behind a new note count as well.
    quotes = [item.text for item in change.evidence if footprint.creates and share_in(new, item.text) >= 0.5]
    return any(restates(text, tombstone) for text in (" ".join(fresh), *fresh, *quotes))


def restates(text: str, tombstone: Tombstone) -> bool:
    said, forgotten = set(fingerprint(text).split()), set(tombstone.fingerprint.split())
    shared, (fewer, more) = len(said & forgotten), sorted((len(said), len(forgotten)))
    if shared < 3:
        return bool(shared) and shared == fewer and shared * 2 >= more
    return shared >= 0.8 * fewer or shared >= 0.65 * more


def _is_the_same(old: Logged, new: Logged) -> bool:
    """Return whether two changes do the same. A model words a change differently each time, so ids do not tell."""
    before, now = old.footprint(), new.footprint()
    if not (before.states_facts and now.states_facts and isinstance(old, Change)):
        if before.index_lines:
            return old.kind == new.kind and not set(before.index_lines).isdisjoint(now.index_lines)
        is_reversed = (before.removes, before.edits) == (now.edits, now.removes) != ("", "")
        return old.kind == new.kind and (old.note == new.note or is_reversed)
    replaced = {one_line(edit.old) for edit in old.wording.edits if edit.old}
    if before.edits and now.edits and before.edits != now.edits:
        return False
    if any(one_line(edit.old) in replaced for edit in new.wording.edits):
        return True
    first, second = (change.wording.text or change.wording.whole for change in (old, new))
    shares_a_quote = {item.id for item in old.evidence} & {item.id for item in new.evidence}
    # Facts that join one note share its name and many words, and are different facts all the same.
    is_akin = shares_a_quote or (before.creates and before.creates == now.creates and not now.edits)
    return max(share_in(first, second), share_in(second, first)) >= (0.4 if is_akin else 0.85)
