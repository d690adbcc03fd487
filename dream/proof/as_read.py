"""Whether the text that a change names is still, and only, the text that the dream judged."""

import re

from dream.base.secrets import Redactor
from dream.base.sentences import sentence_spans
from dream.base.text import digest, one_line
from dream.base.words import terms
from dream.data.changes import Change, Edit
from dream.proof.refusal import Refusal
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.note import Note, note_of
from dream.store.note_edits import locate, sentences_cut_by

_OPENS_A_SECTION = re.compile(r"(?m)^#{1,6} |[:：][*_]*[ \t]*\r?$")
_LINK = re.compile(r"\[\[[^\[\]]*\]\]|\]\([^()]*\)|(?<![\w./-])[\w./-]+\.md\b")


def require_text_as_read(note: Note, change: Change) -> None:
    """Replay checks this too, but by then the change would have outranked a fresh one."""
    if note.live_digest != change.base:
        raise Refusal(f"{note.path} has changed since the dream read it")


def require_sentences_as_read(note: Note, edits: list[Edit], redactor: Redactor) -> None:
    """An edit names whole sentences, unless the rest holds a secret. If it cuts one now, that one has been edited."""
    spans = sentence_spans(note.live)
    for edit in (edit for edit in edits if edit.old):
        for place in locate(note.live, edit.old):
            cut = " ".join(note.live[start:end] for start, end in sentences_cut_by(place, spans))
            if cut and redactor.clean(cut) == cut:
                raise Refusal(f"{note.path} no longer says just “{one_line(edit.old, 80)}”")


def doubt_about_twins(note: Note, edits: list[Edit]) -> str:
    """Every copy of a sentence changes, but under another heading it may be about another thing."""
    for edit in (edit for edit in edits if edit.old):
        places = locate(note.live, edit.old)
        if len(places) > 1 and _OPENS_A_SECTION.search(note.live, places[0][1], places[-1][0]):
            return f"{note.path} says “{one_line(edit.old, 60)}” in several sections, and each would change"
    return ""


def doubt_about_labels(store: Store, change: Change) -> str:
    """A hook that only repeats the note, as one from `check-index --fix` does, is no news."""
    if not change.base_labels:
        return ""
    labels = _labels(store, note := note_of(store, change.note))
    known = {name: text for name, text in labels.items() if digest(text, 8) in change.base_labels}
    said = terms("\n\n".join([note.live, *known.values()]))
    for name, text in labels.items():
        if name not in known and text and (name == "pin" or terms(text) - said):
            return f"the {name} of {note.path} has changed since the dream read it"
    return ""


def label_digests(store: Store, note: Note) -> list[str]:
    return [digest(text, 8) for text in _labels(store, note).values()]


def _labels(store: Store, note: Note) -> dict[str, str]:
    """Less the names of other notes, since dream itself repoints those."""
    hook, description = (_LINK.sub("", text) for text in (index_of(store).hook_of(note.path), note.description))
    return {"hook": hook, "description": description, "pin": note.front.get("pinned")}
