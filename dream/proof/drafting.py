"""Turns a model's operation into a change that names exact text. Names from a model never choose a path."""

import re
from dataclasses import replace

from dream.base.relative_dates import make_absolute
from dream.base.secrets import PLACEHOLDER
from dream.base.text import nfc, one_line, printable, with_newlines
from dream.base.words import missing_specifics, stands_in
from dream.data.answers import ACTIONS, Operation
from dream.data.changes import Change, Edit
from dream.data.evidence import Evidence
from dream.proof.as_read import label_digests
from dream.proof.backing import words_of
from dream.proof.context import Context
from dream.proof.refusal import Refusal
from dream.proof.spans import covered_sentences, exact_edits
from dream.proof.structure import check_label, private_detail_in
from dream.store.index import index_of
from dream.store.index_edits import plain_label
from dream.store.layout import INDEX, SHELF
from dream.store.new_note import known_types, name_for
from dream.store.note import Note, all_said_by, note_of, parse_note
from dream.store.note_edits import apply_edits


def draft(operation: Operation, evidence: list[Evidence], context: Context) -> Change:
    action = operation.action.strip().lower()
    if action not in ACTIONS:
        raise Refusal(f"“{one_line(operation.action, 30)}” is not one of {', '.join(ACTIONS)}")
    operation = _with_absolute_dates(operation, evidence)
    change = _draft_add(operation, context) if action == "add" else _draft_on_note(action, operation, context)
    reason = _reason(operation.reason, change, evidence, context)
    repeated = operation.repeated and action != "add" and any(item.speaker == "owner" for item in evidence)
    return replace(change, reason=reason, evidence=evidence, repeated=repeated, id="")


def _draft_add(operation: Operation, context: Context) -> Change:
    note_type = operation.type.strip().lower() or "project"
    if note_type not in (types := context.store.derived(known_types)):
        raise Refusal(f"the type must be one of {', '.join(types)}")
    body = with_newlines(operation.body).strip()
    return _new_note(Change("add", "", "", body=body, type=note_type), operation.note, body, operation, context)


def _new_note(change: Change, name: str, body: str, operation: Operation, context: Context) -> Change:
    if re.search(r"\.\.|\\|^[/~.]|^\w:", name.strip()) or name.strip().startswith(SHELF) or name.strip() == INDEX:
        raise Refusal(f"“{one_line(name, 60)}” is not a name for a note; give a plain file name")
    suggestion = name.strip().rpartition("/")[2] or operation.title
    path = context.store.unused_name(name_for(context.store, suggestion, change.type))
    written = parse_note(path, body)
    hook = operation.hook.strip() or operation.description.strip() or plain_label(written.opening)
    change = replace(change, heading=operation.heading.strip("# "))
    change.title = Edit("", operation.title.strip() or plain_label(written.title, 60))
    change.hook, change.description = Edit("", hook), Edit("", operation.description.strip() or hook)
    return replace(change, note=path) if change.kind == "add" else replace(change, other=path)


def _draft_on_note(action: str, operation: Operation, context: Context) -> Change:
    note = _find_note(operation.note, context)
    if action == "retire":
        successor = _find_note(operation.other, context).path if operation.other.strip() else ""
        other, labels = "" if successor == note.path else successor, label_digests(context.store, note)
        return Change("retire", note.path, "", other=other, base=note.live_digest, base_labels=labels)
    if action == "split":
        edits = exact_edits(note, [Edit(edit.old, "") for edit in operation.edits], context.redactor)
        change = Change("split", note.path, "", edits=edits, type=note.type or "general")
        return _new_note(change, operation.other, "\n\n".join(edit.old for edit in edits), operation, context)
    if action == "merge":
        survivor = _find_note(operation.other, context)
        edits = exact_edits(survivor, operation.edits, context.redactor)
        change = Change("merge", note.path, "", other=survivor.path, edits=edits, base=note.live_digest)
        change.base_labels = label_digests(context.store, note)
        change.covered = covered_sentences(note, apply_edits(survivor, edits), operation.covered)
        return _with_labels(change, survivor, operation, context)
    edits = exact_edits(note, operation.edits, context.redactor) if action == "update" else []
    if action == "update" and not edits and operation.body.strip():
        raise Refusal("an update names the exact old text and its replacement in `edits`, never a whole new body")
    has_probes = action == "update" and bool(operation.probes)
    change = Change("update" if edits or has_probes else "rehook", note.path, "", edits=edits)
    change = _with_labels(change, note, operation, context)
    if not (edits or change.hook or change.description or change.title):
        raise Refusal("it changes nothing")
    return change


