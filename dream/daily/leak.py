"""Everything by which a purged note can be known in other files."""

import posixpath
import re
from dataclasses import dataclass

from dream.base.secrets import Redactor
from dream.base.sentences import sentences
from dream.base.text import one_line, split_lines
from dream.daily.keys import derived_key
from dream.store.index_edits import link_target
from dream.store.layout import DROPPED_LINES, INDEX, SHELF, is_sub_index
from dream.store.note import Note

_SUSPECT = re.compile(r"(?<![\w+-])(?=[\w+-]*\d)(?=[\w+-]*[A-Za-z]{2})[\w+-]{7,}", re.A)
_SHORTEST_PASSAGE = 12
_GONE = "[REDACTED:purged]"


@dataclass(frozen=True)
class Leak:
    paths: frozenset[str]
    secrets: list[str]
    """Known by their form, so they are redacted in other notes too."""
    suspects: list[str]
    """Words of letters and digits. One may be a secret of unknown form, or only a commit or a version."""
    passages: list[str]

    @classmethod
    def of(cls, versions: list[Note], redactor: Redactor) -> "Leak":
        versions = list(dict.fromkeys(versions))
        secrets = {note.text[found.start : found.end] for note in versions for found in redactor.notice(note.text)}
        secrets = {secret for secret in secrets if len(secret) >= 6 and not secret.isalpha()} | set(redactor.known)
        texts = [
            text for note in versions for text in (note.live, note.description, *re.findall("“(.*)”", note.history))
        ]
        passages = {part for text in texts for sentence in sentences(text) for part in (sentence, one_line(sentence))}
        passages = {passage.rstrip(".…") for passage in passages if len(passage) >= _SHORTEST_PASSAGE}
        suspects = {word for text in texts for word in _SUSPECT.findall(text)} - secrets
        paths = {path for note in versions for path in (note.path, note.path.removeprefix(SHELF))}
        return cls(frozenset(paths), *(sorted(found, key=len, reverse=True) for found in (secrets, suspects, passages)))

    def is_in(self, text: str) -> bool:
        return self.scrub(text) != text

    def is_in_name(self, path: str) -> bool:
        stem = derived_key(posixpath.basename(path)[:-3])
        is_derived = any(derived_key(passage).startswith(stem) for passage in self.passages) and stem.count("-") > 1
        return is_derived or any(derived_key(word)[:12] in path.lower() for word in self.secrets + self.suspects)

    def redact(self, text: str) -> str:
        return _replaced(text, self.secrets)

    def scrub(self, text: str) -> str:
        """For text that is only a record, where taking too much loses no memory."""
        names = [path.removeprefix(SHELF)[:-3] for path in self.paths if self.is_in_name(path)]
        return _replaced(text, [*self.passages, *self.secrets, *self.suspects, *names])

    def without(self, path: str, text: str) -> str:
        """An earlier state of another file: an index loses the note's lines, and a note only the secrets."""
        if path in (INDEX, DROPPED_LINES) or is_sub_index(path):
            names = {name for own in self.paths for name in (own, link_target(path, own), f"[[{own[:-3]}]]")}
            link = re.compile(rf"(?<![\w./-])(?:\./)?(?:{'|'.join(map(re.escape, names))})")
            lines = []
            for line in split_lines(text):
                if not link.search(line):
                    lines.append(line)
                elif len(set(re.findall(r"[^\s(\[`]+\.md", line))) > 1:
                    lines.append(self.scrub(line))  # Other notes are listed on it too.
            text = "".join(lines)
        return self.redact(text)


def _replaced(text: str, needles: list[str]) -> str:
    for needle in needles:
        text = text.replace(needle, _GONE)
    return text
