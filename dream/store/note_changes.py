"""The changes that write, move or join notes, each with its index line."""

import posixpath
import re

from dream.base.secrets import redact
from dream.base.text import one_line
from dream.base.words import missing_specifics, terms
from dream.data.changes import Change, Edit
from dream.store.carry import left_behind, would_change_meaning
from dream.store.conflict import Conflict
from dream.store.folder import Store
from dream.store.history import check_line, event_line, is_named_by, replaced_line, with_history
from dream.store.index import index_of
from dream.store.index_edits import link_target, list_note, plain_label, remove_entry, set_hook, set_title, write_hook
from dream.store.layout import SHELF
from dream.store.new_note import compose
from dream.store.note import Note, note_of, parse_note
from dream.store.note_edits import apply_edits, set_description
from dream.store.relink import files_that_may_link_to, rebased, redirect_links

_SOURCE_KEYS = ("source", "sources", "origin", "originSessionId")


def add(store: Store, change: Change, today: str) -> None:
    _create(store, change.note, change, change.body, today)


def update(store: Store, change: Change, today: str) -> None:
    day = change.time[:10] or today
    before = _existing(store, change.note)
    note = apply_edits(before, change.edits)
    lines = [replaced_line(day, edit.old, edit.new) for edit in change.edits] if note.live != before.live else []
    _relabel(store, note, change, day, lines + _checks(change, note))


def rehook(store: Store, change: Change, today: str) -> None:
    _relabel(store, _existing(store, change.note), change, today, [], records_hook=False)


def split(store: Store, change: Change, today: str) -> None:
    note = apply_edits(_existing(store, change.note), change.edits)
    moved = "\n\n".join(edit.old for edit in change.edits)
    pointer = f"moved “{one_line(moved, 60)}” to {_link(change.note, change.other)}"
    store.put(change.note, with_history(note, [event_line(today, pointer)]))
    _create(store, change.other, change, rebased(store, moved, change.note, change.other), today)


def retire(store: Store, change: Change, today: str) -> None:
    if _existing(store, change.note).live_digest != change.base:
        raise Conflict(f"{change.note} has changed since the dream read it")
    replacement = change.other if store.has_note(change.other) else ""
    since = f" on evidence of {change.time[:10]}" if change.time else ""
    shelve(store, change.note, replacement, today, f"retired{since}. {change.reason}", "Replaced by")


def merge(store: Store, change: Change, today: str) -> None:
    source, survivor = _existing(store, change.note), _existing(store, change.other)
    if change.edits and source.live_digest != change.base:
        raise Conflict(f"{change.note} has changed since the dream read it")
    note = apply_edits(survivor, change.edits)
    # A sentence that an earlier change of the same plan corrected must not come back with its twin.
    saved = note_of(Store(store.disk), change.other).live
    if rest := left_behind(source.live, [note.live, *([saved] if saved != survivor.live else [])], change.covered):
        heading = (
            f"## From “{plain_label(source.title)}”\n\n" if would_change_meaning(rest, source.live, note.live) else ""
        )
        note = apply_edits(note, [Edit("", heading + rebased(store, rest, change.note, change.other))])
    source_hook = index_of(store).hook_of(change.note)
    origins = "".join(f" {key}: {source.front.get(key)}." for key in _SOURCE_KEYS if source.front.get(key))
    shelved = store.unused_name(SHELF + change.note)
    lines = [replaced_line(today, edit.old, edit.new) for edit in change.edits if edit.old]
    lines.append(event_line(today, f"merged in {_link(change.other, shelved)}.{origins}"))
    _relabel(store, note, change, today, lines)
    redirect_links(store, change.note, shelved, [change.other])
    shelve(store, change.note, change.other, today, f"merged. {change.reason}", "Now part of")
    _keep_findable(store, change.other, source, source_hook)


def _existing(store: Store, path: str) -> Note:
    if not store.has_note(path):
        raise Conflict(f"{path} is no longer in the store")
    return note_of(store, path)


def _create(store: Store, path: str, change: Change, body: str, today: str) -> None:
    if store.unused_name(path) != path:
        raise Conflict(f"{path} exists by now")
    note = parse_note(path, compose(store, path, change, body, change.time[:10] or today))
    store.put(path, with_history(note, _checks(change, note)))
    title, hook = (edit.new if edit else "" for edit in (change.title, change.hook))
    if entry := index_of(store).entry_of(path):
        write_hook(store, entry, hook)
    else:
        list_note(store, path, title, hook, change.heading)


def _relabel(store: Store, note: Note, change: Change, day: str, lines: list[str], records_hook: bool = True) -> None:
    """Save the note with its History lines, then bring its description, hook and title up to date."""
    if change.description and note.description != change.description.new and note.front.field("description"):
        note = set_description(note, change.description)
        lines = [*lines, event_line(day, f"the description was “{change.description.old}”")]
    if records_hook and change.hook and change.hook.old and (change.description or Edit("", "")).old != change.hook.old:
        lines = [*lines, event_line(day, f"the hook was “{change.hook.old}”")]
    if lines:
        store.put(note.path, with_history(note, lines))
    if change.hook:
        set_hook(store, note.path, change.hook)
    if change.title:
        set_title(store, note.path, change.title)


def _checks(change: Change, note: Note) -> list[str]:
    results = (item.probe for item in change.evidence if item.probe)
    return [
        check_line(result)
        for result in results
        if result.outcome in ("exists", "contains") and is_named_by(result, note.live)
    ]


def shelve(store: Store, path: str, successor: str, today: str, why: str, successor_is: str) -> None:
    shelved = store.unused_name(SHELF + path)
    record = why.rstrip(". ") + "."
    if successor:
        record += f" {successor_is} {_link(shelved, successor)}."
    while entry := index_of(store).entry_of(path):
        line = remove_entry(store, entry).strip().removeprefix("- ")
        known = f"{path} {re.sub('[_%]', ' ', entry.link.raw.target)} {entry.hook} {store.text(path)}"
        if terms(re.sub(r"^\d+[.)]|\]\([^()]*\)", " ", line)) - terms(known):
            record += f" Its line was “{line}”."
        elif entry.hook:
            record += f" Its hook was “{entry.hook}”."
    redirect_links(store, path, successor or shelved, files_that_may_link_to(store, path))
    store.move(path, shelved, with_history(note_of(store, path), [event_line(today, record)]))


def _keep_findable(store: Store, survivor: str, source: Note, source_hook: str) -> None:
    """The survivor's hook must still lead to what the merged note was about, and lose none of its facts."""
    if not index_of(store).entry_of(survivor):
        list_note(store, survivor)
    entry = index_of(store).entry_of(survivor)
    if not entry or not source_hook or redact(source_hook) != source_hook:
        return
    said = f"{entry.title} {entry.hook}"
    leads_there = terms(said) & terms(f"{source.title} {source_hook} {source.live}")
    if not leads_there or missing_specifics(source_hook, said + note_of(store, survivor).live):
        write_hook(store, entry, "; ".join(filter(None, (entry.hook, source_hook))))


def _link(page: str, path: str) -> str:
    return f"[{posixpath.basename(path)[:-3]}]({link_target(page, path)})"
