"""Records what a change did to each file, and shows that without secrets or control characters."""

import difflib
from dataclasses import dataclass

from dream.redact.redactor import Redactor
from dream.store.layout import IN_PROJECT, SHELF, is_shelved, off_shelf
from dream.store.store import Store
from dream.store.writable import recoding_notice
from dream.util.markdown import parse_front_matter
from dream.util.text import common_ends, printable, split_lines

_STRETCH = 50


@dataclass
class Hunk:
    """A hunk holds the whole lines that a change replaced in one file, with the line on either side."""

    old: list[str]
    new: list[str]
    above: str = ""
    below: str = ""
    at: int | None = None
    """This is where `new` begins in the file as the change left it, counted from 0."""


@dataclass
class Patch:
    path: str
    hunks: list[Hunk]
    created: bool = False
    removed: bool = False


@dataclass(frozen=True)
class FileDiff:
    name: str
    lines: list[str]
    """Each line begins with "+" or "-"."""


def patches_between(before: Store, after: Store) -> list[Patch]:
    return [
        Patch(path, hunks_between(before.text(path), after.text(path)), path not in before, path not in after)
        for path in after.changed_from(before)
    ]


def hunks_between(before: str, after: str) -> list[Hunk]:
    old, new, hunks = split_lines(before), split_lines(after), []
    for old_start, old_end, start, end in differences(old, new):
        above, below = new[start - 1] if start else "", new[end] if end < len(new) else ""
        hunks.append(Hunk(old[old_start:old_end], new[start:end], above, below, start))
    return hunks


def differences(old: list[str], new: list[str], old_at: int = 0, new_at: int = 0) -> list[list[int]]:
    """Return where each difference begins and ends in the old lines, and in the new, counted from these numbers."""
    head, tail = common_ends(old, new)
    old, new, old_at, new_at = old[head : len(old) - tail], new[head : len(new) - tail], old_at + head, new_at + head
    # Every blank line matches every other, so a long text is first cut where a stretch of it has stayed in place.
    half = len(old) // 2
    near = range(half - _STRETCH, half + _STRETCH) if half > _STRETCH else ()
    if len(cuts := [at for at in near if new[at : at + _STRETCH] == old[half : half + _STRETCH]]) == 1:
        above = differences(old[:half], new[: cuts[0]], old_at, new_at)
        return above + differences(old[half:], new[cuts[0] :], old_at + half, new_at + cuts[0])
    opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [[old_at + a, old_at + b, new_at + c, new_at + d] for tag, a, b, c, d in opcodes if tag != "equal"]


def unified_diff(before: Store, after: Store, redactor: Redactor) -> str:
    """Return the diff of two stores, with a move shown as a move."""
    changed, pieces = dict.fromkeys(after.changed_from(before)), []
    moved = {target: path for target, path in after.moved_from.items() if target in changed and path in changed}
    origins = set(moved.values())
    for path in changed:
        origin = moved.get(path, path)
        if path not in origins:
            pieces.append(recoding_notice(after, path))
            pieces.append(text_diff(before.text_or_none(origin), after.text_or_none(path), (origin, path), redactor))
    return "".join(pieces)


def text_diff(before: str | None, after: str | None, names: tuple[str, str], redactor: Redactor) -> str:
    """Return a unified diff of two texts, where None stands for no file."""
    old, new = (_shown(text or "", redactor) for text in (before, after))
    source, target = (name.removeprefix(IN_PROJECT) for name in names)
    labels = ("/dev/null" if before is None else f"a/{source}", "/dev/null" if after is None else f"b/{target}")
    return "".join(printable(line) + "\n" for line in difflib.unified_diff(old, new, *labels, n=2, lineterm=""))


def change_diffs(patches: list[Patch], redactor: Redactor) -> list[FileDiff]:
    """Return a change's effect on each file, notes first. What only keeps old text on record is left out."""
    shelved = {off_shelf(patch.path): patch.path for patch in patches if patch.created and is_shelved(patch.path)}
    diffs = []
    for patch in sorted(patches, key=lambda patch: "MEMORY" in patch.path):
        if is_shelved(patch.path):
            continue
        place = shelved.get(patch.path, SHELF)
        name = patch.path + (" (new)" if patch.created else f" → {place}" if patch.removed and shelved else "")
        lines = [
            sign + line
            for hunk in patch.hunks
            for sign, side in (("-", hunk.old), ("+", hunk.new))
            for line in _shown(_body("".join(side)) if patch.removed else "".join(side), redactor)
        ]
        diffs.append(FileDiff(printable(name), lines))
    return diffs


def _body(text: str) -> str:
    return text[parse_front_matter(text).end :].lstrip("\r\n")


def _shown(text: str, redactor: Redactor) -> list[str]:
    return redactor.clean_printable(text).splitlines()
