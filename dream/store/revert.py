"""Takes a change out of files that may have been edited since.

A three-way merge such as merge3's would not do: it stops at any edit of the same line or the next one, and does not
follow a line that has moved. In an index, where each line stands alone, those are the usual edits.
"""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from dream.store.diffs import Hunk, Patch, differences, hunks_between
from dream.store.layout import INDEX, earlier_text_of, is_dropped_lines, is_shelved, is_sub_index
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import list_note, rebased
from dream.store.markdown.note import HISTORY, MARK, POINTER, is_history_line, note_of
from dream.store.markdown.note_edits import dreams_entries
from dream.store.store import Conflict, Store
from dream.util.markdown import sentence_spans
from dream.util.text import common_ends, newline_of, split_lines, with_newlines

_PATH = re.compile(r"(?<![^\s(`\[])[^\s(`\[]+\.md\b")


def revert(store: Store, patches: Iterable[Patch], as_written: Callable[[str], str]) -> None:
    """Take the patches out of the store, keeping what was written since. Raises Conflict where both cannot be.

    `as_written` gives a file's text as their write left it, which tells an edited line from one that only resembles it.
    """
    written: dict[str, str] = {}
    for patch in patches:
        if patch.removed:
            if patch.path in store:
                raise Conflict(f"{patch.path} exists again")
            store.put(patch.path, "".join(patch.hunks[0].old) if patch.hunks else "")
        elif patch.path not in store:
            if not patch.created and not is_shelved(patch.path):
                raise Conflict(f"{patch.path} is gone")
        elif patch.created:
            store.put(patch.path, _without_created(store, patch))
        else:
            text = written[patch.path] if patch.path in written else as_written(patch.path)
            store.put(patch.path, _reverted(store.text(patch.path), patch, text))
            written[patch.path] = text_before(text, patch)


def recall_history(store: Store, patches: list[Patch], as_written: Callable[[str], str]) -> list[Patch]:
    """Prepare to revert a change since which a note's History has moved on to the shelf.

    The entries come back into the note, where the patches can find them. Return the patches less their own such move.
    """
    by_path = {patch.path: patch for patch in patches}
    for patch in patches:
        place, text = earlier_text_of(patch.path), store.text(patch.path)
        own = {_key(line) for hunk in patch.hunks for line in hunk.new if is_history_line(line)}
        has_left = place in store and not own <= set(map(_key, split_lines(text)))
        if text and (has_left or (place in by_path and store.text(place) != as_written(place))):
            entries = rebased(store, "".join(dreams_entries(note_of(store, place))), place, patch.path)
            pointer = next((line for line in split_lines(text) if line.startswith(POINTER)), "")
            if pointer:
                store.put(patch.path, text := text.replace(pointer, with_newlines(entries, newline_of(text))))
                store.put(place, None)
            by_path.pop(place, None)
            by_path[patch.path] = _without_history_move(patch, set(map(_key, split_lines(text))))
    return list(by_path.values())


def keep_sub_indexes_listed(store: Store, reverted: Iterable[Patch]) -> bool:
    """List again each sub-index that outlives its change because others added to it. Return whether any did."""
    made = (patch.path for patch in reverted if patch.created and is_sub_index(patch.path))
    orphans = [path for path in made if path in store and path not in index_of(store).pages]
    for path in orphans:
        list_note(store, path)
    return bool(orphans)


def text_before(text: str, patch: Patch) -> str:
    """Return the text before the patch, given the text just as the patch left it."""
    with suppress(Conflict):
        return _reverted(text, patch, text)
    return text


def without_change(text: str, before: str, after: str) -> str:
    """Take the change from `before` to `after` out of `text`, where that can be done and is not done already."""

    def distance(other: str) -> int:
        ours, theirs = (Counter(map(_key, split_lines(side))) for side in (text, other))
        return (ours - theirs).total() + (theirs - ours).total()

    with suppress(Conflict):
        if distance(after) < distance(before):
            return _reverted(text, Patch("", hunks_between(before, after)), after)
    return text


