"""Cuts notes, indexes and instruction files into statements, and reads what each claims about the code.

A claim is a path, a name, a value or a command that is given as current. Dated logs make none.
"""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from dream.schema.evidence import ClaimKind
from dream.store.markdown.index import index_of
from dream.store.markdown.note import Note, note_of
from dream.store.markdown.page import HEADING, Line
from dream.store.store import Store
from dream.util.dates import DATE, find_dates
from dream.util.markdown import Fences, parse_front_matter, sentence_spans
from dream.util.text import line_at, nfc, split_lines

_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)")
_MAY_CLAIM = re.compile(r"[/\\`=]")
_OPENS_WITH_A_DATE = re.compile(
    rf"[\W_]*(?:{DATE.pattern})[*_\])]*\s*(?:[:：|—–-]|$)|\s*[-*+] [\W_]*\d{{4}}-\d\d-\d\d", re.I
)
_BOLD_OPENING = re.compile(r"\s*(?:(?:[-*+]|\d+[.)]) +)?\*\*.+?\*\*")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")
_COMMIT_ID = re.compile(r"(?<![\w#/-])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}(?![\w/-])", re.A)
LITERAL = (
    r"""(?:-?\d[\d_]*(?:\.\d+)?[fFdDmMlLuU]?(?!\.?\w| *(?:[*/+×-]|<<) *[\w(])|(?i:true|false)\b|"[^"\n]*"|'[^'\n]*')"""
)
"""A literal is a whole value, and not the start of a sum or a range."""
_PATH = re.compile(
    r"[a-z]+://\S+|`(?P<spaced>[^`\n]*/[^`\n]* [^`\n]*\.\w+)`"
    r"|(?<![\w./~@$}\\-])(?:\./|@(?=[\w./-]+\.md\b))?"  # An instruction file imports another with @.
    r"(?P<path>[\w.@+-]+(?:/[\w.@+\[\]-]+|/\([\w-]+\)(?=/))*(?:/(?![\w*<{$]))?)(?<![.\]])(?![\w/])"
)
_LOOSE_FOLDER = re.compile(r"(?<![\w./~@$}\\:-])(\w[\w-]*(?:/[\w-]+)+)(?=/[*{<]|(?![\w/-]|\.\w))")
_SPAN = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"(?<![\w*<{/\\-])[A-Za-z_]\w{3,}(?![\w*{/\\-])", re.A)
_LOOKS_LIKE_A_NAME = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]")
_VALUE = re.compile(
    rf"(?<![\w-])(?P<name>[A-Za-z_]\w{{2,}})(?: ?= ?|: |`[ =:(*]{{1,6}}(?:(?:is|of|default|defaults to):? )?)[*`]*"
    rf"(?P<value>{LITERAL})",
    re.A,
)
_RUNNERS = {"npm": "npm", "pnpm": "npm", "yarn": "npm", "bun": "npm", "make": "make", "just": "just", "task": "task"}
_COMMAND = re.compile(
    r"(?<![\w./-])(?P<runner>npm|pnpm|yarn|bun|make|just|task)"
    r"(?: +(?:(?:-C|-w|-F|--filter|--prefix|--cwd|--dir|--workspace|workspace) +\S+|-\S+|\w+=\S+)){0,6}"
    r"(?P<run> +run(?:-script)?(?= ))? +(?P<target>\w[\w:./-]*(?<![:.]))(?![\w:*<{])",
    re.A,
)


