"""`move` takes prose from the index into a new note, word for word, and puts an entry in its place."""

from collections.abc import Iterator

from dream.changes.change import Footprint
from dream.changes.kinds.regroup import Group
from dream.changes.labelled import Creating
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.store.layout import INDEX, is_note
from dream.store.markdown.blocks import prose_blocks, sections, under_their_titles, without
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import rebased
from dream.store.markdown.page import Line
from dream.store.store import Conflict, Store
from dream.util.text import count, one_line


class Move(Creating, kw_only=True, tag="move"):
    ORDER = 15  # Later changes then find the links of the moved text in its note.
    REVIEW_GROUP = "move"
    COUNTED_AS = "moved out of the index"

    passages: list[str] = []
    """These paragraphs, list items and tables move whole."""

    def check(self, context: Context) -> Iterator[Objection]:
        yield from self.check_heading(context)
        if not self.passages or not is_note(self.note):
            yield Objection("bad-move", "a move needs some of the index's text, and a name for its note")
        text = self._as_a_note(index_of(context.store).pages[INDEX])
        if context.redactor.clean(text) != text:
            yield Objection("secret", "the text holds a secret, which a move would copy")
        if not self.owner_wrote:
            yield from self.check_labels(f"{text}\n\n{self.heading}")

    def apply(self, store: Store, today: str) -> list[str]:
        lines = index_of(store).pages[INDEX]
        blocks = self._blocks(lines)
        body = rebased(store, under_their_titles(lines, blocks), INDEX, self.note)
        section = sections(lines)[blocks[0].start]
        store.put(INDEX, without(lines, blocks, keep=section)[0])
        self.but(heading=section).create(store, self.note, body, today)
        return Group(note=INDEX, heading=self.heading, entries=[self.note]).apply(store, today) if self.heading else []

    def footprint(self) -> Footprint:
        return Footprint(creates=self.note, index_lines=tuple(self.passages))

    def describe(self) -> str:
        lines = sum(passage.count("\n") + 1 for passage in self.passages)
        return f"move {count(lines, 'line')} of the index's text to {self.note}"

    def details(self) -> list[str]:
        return [f"from “{one_line(self.passages[0], 80)}” on"]

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield f"BEFORE, loaded in every session:\n{self._as_a_note(index_of(store).pages[INDEX])}"
        yield "AFTER, that text stands word for word in a note, and only this title and hook are loaded."
        yield from [f"under the heading: {self.heading}"] if self.heading else ()

    def is_made_afresh(self) -> bool:
        return self.reading is None  # Such an offer of code's must not stand in the way of a model's better one.

    def with_new_note_named(self, name: str) -> "Move":
        return self.but(note=name)

    def _blocks(self, lines: list[Line]) -> list[range]:
        found, wanted = prose_blocks(lines), set(self.passages)
        if missing := wanted.difference(*found.values()):
            raise Conflict(f"{INDEX} no longer says “{one_line(min(missing), 60)}”")
        return [block for block, names in found.items() if wanted.intersection(names)]

    def _as_a_note(self, lines: list[Line]) -> str:
        return under_their_titles(lines, self._blocks(lines))