class EditedFile:
    """Finds the lines that a change wrote, and puts the old ones back. `written` is the file as the change left it."""

    def __init__(self, path: str, text: str, written: str) -> None:
        self._path, self._newline, self._lines = path, newline_of(text), split_lines(text)
        self._keys, self._written = list(map(_key, self._lines)), list(map(_key, split_lines(written)))
        self._added = set(self._keys) - set(self._written)
        self._origins: list[int | None] = list(range(len(self._written)))
        """This holds each line's number in `written`."""
        for old_start, old_end, start, end in reversed(differences(self._written, self._keys)):
            self._origins[old_start:old_end] = [None] * (end - start)

    def without(self, hunks: list[Hunk]) -> str:
        last_first = self._placed(hunks)[::-1]
        # Restored lines go in last, or a line that had only moved would be found twice.
        for hunk in sorted(last_first, key=lambda hunk: not hunk.new):
            old, new = (set(map(_key, side)) - {""} for side in (hunk.old, hunk.new))
            is_back_already = old and old <= self._added and new.isdisjoint(self._keys)
            if not is_back_already:
                self._take_back(hunk)
        ended = (line if line.endswith(("\n", "\r")) else line + self._newline for line in self._lines[:-1])
        return "".join([*ended, *self._lines[-1:]])

    def _placed(self, hunks: list[Hunk]) -> list[Hunk]:
        """Place the hunks by their neighbours where a record has no line numbers, or a purge has shifted them."""
        padded, placed = ["", *self._written, ""], []
        for number, hunk in enumerate(hunks):
            around = _around(hunk)
            if hunk.at is None or padded[hunk.at : hunk.at + len(around)] != around:
                alike = [at for at, other in enumerate(hunks) if _around(other) == around]
                places = _places_of(around, padded)
                hunk = replace(hunk, at=places[alike.index(number)] if len(places) == len(alike) else None)
            placed.append(hunk)
        return placed

    def _take_back(self, hunk: Hunk) -> None:
        wanted = list(map(_key, hunk.new))
        if not wanted:
            self._splice(self._place_to_restore(hunk), 0, hunk.old)
        elif (at := self._place_of(hunk, wanted)) is not None:
            # Later changes may have added History lines, which must not become live text.
            keeps_heading = (
                HISTORY in wanted
                and any(map(is_history_line, self._keys[at + len(wanted) :]))
                and HISTORY not in map(_key, hunk.old)
            )
            heading = [line + self._newline for line in ("", HISTORY, "") if keeps_heading]
            self._splice(at, len(wanted), hunk.old + heading)
        elif len(wanted) > 1:
            for piece in _line_by_line(hunk):
                self._take_back(piece)
        elif len(hunk.old) == 1 and (place := self._reworded(hunk)):
            self._splice(place[0], 1, [place[1]])
        elif hunk.old or (wanted[0] and difflib.get_close_matches(wanted[0], self._keys, 1, 0.75)):
            raise Conflict(f"{self._path} has been edited since, in the same place")

    def _place_of(self, hunk: Hunk, wanted: list[str]) -> int | None:
        """Find the hunk's lines. Unique ones may have moved; of twins, only the one that the change wrote will do."""
        starts = _places_of(wanted, self._keys)
        if len(starts) == 1 and len(_places_of(wanted, self._written)) <= 1:
            return starts[0]
        if hunk.at is None:
            return None if hunk.old else max(starts, default=None)
        first = next((offset for offset, key in enumerate(wanted) if key), 0)
        return next((at for at in starts if self._origins[at + first] == hunk.at + first), None)

    def _place_to_restore(self, hunk: Hunk) -> int:
        keys, above, below = self._keys, _key(hunk.above), _key(hunk.below)
        now_at = {origin: at for at, origin in enumerate(self._origins) if origin is not None}
        if hunk.at is not None and above and hunk.at - 1 in now_at and hunk.at in now_at:
            return now_at[hunk.at - 1] + 1
        if above and keys.count(above) == 1:
            return keys.index(above) + 1
        if below and keys.count(below) == 1:
            return keys.index(below)
        if hunk.at is not None:
            return next((now_at[origin] + 1 for origin in reversed(range(hunk.at)) if origin in now_at), 0)
        if pairs := _places_of([above, below], keys):
            return pairs[0] + 1
        return 0 if not hunk.above else keys.index(HISTORY) if HISTORY in keys else len(keys)

    def _reworded(self, hunk: Hunk) -> tuple[int, str] | None:
        """Take the hunk's words out of a line that was edited since, if their sentence has lost none of its own."""
        line = _key(hunk.new[0])
        old, new = (re.findall(r"\w+|\W", _key(side[0])) for side in (hunk.old, hunk.new))
        head, tail = common_ends(old, new)
        start, end = len("".join(new[:head])), len("".join(new[: len(new) - tail]))
        sentence = " ".join(line[a:b] for a, b in sentence_spans(line) if a <= end and start <= b) or line
        sentence = re.sub(r"\[[^\[\]]*\]\(", "(", sentence)  # An entry is known by its target, not by its title.
        lead, trail = max(0, head - 2), max(0, tail - 2)
        ours, theirs = "".join(new[lead : len(new) - trail]), "".join(old[lead : len(old) - trail])
        edited = ((at, text) for at, text in enumerate(self._lines) if self._keys[at] in self._added)
        fitting = [
            (at, text.replace(ours, theirs))
            for at, text in edited
            if text.count(ours) == 1 and _has_in_order(text, sentence) and not is_history_line(text)
        ]
        return fitting[0] if len(fitting) == 1 else None

    def _splice(self, at: int, length: int, lines: list[str]) -> None:
        self._lines[at : at + length] = lines
        self._keys[at : at + length] = map(_key, lines)
        self._origins[at : at + length] = [None] * len(lines)