@dataclass(frozen=True, eq=False)
class Statement:
    """A statement is a sentence, a label, or a line of a code block."""

    file: str
    text: str
    lines: list[str]
    """These are all the lines of its file."""
    first_line: Callable[[], int]
    """Few statements are stale, so the others' lines are never counted."""
    note: Note | None = None
    """It belongs to this note, though it may stand in the index."""
    is_label: bool = False
    is_code: bool = False

    def line_of(self, word: str) -> int:
        return self.first_line() + line_at(self.text, offset_of(word, self.text)) - 1

    def is_in_a_log(self, number: int) -> bool:
        """Return whether the line is an entry of a log, or stands in one: under its item, lead-in or heading."""
        depth, wants_lead_in = sys.maxsize, False
        for line in filter(str.strip, reversed(self.lines[:number])):
            if HEADING.match(line.rstrip()):
                return bool(DATE.match(line.lstrip("# *["))) or self._records_a_commit(line)
            indent, label = len(line) - len(line.lstrip()), _BOLD_OPENING.match(line)
            is_parent, is_lead_in = indent < depth, wants_lead_in and not indent and not _ITEM.match(line)
            if is_parent and _OPENS_WITH_A_DATE.match(line):
                return True
            if is_parent or is_lead_in:
                if label and self._records_a_commit(label[0]):
                    return True
                depth, wants_lead_in = indent, bool(_ITEM.match(line))
        return False

    def folder_of_its_section(self) -> str:
        """Return the one folder that the heading above names, as in "## Sessions (`src/session/`)"."""
        above = reversed(self.lines[: self.first_line()])
        heading = next((line for line in above if HEADING.match(line.rstrip())), "")
        folders = [path for path in claimed_paths(heading) if path.endswith("/")]
        return folders[0] if len(folders) == 1 else ""

    def is_in_a_banner(self, word: str) -> bool:
        """Return whether the word stands in a block quote that opens the note, with at most headings above it."""
        line = self.lines[self.line_of(word) - 1].strip()
        body = map(str.strip, split_lines(self.note.live if self.note else ""))
        opening = takewhile(lambda above: not above or above[0] == ">" or HEADING.match(above), body)
        return line.startswith(">") and line in opening

    def _records_a_commit(self, label: str) -> bool:
        """A date alone does not make a label a record, since rules and decisions that still hold are dated too."""
        return bool(self.note and _COMMIT_ID.search(label) and any(find_dates(label)))


class Claim(NamedTuple):
    kind: ClaimKind
    text: str
    """This is the claim as it is shown, and as a probe names it."""
    name: str
    """The code holds this word for as long as the claim is true."""
    detail: str = ""
    """This is the value, or the family of programs that run the command."""


def statements_of_store(store: Store) -> Iterator[Statement]:
    for note in (note_of(store, path) for path in store.own_notes()):
        yield from () if is_dated_log(note) else statements_of_note(note, store.text(note.path))
    for page, parsed in index_of(store).pages.items():
        if not store.is_skipped(page):
            yield from _statements_of_index(store, page, parsed)


def statements_of_note(note: Note, saved_text: str) -> Iterator[Statement]:
    lines = split_lines(saved_text)
    for start, text, is_code in _sentences(note.live):
        yield Statement(note.path, text, lines, partial(note.line_at, note.front.end + start), note, is_code=is_code)
    if field := note.front.field("description"):
        yield Statement(note.path, field.value, lines, partial(note.line_at, field.start), note, is_label=True)


def statements_of_file(name: str, text: str) -> Iterator[Statement]:
    """Yield the statements of an instruction file. An agent is not shown its comments."""
    lines, start = split_lines(text), parse_front_matter(text).end
    shown = _COMMENT.sub(lambda comment: re.sub(r"[^\r\n]", " ", comment[0]), text)
    for at, sentence, is_code in _sentences(shown[start:]):
        yield Statement(name, sentence, lines, partial(line_at, shown, start + at), is_code=is_code)


def is_dated_log(note: Note) -> bool:
    """A log of one day's work is true of that day, whatever became of its files."""
    name = note.stem.replace("_", "-")
    return bool(
        DATE.search(name.replace("-2", " 2", 1))
        or DATE.search(name)
        or re.fullmatch(r"(?i)(change|work|session-)?log", name)
    )


