"""`shelve`: notes that the owner took off the index go to the shelf, as one decision."""

from collections.abc import Iterator

from dream.changes.change import Change, Footprint
from dream.changes.shelf import shelve
from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.store.markdown.index import index_of
from dream.store.markdown.note import note_of
from dream.store.store import Store
from dream.util.text import count


class ShelveDelisted(Change, kw_only=True, tag="shelve"):
    ORDER = 105
    REVIEW_GROUP = "shelve"
    COUNTED_AS = "shelved"
    IS_WORKED_OUT = True

    entries: list[str] = []
    text_digests: list[str] = []

    def check(self, context: Context) -> Iterator[Objection]:
        yield doubt("needs-yes", "only you can tell whether they are finished with")

    def apply(self, store: Store, today: str) -> list[str]:
        """A note that has been listed or edited since is in use, and stays."""
        listed = index_of(store).targets
        paths = [
            path
            for path, text_digest in zip(self.entries, self.text_digests, strict=False)
            if store.has_note(path) and path not in listed and note_of(store, path).live_digest == text_digest
        ]
        shelve(store, paths, today, "retired. It had been taken off the index")
        return []

    def footprint(self) -> Footprint:
        return Footprint(mentions=tuple(self.entries), index_lines=tuple(self.entries))

    def describe(self) -> str:
        return f"shelve {count(len(self.entries), 'note')} that the index once listed"

    def details(self) -> list[str]:
        return [", ".join(self.entries)]
