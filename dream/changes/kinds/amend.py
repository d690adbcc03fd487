"""`amend` corrects or removes a stale sentence of an instruction file.

The file is shared and git keeps its past, so the change waits for the owner's own yes and adds no History.
"""

from collections.abc import Iterator

from dream.changes.change import Change, Footprint, Wording
from dream.proof.backing import backing_for
from dream.proof.context import Context
from dream.proof.edits import check_twins, exact_edits, only_follows
from dream.proof.git.repository import is_about
from dream.proof.new_text import check_instructions, check_new_text
from dream.proof.objection import Objection, doubt
from dream.proof.old_text import check_overtaken
from dream.schema.answers import Edit, Operation
from dream.schema.evidence import after_moves
from dream.store.layout import IN_PROJECT
from dream.store.markdown.note import Note
from dream.store.markdown.note_edits import live_text_after
from dream.store.store import Conflict, Store
from dream.util.markdown import parse_front_matter
from dream.util.text import excerpt, nfc, one_line


class Amend(Change, kw_only=True, tag="amend"):
    ORDER = 25
    REVIEW_GROUP = "update"

    edits: list[Edit] = []

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        name = nfc(operation.note.strip()).removeprefix(IN_PROJECT)
        if name not in context.instructions:
            raise Objection("no-such-note", f"the project has no instruction file “{one_line(name, 60)}”")
        page = _page(context.store, IN_PROJECT + name)
        return cls(note=page.path, edits=exact_edits(page, operation.edits, context.redactor))

    def check(self, context: Context) -> Iterator[Objection]:
        page = _page(context.store, self.note)
        if not self.edits or not all(edit.old for edit in self.edits):
            raise Objection("only-corrects", "an instruction file is only corrected: each edit names its `old` text")
        live_text_after(page, self.edits)
        yield doubt("needs-yes", "the file is shared with everyone who has the repository")
        if self.owner_wrote:
            return
        old = "\n\n".join(edit.old for edit in self.edits)
        backing = backing_for(old, self.evidence)
        news = [result for result in backing.probes if result.outcome != "exists"]
        for edit in self.edits:
            if not backing.quotes and not any(result.is_a_line or is_about(result, edit.old) for result in news):
                yield Objection("git-shows-nothing", f"git shows no change in “{one_line(edit.old, 60)}”")
        yield from check_overtaken(page, [edit.old for edit in self.edits], backing, context)
        yield from check_twins(page, self.edits)
        said = f"{page.live}\n\n{after_moves(old, backing.probes, with_contents=True)}"
        yield from check_new_text(self.wording.text, said, backing, context)
        yield from check_instructions(self.wording.text, said, backing, context)
        yield from context.branches.check(backing.quotes, gained=self.wording.text, lost=old)

    def apply(self, store: Store, today: str) -> list[str]:
        page = _page(store, self.note)
        store.put(self.note, page.text[: page.front.end] + live_text_after(page, self.edits))
        return []

    def footprint(self) -> Footprint:
        return Footprint(edits=self.note, states_facts=True)

    def describe(self) -> str:
        return f"amend {self._file}"

    @property
    def wording(self) -> Wording:
        return Wording(edits=self.edits)

    def reworded(self, wording: Wording) -> "Amend":
        return self.but(edits=wording.edits)

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        shown = excerpt(store.text(self.note), [edit.old for edit in self.edits], limit // 2)
        yield f"BEFORE, the instruction file {self._file}:\n{shown}"
        yield from (f"OLD text: {edit.old}\nNEW text: {edit.new or '(removed)'}" for edit in self.edits)

    def why_unread(self, context: Context) -> str:
        moves = [item.probe for item in self.evidence if item.probe and item.probe.renamed_to]
        return "" if only_follows(moves, self.edits) else super().why_unread(context)

    @property
    def _file(self) -> str:
        return self.note.removeprefix(IN_PROJECT)


def _page(store: Store, name: str) -> Note:
    """Return the file as a note that is all live text, whatever its headings say."""
    if not name.startswith(IN_PROJECT) or name not in store:
        raise Conflict(f"{name} is no longer an instruction file of the project")
    text = store.text(name)
    return Note(name, text, parse_front_matter(text), len(text))