def _statements_of_index(store: Store, page: str, parsed: list[Line]) -> Iterator[Statement]:
    lines = [line.raw for line in parsed]
    for number, line in enumerate(parsed, 1):
        note = next((note_of(store, link.path) for link in line.entries if store.has_note(link.path)), None)
        text = line.visible
        for link in line.links:
            if link.path and link.raw.form != "bare":
                text = text[: link.raw.start] + " " * (link.raw.end - link.raw.start) + text[link.raw.end :]
        for _, sentence, _ in () if note and is_dated_log(note) else _sentences(text):
            yield Statement(page, sentence, lines, partial(int, number), note, is_label=bool(note))


def _sentences(text: str) -> Iterator[tuple[int, str, bool]]:
    """Yield each sentence that could make a claim, with its offset and whether it is in a code block."""
    fences, position, blocks = Fences(), 0, set[int]()
    for line in split_lines(text) if "```" in text or "~~~" in text else ():
        if fences.holds(line):
            blocks.update(range(position, position + len(line)))
        position += len(line)
    for start, end in sentence_spans(text):
        if start in blocks or _MAY_CLAIM.search(text, start, end):
            yield start, text[start:end], start in blocks


def claimed_paths(text: str) -> Iterator[str]:
    """Yield whatever reads as a file with an extension, or as a folder."""
    text = nfc(text)
    for match in _PATH.finditer(text) if "." in text or "/" in text else ():
        if match["spaced"]:
            yield match["spaced"]
            yield from claimed_paths(match["spaced"])
        elif (path := match["path"]) and (
            re.search(r"\w\.[A-Za-z]\w*$|/$", path)
            or ("/" in path and (f"`{path}`" in text or match[0].startswith("./")))
        ):
            yield path


def is_anchored(path: str, text: str) -> bool:
    """Return whether the text writes the path as `./name` or as an import, so that it cannot mean any other folder."""
    return f"./{path}" in text or f"@{path}" in text


def loose_folders_in(text: str) -> list[str]:
    """Return what may be a folder, or may not: `src/kiln` in plain prose, and the start of `src/kiln/*.js`."""
    return [match[1] for match in _LOOSE_FOLDER.finditer(text)] if "/" in text else []


def offset_of(claimed: str, text: str) -> int:
    """Return where the text names a path or a word, and not where a longer one holds it."""
    text = text.replace("\\", "/")
    found = re.search(rf"(?:(?<![\w/-])|(?<=\./)){re.escape(claimed)}(?![\w-]|/\w)", text)
    return found.start() if found else max(0, text.find(claimed))


def code_claims(text: str, *, is_code: bool) -> Iterator[Claim]:
    """Yield the names, values and commands. A line of a code block is often an example, so only its commands count."""
    spans = [text.partition(" #")[0]] if is_code else _SPAN.findall(text)
    for span in spans:
        yield from _commands(span)
    if is_code:
        return
    for match in _VALUE.finditer(text):
        name, value = match["name"], match["value"]
        if _LOOKS_LIKE_A_NAME.search(name) or any(name in span for span in spans):
            yield Claim("value", f"{name} = {value}", name, value)
    for span in spans:
        for match in _WORD.finditer(span):
            is_called_or_alone = span[match.end() :].startswith("(") or span == match[0].capitalize()
            if is_called_or_alone or _LOOKS_LIKE_A_NAME.search(match[0]):
                yield Claim("name", match[0], match[0])


def _commands(code: str) -> Iterator[Claim]:
    for match in _COMMAND.finditer(code):
        runner, target = match["runner"], match["target"]
        # Without `run`, `bun test` and `npm install` are the program's own commands.
        is_builtin = runner == "bun" or (runner == "npm" and target not in ("test", "start", "stop"))
        if match["run"] or not is_builtin:
            yield Claim("command", f"{runner}{' run' * bool(match['run'])} {target}", target, _RUNNERS[runner])
