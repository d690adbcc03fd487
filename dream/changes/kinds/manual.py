"""A command makes these changes on the owner's word. They have no proof, so no plan can hold one."""

import msgspec

from dream.changes.change import Footprint, Logged, Wording
from dream.changes.kinds.retire import Retire
from dream.changes.shelf import save_with_history, shelve
from dream.schema.answers import Edit
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import (
    list_note,
    plain_entry,
    plain_label,
    remove_entry,
    splice,
    unlink,
    write_blurb,
)
from dream.store.markdown.loaded import cut_off_by
from dream.store.markdown.note import DATE_KEYS, HISTORY, Note, note_of, parse_note
from dream.store.markdown.note_edits import event_line, replaced_line, set_field
from dream.store.store import Store
from dream.util.markdown import sentence_spans, sentences, yaml_scalar
from dream.util.text import common_ends, newline_of, one_line, with_newlines


class ByKey(Logged, kw_only=True):
    """This is the base of the changes that name a memory by its key."""

    key: str = ""
    author: str = ""


class Remember(ByKey, kw_only=True, tag="remember"):
    body: str = ""
    type: str = ""
    edits: list[Edit] = []
    """These hold the text that it replaces, for `why`."""
    blurb: Edit | None = msgspec.field(default=None, name="hook")

    def apply(self, store: Store, today: str) -> list[str]:
        blurb = plain_label(self.body).removesuffix(".")
        newline = newline_of(store.text(self.note) or store.text(INDEX))
        body = with_newlines(self.body + "\n", newline)
        if store.has_note(self.note):
            save_with_history(store, *self._updated(note_of(store, self.note), body, blurb, today))
        else:
            fields = {"name": self.key, "description": blurb, "type": self.type, "author": self.author}
            lines = "".join(f"{name}: {yaml_scalar(value)}\n" for name, value in fields.items())
            front = with_newlines(f"---\n{lines}recorded: {self.proved_at}\n---\n\n", newline)
            # Only a note's last History heading counts, so the text may have one of its own.
            has_heading = parse_note(self.note, front + body).history
            store.put(self.note, front + body + (newline + HISTORY + newline if has_heading else ""))
        if entry := index_of(store).entry_of(self.note):
            write_blurb(store, entry, blurb)
        else:
            self._list(store, blurb)
        return []

    def footprint(self) -> Footprint:
        return Footprint(edits=self.note, states_facts=True)

    @property
    def wording(self) -> Wording:
        return Wording(self.body, self.edits, {"hook": self.blurb} if self.blurb else {})

    def _list(self, store: Store, blurb: str) -> None:
        """List the note beside its kind, or at the very end if that would push a loaded line past the limit."""
        before = store.fork()
        list_note(store, self.note, plain_label(self.key.replace("\\", " "), 60), blurb)
        if set(cut_off_by(before, store)) - {self.note}:
            store.put(INDEX, before.text(INDEX))
            end = len(index_of(store).pages[INDEX])
            splice(store, INDEX, end, end, [plain_entry(store, self.note)])

    def _updated(self, old: Note, body: str, blurb: str, today: str) -> tuple[Note, list[str]]:
        """Return the note with its new text, and the lines for its History."""
        newline = newline_of(old.text)
        lines = (
            [replaced_line(today, *_what_differs(old.live, self.body))]
            if one_line(old.live) != one_line(self.body)
            else []
        )
        lines += [event_line(today, f"the hook was “{self.blurb.old}”")] if self.blurb else []
        said = f"{old.live}\n{self.body}\n{self.blurb.old if self.blurb else ''}"
        if plain_label(old.description, 1_000).rstrip(".…") not in plain_label(said, len(said)):
            lines.append(event_line(today, f"the description was “{old.description}”"))
        is_retyped = self.type not in ("", old.type)
        lines += [event_line(today, f"the type was “{old.type}”")] if is_retyped and old.type else []
        lines.append(event_line(today, f"remembered by {self.author}"))
        dates = dict.fromkeys(set(DATE_KEYS) - {"created"}, self.proved_at)
        values = {"description": blurb, "author": self.author, **dates}
        fields = {name: value for name, value in values.items() if old.front.field(name)}
        if not old.front.end and (is_retyped or body.lstrip().startswith("---")):
            fields["name"] = self.key
        note = old
        for name, value in (fields | {"type": self.type} if is_retyped else fields).items():
            note = set_field(note, name, value)
        front = note.text[: note.front.end]
        front = front.rstrip("\r\n") + newline * 2 if front else ""
        history = old.history or HISTORY + newline * 2
        return parse_note(old.path, front + body + newline + history), lines


class Tombstone(ByKey, kw_only=True):
    """These changes end a memory. They stay in the log, so that old evidence cannot bring it back."""

    fingerprint: str = msgspec.field(default="", name="base")

    def footprint(self) -> Footprint:
        return Footprint(removes=self.note)


class Forget(Tombstone, kw_only=True, tag="forget"):
    def apply(self, store: Store, today: str) -> list[str]:
        # `retired` is the word that stops older evidence even where the state directory is lost.
        shelve(store, [self.note], today, f"retired: forgotten by {self.author}")
        return []


class Purge(Tombstone, kw_only=True, tag="purge"):
    ERASES = True

    files: list[str] = msgspec.field(default_factory=list, name="entries")
    """These are the note's files, on the shelf and off it."""

    def apply(self, store: Store, today: str) -> list[str]:
        for path in self.files:
            while links := index_of(store).links_to(path):
                before = store.text(links[0].page)
                if links[0].is_listed:
                    remove_entry(store, links[0])
                else:
                    unlink(store, links[0])
                if store.text(links[0].page) == before:
                    break
            if path in store:
                store.put(path, None)
        return []


class Promote(Logged, kw_only=True, tag="promote"):
    """Move a rule to an instruction file. Only the note's leaving is applied here: that file is not the store's."""

    file: str = msgspec.field(name="other")
    body: str = ""
    text_digest: str = msgspec.field(default="", name="base")

    def apply(self, store: Store, today: str) -> list[str]:
        reason = f"Promoted to {self.file}."
        return Retire(note=self.note, reason=reason, evidence=self.evidence, text_digest=self.text_digest).apply(
            store, today
        )

    def footprint(self) -> Footprint:
        return Footprint(removes=self.note, mentions=(self.file,))

    def describe(self) -> str:
        return f"promote {self.note} to {self.file}"

    @property
    def wording(self) -> Wording:
        return Wording(self.body)


def _what_differs(old: str, new: str) -> tuple[str, str]:
    """Return both texts without the sentences with which they both begin and end."""
    spans = sentence_spans(old), sentence_spans(new)
    head, tail = common_ends([*map(one_line, sentences(old))], [*map(one_line, sentences(new))])
    was, now = (
        text[found[head][0] : found[-tail - 1][1]] if head + tail < len(found) else ""
        for text, found in zip((old, new), spans, strict=True)
    )
    return (was, now) if (was or now) and (head or tail) and "```" not in was else (old, new)
