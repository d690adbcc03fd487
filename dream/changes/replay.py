"""Puts changes onto the store as it stands. Preview, review and apply all go through here.

No set of changes may leave the agent with less, so what the index has no room for is held back.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic

from dream.changes.change import C, Change
from dream.changes.shelf import keep_dropped_lines
from dream.store.diffs import Patch, patches_between
from dream.store.layout import INDEX, is_note
from dream.store.markdown.index import find_faults, index_of
from dream.store.markdown.index_edits import list_note
from dream.store.markdown.loaded import Budget, cut_off_by, measure
from dream.store.store import Conflict, Store
from dream.store.writable import require_writable
from dream.util.dates import now

NO_ROOM = "the index has no room for it until a change shortens the index"


@dataclass
class Replayed(Generic[C]):
    store: Store
    made: list[tuple[C, list[Patch]]] = field(default_factory=list)
    held: list[tuple[C, str]] = field(default_factory=list)
    blocked: list[C] = field(default_factory=list)
    """These held changes are sound, and wait only for the owner to mend or unlock a file."""
    needless: list[C] = field(default_factory=list)
    """These changes found the store already as they would leave it."""


def replay(store: Store, changes: Iterable[C], index_only: bool = False) -> Replayed[C]:
    """Return the store after the changes. One that does not fit is held back and leaves no trace."""
    ordered = sorted(changes, key=lambda change: (change.ORDER, change.time))
    result = _replay(store, ordered, index_only, gate_each=False)
    # Checking the gates after every change is slow, so it is done only to find a culprit.
    if find_faults(result.store).beyond(find_faults(store)):
        return _replay(store, ordered, index_only, gate_each=True)
    return result


def _replay(store: Store, changes: list[C], index_only: bool, gate_each: bool) -> Replayed[C]:
    result, today = Replayed[C](store), now()[:10]
    for change in changes:
        draft = result.store.fork()
        try:
            dropped = change.apply(draft, today)
            _relist_orphans(result.store, draft)
            if dropped and not index_only:
                keep_dropped_lines(draft, dropped, today)
            patches = patches_between(result.store, draft)
            try:
                for patch in patches:
                    require_writable(draft, patch.path, is_purge=change.ERASES)
            except Conflict:
                result.blocked.append(change)
                raise
            if gate_each and (worse := find_faults(draft).beyond(find_faults(store))):
                raise Conflict(f"it would leave {worse.describe()}")
        except Conflict as conflict:
            result.held.append((change, str(conflict)))
            continue
        if patches:
            result.store = draft
            result.made.append((change, patches))
        else:
            result.needless.append(change)
    return result


def _relist_orphans(before: Store, after: Store) -> None:
    """A note that was only mentioned in text that went gets a line of its own."""
    for path in sorted(index_of(before).targets - index_of(after).targets):
        if after.has_note(path) and path not in index_of(after).targets:
            list_note(after, path)


def replay_within_limits(
    store: Store, changes: list[Change], budget: Budget, index_only: bool = False
) -> Replayed[Change]:
    """Replay as many changes as push nothing past the harness's limit. Tidying must not overfill the budget either."""

    def replayed(chosen: list[Change]) -> Replayed[Change]:
        ids = {change.id for change in chosen}
        return replay(store, [change for change in changes if change.id in ids], index_only)

    def worth_trying(admitted: list[Change], group: list[Change]) -> list[Change]:
        """Leave out what does not fit even alone. That takes one step each, where a trial replays all the others."""
        start = replayed(admitted).store
        moved_on = {name for change in admitted for name in change.footprint().index_lines}
        return [
            change
            for change in group
            if change.note in moved_on or _is_within_limits(store, replay(start, [change], index_only), budget)
        ]

    def admit(admitted: list[Change], group: list[Change]) -> list[Change]:
        """Add the group if it fits, and else what fits of each half in turn."""
        if not group or _is_within_limits(store, replayed(admitted + group), budget):
            return admitted + group
        if not (half := len(group) // 2):
            return admitted
        more = admit(admitted, group[:half])
        has_run_out = len(more) < len(admitted) + half
        return admit(more, worth_trying(more, group[half:]) if has_run_out else group[half:])

    whole = replayed(changes)
    if _is_within_limits(store, whole, budget):
        return whole
    growth = {change.id: _growth(loaded) for change, patches in whole.made if (loaded := _to_loaded(store, patches))}
    # What makes room goes in first, then corrections, then new notes, and tidying last.
    candidates = sorted(
        (change for change in changes if change.id in growth),
        key=lambda change: (change.ONLY_TIDIES, growth[change.id] > 0, bool(change.footprint().creates)),
    )
    others = [change for change in changes if change.id not in growth]
    admitted = admit([], others + candidates)
    result, ids = replayed(admitted), {change.id for change in admitted}
    result.held += [(change, NO_ROOM) for change in changes if change.id not in ids]
    return result


def held_for_room(store: Store, changes: list[Change], budget: Budget) -> list[Change]:
    """Return the changes, with those on hold that would not fit beside the others that are ready."""
    result = replay_within_limits(store, [change for change in changes if not change.hold], budget)
    crowded_out = {change.id for change, why in result.held if why == NO_ROOM}
    return [
        change.but(hold="ask", hold_reason=NO_ROOM, hold_codes=["no-room"]) if change.id in crowded_out else change
        for change in changes
    ]


def _is_within_limits(before: Store, result: Replayed[Change], budget: Budget) -> bool:
    size = measure(result.store)
    if size.fits(budget):
        return True
    if size.is_injected:
        room = max(budget.characters, before.room_to_inject())
        return not measure(before).characters <= room < size.characters and not cut_off_by(before, result.store)
    tidying_adds = any(
        change.ONLY_TIDIES and _growth(_to_loaded(before, patches)) > 0 for change, patches in result.made
    )
    has_grown = size.characters > measure(before).characters or size.lines > measure(before).lines
    return not (tidying_adds and has_grown) and not cut_off_by(before, result.store)


def _to_loaded(store: Store, patches: list[Patch]) -> list[Patch]:
    """Return the patches to what the agent is given at the start of a session."""
    return [patch for patch in patches if (is_note(patch.path) if store.traits.injects_notes else patch.path == INDEX)]


def _growth(patches: list[Patch]) -> int:
    """Return a number that is positive if the files gain characters or lines."""
    hunks = [hunk for patch in patches for hunk in patch.hunks]
    lines = sum(len(hunk.new) - len(hunk.old) for hunk in hunks)
    return max(lines, sum(len("".join(hunk.new)) - len("".join(hunk.old)) for hunk in hunks))
