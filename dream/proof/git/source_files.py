"""Answers a model's look-ups from what git tracks on the default branch. The working tree is never read."""

import posixpath
from functools import cached_property

from dream.proof.git.repository import Repository
from dream.redact.redactor import Redactor
from dream.schema.answers import Lookup
from dream.schema.turns import Call
from dream.sources.plain_text import is_a_chat
from dream.sources.provenance import Places, Provenance
from dream.store.layout import INDEX
from dream.util.encodings import decode
from dream.util.git import ask_git_for_bytes, literal
from dream.util.text import count, nfc, one_line

_LARGEST_FILE = 500_000
_MOST_FILES_SEARCHED = 12
_LONGEST_LINE, _LINES_AROUND = 240, 4


class SourceFiles:
    """The source files are the project's own text: not a store, a chat log, a dependency, or a huge or binary file."""

    def __init__(self, repository: Repository, redactor: Redactor, places: Places) -> None:
        self._repository, self._redactor, self._provenance = repository, redactor, Provenance(places)
        self._lines: dict[str, list[str]] = {}
        self._found: dict[Lookup, list[str]] = {}

    def look_up(self, lookup: Lookup, room: int) -> str:
        """Return what was asked and what was found, in at most about `room` characters."""
        path, text = posixpath.normpath(nfc(lookup.path).strip()), one_line(lookup.text, 200)
        lookup = Lookup("" if path == "." else path, text, max(lookup.line, 1))
        if lookup not in self._found:
            is_file = lookup.path in self._sizes
            self._found[lookup] = (self._search if text else self._read if is_file else self._list)(lookup)
        rows, shown = self._found[lookup], list[str]()
        for row in rows:
            if (room := room - len(row) - 1) < 0:
                break
            shown.append(row)
        asked = f"search for “{text}” in {lookup.path or 'all files'}" if text else f"show {lookup.path or '.'}"
        more = [f"[… {count(len(rows) - len(shown), 'more line')}]"] * (len(shown) < len(rows))
        return "\n".join([f"LOOK-UP {one_line(asked, 400)}:" + " nothing" * (not rows), *shown, *more])

    def lines_of(self, path: str) -> list[str]:
        """Return a source file's lines, and none of any other. It is redacted whole, as a secret may span lines."""
        if path not in self._lines:
            self._lines[path] = []
            if self._may_be_source(path):
                data = ask_git_for_bytes(self._repository.root, "cat-file", "blob", f"{self._repository.commit}:{path}")
                text = decode(data or b"")[0]
                if "\0" not in text and not is_a_chat(path, text):
                    self._lines[path] = self._redactor.clean_printable(text).splitlines()
        return self._lines[path]

    def around(self, path: str, text: str) -> str:
        """Return the lines about the place where a file holds the text."""
        lines, seen = self.lines_of(path), ""
        for at, line in enumerate(lines):
            seen = one_line(f"{seen[-len(text) :]} {line}")
            if text in seen:
                return "\n".join(_numbered(lines, range(at - _LINES_AROUND // 2, at + _LINES_AROUND)))
        return ""

    def holding(self, text: str, under: str = "") -> list[str]:
        """Return the files in which git finds the text, those with several hits first."""
        options = ("-IFicz", "--no-textconv", "-e", text, self._repository.commit)
        paths = [literal(under)] if under else []
        listing = self._repository.output("grep", *options, "--", *paths) if self._sizes else ""
        times = {nfc(name.partition(":")[2]): int(number) for name, number in _pairs(listing)}
        return sorted(filter(self._may_be_source, times), key=lambda path: (-min(times[path], 3), len(path), path))

    def _search(self, lookup: Lookup) -> list[str]:
        """Git only names the files. Their redacted text is searched, so that no search can confirm a secret."""
        paths = self.holding(lookup.text, lookup.path)
        wanted, hits = lookup.text.casefold(), dict[str, list[int]]()
        for path in paths[:_MOST_FILES_SEARCHED]:
            if places := [at for at, line in enumerate(self.lines_of(path)) if wanted in line.casefold()]:
                hits[path] = places
        # The fewer the files, the more of each is shown.
        most, margin = (6, _LINES_AROUND) if len(hits) == 1 else (2, 1) if len(hits) <= 3 else (1, 0)
        rows = []
        for path, places in hits.items():
            near = {at for place in places[:most] for at in range(place - margin // 2, place + margin + 1)}
            rows += [f"{path} ({count(len(places), 'hit')})", *_numbered(self.lines_of(path), sorted(near), wanted)]
        return rows + [f"[… in {count(len(paths) - len(hits), 'more file')}]"] * (len(hits) == _MOST_FILES_SEARCHED)

    def _read(self, lookup: Lookup) -> list[str]:
        lines = self.lines_of(lookup.path)
        return _numbered(lines, range(lookup.line - 1, len(lines)))

    def _list(self, lookup: Lookup) -> list[str]:
        folder = lookup.path + "/" if lookup.path else ""
        inside = (path[len(folder) :] for path in self._sizes if path.startswith(folder) and self._may_be_source(path))
        return sorted({"".join(path.partition("/")[:2]) for path in inside})

    def _may_be_source(self, path: str) -> bool:
        if self._sizes.get(path, _LARGEST_FILE + 1) > _LARGEST_FILE or path.startswith(self._stores):
            return False
        return self._provenance.speaker_of(Call("read", "", str(self._repository.root / path))) == "output"

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """Map each plain file to its size. A link, a submodule and a file that a partial clone lacks have none."""
        commit = self._repository.commit
        rows = nfc(self._repository.output("ls-tree", "-r", "-l", "-z", commit) if commit else "").split("\0")
        files = ((about.split(), path) for about, _, path in (row.partition("\t") for row in rows) if path)
        return {path: int(about[3]) for about, path in files if about[0].startswith("100") and about[3].isdigit()}

    @cached_property
    def _stores(self) -> tuple[str, ...]:
        return tuple(path.removesuffix(INDEX) for path in self._sizes if path.endswith(f"/{INDEX}"))


def _pairs(listing: str) -> list[tuple[str, str]]:
    rows = (row.rpartition("\0") for row in listing.split("\n"))
    return [(name, number) for name, _, number in rows if number.isdigit()]


def _numbered(lines: list[str], places: range | list[int], wanted: str = "") -> list[str]:
    """Return the lines that are not blank. Of a long one, the part with the wanted text is kept."""
    rows = []
    for at in (at for at in places if 0 <= at < len(lines) and lines[at].strip()):
        line = lines[at].strip()
        start = max(0, line.casefold().find(wanted) - _LONGEST_LINE // 2) if len(line) > _LONGEST_LINE else 0
        rows.append(f"{at + 1}| {line[start : start + _LONGEST_LINE]}")
    return rows
