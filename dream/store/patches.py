"""What a change did to each file, and how to take it back after later edits."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from dream.base.sentences import sentence_spans
from dream.base.text import common_ends, newline_of, split_lines, with_newlines
from dream.data.ledger import Hunk, Patch
from dream.store.conflict import Conflict
from dream.store.folder import Store
from dream.store.layout import DROPPED_LINES, INDEX, is_sub_index
from dream.store.note import HISTORY, is_history_line


def patches_between(before: Store, after: Store) -> list[Patch]:
    return [
        Patch(path, _hunks(before.text(path), after.text(path)), path not in before, path not in after)
        for path in after.changed_from(before)
    ]


def revert(store: Store, patches: Iterable[Patch], as_written: Callable[[str], str]) -> None:
    """Take the patches out of the store, keeping what was written since. Raises Conflict where both cannot be.

    `as_written` gives a file's text as their write left it, which tells an edited line from one that only resembles it.
    """
    for patch in patches:
        if patch.removed:
            if patch.path in store:
                raise Conflict(f"{patch.path} exists again")
            store.put(patch.path, "".join(patch.hunks[0].old) if patch.hunks else "")
        elif patch.path not in store:
            if not patch.created:
                raise Conflict(f"{patch.path} is gone")
        elif patch.created:
            store.put(patch.path, _without_created(store, patch))
        else:
            store.put(patch.path, _reverted(store.text(patch.path), patch, as_written(patch.path)))


def without_change(text: str, before: str, after: str) -> str:
    """`text` was edited from `after`. It loses the change from `before` where it can, unless it has lost it already."""

    def distance(other: str) -> int:
        ours, theirs = (Counter(map(_key, split_lines(side))) for side in (text, other))
        return (ours - theirs).total() + (theirs - ours).total()

    with suppress(Conflict):
        if distance(after) < distance(before):
            return _reverted(text, Patch("", _hunks(before, after)), after)
    return text


def _reverted(text: str, patch: Patch, written: str) -> str:
    lines, known = split_lines(text), Counter(map(_key, split_lines(written)))
    is_back = set(map(_key, lines)) - known.keys()
    last_first = patch.hunks[::-1]
    # Restored lines go in last, or a line that had only moved would be found twice.
    for hunk in sorted(last_first, key=lambda hunk: not hunk.new):
        old, new = ({key for key in map(_key, side) if key} for side in (hunk.old, hunk.new))
        if not old or not old <= is_back or new & set(map(_key, lines)):
            _revert_hunk(lines, hunk, patch.path, known)
    newline, reverted = newline_of(text), _joined(lines, newline_of(text))
    kept = "".join(hunk.above + "".join(hunk.new) + hunk.below for hunk in patch.hunks)
    was_converted = text == with_newlines(text, newline) and kept != with_newlines(kept, newline)
    return with_newlines(reverted, newline) if was_converted else reverted


def _without_created(store: Store, patch: Patch) -> str | None:
    """A file that the change made goes, unless it is a list that others have added to."""
    written = patch.hunks[0].new if patch.hunks else []
    lines = split_lines(store.text(patch.path))
    if list(map(_key, lines)) == list(map(_key, written)):
        return None
    if not (patch.path in (INDEX, DROPPED_LINES) or is_sub_index(patch.path)):
        raise Conflict(f"{patch.path} has been edited since")
    items = {_key(line) for line in written if line.strip() and not line.startswith("#")}
    return "".join(line for line in lines if _key(line) not in items)


def _hunks(before: str, after: str) -> list[Hunk]:
    old, new = split_lines(before), split_lines(after)
    head, tail = common_ends(old, new)
    matcher = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    hunks = []
    for tag, *bounds in matcher.get_opcodes():
        old_start, old_end, start, end = (head + bound for bound in bounds)
        if tag != "equal":
            above, below = new[start - 1] if start else "", new[end] if end < len(new) else ""
            hunks.append(Hunk(old[old_start:old_end], new[start:end], above, below))
    return hunks


def _revert_hunk(lines: list[str], hunk: Hunk, path: str, known: Counter[str]) -> None:
    keys = list(map(_key, lines))
    if not hunk.new:
        at = _place_to_restore(keys, hunk)
        lines[at:at] = hunk.old
        return
    wanted = list(map(_key, hunk.new))
    starts = [at for at in range(len(keys)) if keys[at : at + len(wanted)] == wanted]
    if hunk.old and len(wanted) == 1 and wanted[0] and len(starts) < known[wanted[0]]:
        # The line had a twin, and one of the two is gone.
        starts = [at for at in starts if at and keys[at - 1] and keys[at - 1] == _key(hunk.above)]
    if starts:
        at = max(starts, key=lambda at: (at > 0 and keys[at - 1] == _key(hunk.above), at))
        # Later changes may have added History lines, which must not become live text.
        keeps_heading = (
            HISTORY in wanted
            and any(map(is_history_line, keys[at + len(wanted) :]))
            and HISTORY not in map(_key, hunk.old)
        )
        newline = newline_of("".join(lines))
        lines[at : at + len(wanted)] = hunk.old + ([newline, HISTORY + newline, newline] if keeps_heading else [])
    elif len(hunk.new) > 1:
        for piece in _line_by_line(hunk):
            _revert_hunk(lines, piece, path, known)
    elif len(hunk.old) == 1 and (place := _reworded(lines, hunk, known)):
        lines[place[0]] = place[1]
    elif hunk.old or difflib.get_close_matches(wanted[0], keys, 1, 0.75):
        raise Conflict(f"{path} has been edited since, in the same place")


def _line_by_line(hunk: Hunk) -> list[Hunk]:
    pairs = [Hunk([old], [new], hunk.above) for old, new in zip(hunk.old, hunk.new, strict=False)]
    if len(hunk.old) > len(hunk.new):
        pairs[-1].old += hunk.old[len(hunk.new) :]
    added = [line for line in hunk.new[len(hunk.old) :] if line.strip() and _key(line) != HISTORY]
    return pairs + [Hunk([], [line]) for line in added]


def _place_to_restore(keys: list[str], hunk: Hunk) -> int:
    above, below = _key(hunk.above), _key(hunk.below)
    for at in range(1, len(keys)):
        if keys[at - 1] == above and keys[at] == below:
            return at
    if above and above in keys:
        return keys.index(above) + 1
    if below and below in keys:
        return keys.index(below)
    return 0 if not hunk.above else keys.index(HISTORY) if HISTORY in keys else len(keys)


def _reworded(lines: list[str], hunk: Hunk, known: Counter[str]) -> tuple[int, str] | None:
    """Take the hunk's words out of a line that was edited since, if their sentence has lost none of its own."""
    line = _key(hunk.new[0])
    old, new = (re.findall(r"\w+|\W", _key(side[0])) for side in (hunk.old, hunk.new))
    head, tail = common_ends(old, new)
    start, end = len("".join(new[:head])), len("".join(new[: len(new) - tail]))
    sentence = " ".join(line[a:b] for a, b in sentence_spans(line) if a <= end and start <= b) or line
    lead, trail = max(0, head - 2), max(0, tail - 2)
    ours, theirs = "".join(new[lead : len(new) - trail]), "".join(old[lead : len(old) - trail])
    edited = (at for at, text in enumerate(lines) if _key(text) not in known and not is_history_line(text))
    fitting = [at for at in edited if lines[at].count(ours) == 1 and _has_in_order(lines[at], sentence)]
    return (fitting[0], lines[fitting[0]].replace(ours, theirs)) if len(fitting) == 1 else None


def _has_in_order(text: str, words: str) -> bool:
    rest = iter(re.findall(r"\w+", text))
    return all(word in rest for word in re.findall(r"\w+", words))


def _joined(lines: list[str], newline: str) -> str:
    ended = (line if line.endswith(("\n", "\r")) else line + newline for line in lines[:-1])
    return "".join([*ended, *lines[-1:]])


def _key(line: str) -> str:
    return with_newlines(line).rstrip("\n")
