"""A beads database as a store in memory."""

from pathlib import Path

from dream.base.bd import Bd
from dream.data.changes import Edit
from dream.store.beads.rows import files_in, key_of, summary_of, value_of
from dream.store.disk import Disk
from dream.store.folder import Store
from dream.store.index_edits import link_target, plain_label
from dream.store.layout import DROPPED_LINES, INDEX, is_note
from dream.store.note import Note, parse_note
from dream.store.note_edits import set_description

INDEX_OPENING = "<!-- beads: this list is generated, and `bd prime` injects every memory whole -->\n"
"""prompts/system.md.j2 knows a beads store by it."""


class BeadsDisk(Disk):
    """The memories, read at once so that a failure is never taken for an empty store."""

    is_beads = True

    def _load(self) -> None:
        bd = Bd(self.root)
        bd.require_destination()
        self.rows = bd.rows()
        files = files_in(self.rows)
        files[INDEX] = INDEX_OPENING + "".join(_entry(parse_note(p, text)) for p, text in files.items() if is_note(p))
        self.locations = {path: str(self.root / path) for path in files}
        self._bytes = {path: text.encode() for path, text in files.items()}

    def has_unwalked(self, path: str) -> bool:
        return False


class BeadsStore(Store):
    """The index is only a view here: it follows the notes, and no edit of it is shown or saved."""

    @classmethod
    def open(cls, root: Path) -> Store:
        return cls(BeadsDisk(root))

    def put(self, path: str, text: str | None) -> None:
        if self.has_note(path):
            if text is None:
                link = f"]({link_target(INDEX, path)})"
                lines = self.text(INDEX).splitlines(keepends=True)
                super().put(INDEX, "".join(line for line in lines if link not in line))
            else:
                text = _with_current_summary(parse_note(path, self.text(path)), parse_note(path, text))
        super().put(path, text)

    def unused_name(self, path: str) -> str:
        """A new note's name becomes its key, so that must be free as well."""
        keys = {key_of(parse_note(note, self.text(note))) for note in self.notes()}
        name, number = super().unused_name(path), 1
        while keys & {name[:-3], name[:-3].replace("-", ".", 1)}:
            number += 1
            name = super().unused_name(f"{path[:-3]}-{number}.md")
        return name

    def changed_from(self, other: Store) -> list[str]:
        return [path for path in super().changed_from(other) if path not in (INDEX, DROPPED_LINES)]


def _entry(note: Note) -> str:
    hook = plain_label(note.description)
    return f"- [{plain_label(key_of(note), 60)}]({link_target(INDEX, note.path)})" + (f" — {hook}\n" if hook else "\n")


def _with_current_summary(old: Note, new: Note) -> str:
    """A description that was only the memory's opening words follows them."""
    if not old.description or not new.description == old.description == summary_of(value_of(old)):
        return new.text
    return set_description(new, Edit(old.description, summary_of(value_of(new)))).text
