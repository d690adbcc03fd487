"""`update` replaces, removes or adds sentences of a note. What goes is kept in the note's History."""

from collections.abc import Iterator

from dream.changes.change import Change, Footprint, Wording
from dream.changes.kinds.relabel import Relabel
from dream.changes.labelled import Labelled
from dream.proof.backing import Backing, backing_for
from dream.proof.context import Context
from dream.proof.edits import check_twins, edited, exact_edits, only_follows, sign_of_elsewhere
from dream.proof.git.repository import is_about
from dream.proof.new_text import check_instructions, check_moved_date, check_new_text
from dream.proof.objection import Objection
from dream.proof.old_text import check_may_end, check_not_overwriting, check_overtaken
from dream.redact.redactor import redact
from dream.schema.answers import Edit, Operation
from dream.schema.evidence import ProbeResult, after_moves
from dream.store.markdown.index import index_of
from dream.store.markdown.note import Note, all_said_by, existing_note, note_of, show_note
from dream.store.markdown.note_edits import apply_edits, check_lines, replaced_line
from dream.store.store import Store
from dream.util.text import excerpt
from dream.util.words import invented_in, stands_in


class Update(Labelled, kw_only=True, tag="update"):
    ORDER = 20

    edits: list[Edit] = []

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        note, index = context.note_named(operation.note), index_of(context.store)
        change = cls(note=note.path, edits=exact_edits(note, operation.edits, context.redactor))
        if not change.edits and operation.body.strip():
            remedy = "an update names the exact old text and its replacement in `edits`, never a whole new body"
            raise Objection("whole-body", remedy)
        if not change.edits and not operation.probes:
            return Relabel.draft(operation, context)
        change.take_labels(operation, note, context)
        if note.path in index.targets and not index.entry_of(note.path):
            change.blurb = None  # The index only mentions it, so there is no line to reword.
        if not (change.edits or change.labels):
            raise Objection("no-effect", "it changes nothing")
        return change

    def check(self, context: Context) -> Iterator[Objection]:
        note = context.note(self.note)
        after = edited(note, self.edits, context.redactor)
        labels = _labels_of(note, context.store)
        for name, edit in self._beside_later_cues(labels).labels.items():
            if edit.old and labels[name] and context.redactor.clean(labels[name]) not in (edit.old, edit.new):
                yield Objection("note-changed", f"the {name} of {note.path} has changed")
        if self.owner_wrote:
            return
        said = all_said_by(context.store, note.path)
        backing = backing_for(said, self.evidence)
        yield from self._check_what_goes(note, backing, context)
        said += "\n\n" + after_moves(said, backing.probes, with_contents=True)
        yield from check_new_text(self.wording.text, said, backing, context)
        yield from check_instructions(self.wording.whole, said, backing, context)
        yield from self.check_labels(f"{after.live}\n\n{backing.grounds}\n\n{said}")
        yield from self._check_labels_follow(note, after, labels)
        if not note.is_rule and not self.any_branch:
            lost = "\n\n".join(edit.old for edit in self.edits)
            yield from context.branches.check(backing.quotes, gained=self.wording.whole, lost=lost)

    def apply(self, store: Store, today: str) -> list[str]:
        day, before = self.time[:10] or today, existing_note(store, self.note)
        note = apply_edits(before, self.edits)
        history = [replaced_line(day, edit.old, edit.new) for edit in self.edits] if note.live != before.live else []
        change = self._beside_later_cues(_labels_of(before, store))
        change.save(store, note, day, history + check_lines(self.evidence, note))
        return []

    def footprint(self) -> Footprint:
        return Footprint(edits=self.note, states_facts=True)

    @property
    def wording(self) -> Wording:
        return Wording(edits=self.edits, labels=self.labels)

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        shown = excerpt(show_note(store, self.note), [edit.old for edit in self.edits], 2 * limit)
        yield f"BEFORE, {self.note}:\n{shown}"
        yield from (f"OLD text: {edit.old or '(none)'}\nNEW text: {edit.new or '(removed)'}" for edit in self.edits)

    def why_unread(self, context: Context) -> str:
        if self.owner_wrote or not self._only_follows_renames:
            return super().why_unread(context)
        sign = sign_of_elsewhere(note_of(context.store, self.note), self.edits, self._moves, context)
        return sign and f"the note says “{sign}”, so it may be about another branch, repository or machine"

    def review_group(self) -> str:
        return "moved" if len(self._moves) == len(self.evidence) else "update"

    def index_part(self) -> Change | None:
        if not self.blurb:
            return None
        return Relabel(note=self.note, reason=self.reason, evidence=self.evidence, title=self.title, blurb=self.blurb)

    @property
    def _moves(self) -> list[ProbeResult]:
        return [item.probe for item in self.evidence if item.probe and item.probe.renamed_to]

    @property
    def _only_follows_renames(self) -> bool:
        return only_follows(self._moves, [*self.edits, *self.labels.values()])

    def _check_what_goes(self, note: Note, backing: Backing, context: Context) -> Iterator[Objection]:
        news = [result for result in backing.probes if result.outcome != "exists"]
        if not backing.quotes and not news:
            yield Objection("git-shows-nothing", "git shows no change in what the note names")
        edits = self.edits or list(self.labels.values())
        replaced = [edit for edit in edits if edit.replaces]
        if not self._only_follows_renames:
            yield from check_may_end(note, backing, self.wording.text) if replaced or note.is_rule else ()
            yield from check_twins(note, edits)
        yield from check_overtaken(note, [edit.old for edit in replaced], backing, context)
        for edit in replaced:
            yield from check_moved_date(edit, backing)
        # What git shows is true now, whenever the note was written.
        texts = [edit.old for edit in replaced if backing.quotes and not any(is_about(r, edit.old) for r in news)]
        yield from check_not_overwriting(
            note, texts, said=backing.said_at, proved_at=self.proved_at, dating=context.dating
        )

    def _beside_later_cues(self, current: dict[str, str]) -> "Update":
        """Return the change with its labels keeping what facts that joined the note since have added to them."""
        labels = self.labels
        for name, edit in self.labels.items():
            now, start = redact(current[name]), f"{edit.old.rstrip('.;。')}; "
            cues = now.removeprefix(start)
            is_stale = any(stands_in(specific, cues) for specific in invented_in(edit.old, edit.new))
            if now == current[name] != edit.new and cues != now and not is_stale:
                labels[name] = Edit(now, f"{edit.new.rstrip('.;。')}; {cues}")
        return self.reworded(Wording(edits=self.edits, labels=labels))

    def _check_labels_follow(self, note: Note, after: Note, labels: dict[str, str]) -> Iterator[Objection]:
        """No replaced value may be left standing in a label."""
        replaced = [specific for specific in invented_in(note.live, after.live) if len(specific) > 1]
        for name, label in labels.items():
            stale = [specific for specific in replaced if stands_in(specific, label)]
            if stale and name not in self.labels and redact(label) == label:
                yield Objection("stale-label", f"the {name} would still say “{stale[0]}”; give a new {name} too")


def _labels_of(note: Note, store: Store) -> dict[str, str]:
    entry = index_of(store).entry_of(note.path)
    title = entry.title if entry and entry.link.raw.form == "inline" else ""
    return {"title": title, "hook": entry.blurb if entry else "", "description": note.description}