def _find_note(name: str, context: Context) -> Note:
    path = nfc(name.strip()).removeprefix("./")
    for candidate in (path, f"{path}.md"):
        if context.store.has_note(candidate) and not context.store.leads_outside(candidate):
            return note_of(context.store, candidate)
    raise Refusal(f"the store has no note “{one_line(name, 60)}”")


def _with_labels(change: Change, note: Note, operation: Operation, context: Context) -> Change:
    """Takes the labels that differ. One that still holds a replaced value follows the edit."""
    entry = index_of(context.store).entry_of(note.path)
    after = apply_edits(note, change.edits).live

    def label(current: str, wanted: str) -> Edit | None:
        current = context.redactor.clean(current)
        is_given, wanted = bool(wanted.strip()), wanted.strip() or current
        for edit in change.edits:
            gone, come = missing_specifics(edit.old, after), missing_specifics(edit.new, edit.old)
            if len(gone) == len(come) == 1 and not stands_in(come[0], wanted):
                wanted = re.sub(
                    rf"(?<![\w./-]){re.escape(gone[0])}(?![\w/]|\.\w)", come[0].replace("\\", r"\\"), wanted
                )
        # A label that holds a secret can be replaced whole, but not edited around its placeholder.
        return Edit(current, wanted) if wanted != current and (is_given or not PLACEHOLDER.search(wanted)) else None

    is_only_mentioned = change.kind == "update" and not entry and note.path in index_of(context.store).targets
    change.hook = None if is_only_mentioned else label(entry.hook if entry else "", operation.hook)
    change.title = label(entry.title, operation.title) if entry and entry.link.raw.form == "inline" else None
    change.description = label(note.description, operation.description) if note.front.field("description") else None
    return change


def _with_absolute_dates(operation: Operation, evidence: list[Evidence]) -> Operation:
    """A word like "yesterday" is worked out from the day of the quote that says it."""

    def absolute(text: str) -> str:
        for item in evidence:
            text = make_absolute(text, item.time, only_in=item.text)
        return text

    edits = [Edit(edit.old, absolute(edit.new)) if absolute(edit.old) == edit.old else edit for edit in operation.edits]
    body, hook, description = map(absolute, (operation.body, operation.hook, operation.description))
    return replace(operation, edits=edits, body=body, hook=hook, description=description)


def _reason(given: str, change: Change, evidence: list[Evidence], context: Context) -> str:
    """A retired note keeps its reason, so that must be as safe and as grounded as any other text."""
    reason = one_line(context.redactor.clean(printable(given)), 300)
    if change.kind not in ("retire", "merge"):
        return reason
    known = [all_said_by(context.store, path) + f"\n{path}" for path in (change.note, change.other) if path]
    cited = [f"{words_of(item)}\n{item.text}" for item in evidence if item.speaker != "outside"]
    try:
        check_label("reason", reason, context.redactor)
        is_safe = not private_detail_in(reason) and not missing_specifics(reason, "\n\n".join(known + cited))
    except Refusal:
        is_safe = False
    fallback = "Later evidence ended it." if change.kind == "retire" else "The two notes are about the same thing."
    return reason if is_safe else fallback