def _key(line: str) -> str:
    return with_newlines(line).rstrip("\n")


def _around(hunk: Hunk) -> list[str]:
    return list(map(_key, (hunk.above, *hunk.new, hunk.below)))


def _places_of(wanted: list[str], keys: list[str]) -> list[int]:
    return [at for at, key in enumerate(keys) if key == wanted[0] and keys[at : at + len(wanted)] == wanted]


def _line_by_line(hunk: Hunk) -> list[Hunk]:
    pieces = [
        Hunk(hunk.old[offset : offset + 1], [line], at=None if hunk.at is None else hunk.at + offset)
        for offset, line in enumerate(hunk.new)
    ]
    pieces[-1].old += hunk.old[len(hunk.new) :]
    return [piece for piece in pieces if piece.old or _key(piece.new[0]).strip() not in ("", HISTORY)]


def _has_in_order(text: str, words: str) -> bool:
    rest = iter(re.findall(r"\w+", text))
    return all(word in rest for word in re.findall(r"\w+", words))


def _reverted(text: str, patch: Patch, written: str) -> str:
    newline = newline_of(text)
    reverted = EditedFile(patch.path, text, written).without(patch.hunks)
    kept = "".join(hunk.above + "".join(hunk.new) + hunk.below for hunk in patch.hunks)
    was_converted = text == with_newlines(text, newline) and kept != with_newlines(kept, newline)
    return with_newlines(reverted, newline) if was_converted else reverted


def _without_history_move(patch: Patch, present: set[str]) -> Patch:
    hunks = []
    for hunk in patch.hunks:
        old = [line for line in hunk.old if not (is_history_line(line) and _key(line) in present)]
        new = [line for line in hunk.new if not line.startswith(POINTER)]
        hunks += [replace(hunk, old=old, new=new)] if old or new else []
    return replace(patch, hunks=hunks)


def _without_created(store: Store, patch: Patch) -> str | None:
    """Return None for a file that the change made, or what others have added if it is a list."""
    written = patch.hunks[0].new if patch.hunks else []
    lines = split_lines(store.text(patch.path))
    if list(map(_key, lines)) == list(map(_key, written)):
        return None
    if is_shelved(patch.path) and _PATH.sub("", "".join(lines)) == _PATH.sub("", "".join(written)):
        return None  # Its links have only followed other notes to the shelf.
    if not (patch.path == INDEX or is_dropped_lines(patch.path) or is_sub_index(patch.path)):
        raise Conflict(f"{patch.path} has been edited since")
    items = {_key(line) for line in written if line.strip() and not line.startswith(("#", MARK))}
    return "".join(line for line in lines if _key(line) not in items)
