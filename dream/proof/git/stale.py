"""Finds the paths that the store gives as current and that git shows deleted or renamed.

That a path does not exist proves little: notes name ignored files, other repositories and examples.
So git must show the removal, and the line must not know of it already.
"""

import re
from collections.abc import Iterator

from dream.proof.git.repository import Repository
from dream.schema.evidence import ProbeResult, StalePath
from dream.store.dating import Dating
from dream.store.markdown.index import index_of
from dream.store.markdown.note import Note, note_of
from dream.store.markdown.note_edits import was_carried_over
from dream.store.store import Store
from dream.util.dates import DATE, is_before
from dream.util.markdown import sentence_spans
from dream.util.text import MAY_TOUCH_A_PATH, nfc, split_lines
from dream.util.words import stands_in

_PATH = re.compile(
    r"[a-z]+://\S+|`(?P<spaced>[^`\n]*/[^`\n]* [^`\n]*\.\w+)`"
    r"|(?<![\w./~@$}\\-])(?:\./)?(?P<path>[\w.@+-]+(?:/[\w.@+\[\]-]+)*(?:/(?![\w*<{$]))?)(?<![.\]])(?![\w/])"
)
_BACKSLASH = re.compile(r"(?<=[\w.])\\(?=[^\W_])")
_ABSOLUTE_ON_WINDOWS = re.compile(r"[:%~\\]\\")
_UNSPACED = re.compile(MAY_TOUCH_A_PATH)
_KNOWS_OF_REMOVAL = re.compile(
    r"\b(?:removed|deleted|renamed|moved|dropped|retired|replaced|superseded|obsolete|deprecated|gone|"
    r"former(?:ly)?|previously|originally|no longer|used to|was|were|old|legacy|instead of|"
    r"(?:do not|don't|never) (?:re-?create|restore|bring))\b|→|->|~~|已删除|已移除|삭제",
    re.I,
)


def find_stale_paths(store: Store, repository: Repository, dating: Dating | None = None) -> list[StalePath]:
    dating, found = dating or Dating(store.root), []
    for path in store.own_notes():
        note = note_of(store, path)
        for start, text, is_label in [] if is_dated_log(note) else _statements(store, note):
            for result in removed_paths(text, repository):
                written = max((date for date, _ in dating.of_line(note, text)), default="")
                line = 0 if start is None else note.line_at(start + _offset_of(result.path, text))
                whole_line = split_lines(store.text(path))[line - 1] if line else text
                if not is_before(result.time, written) or was_carried_over(result.path, whole_line, note):
                    found.append(StalePath(path, line, "" if is_label else text, result))
    ignored = repository.ignored_among({stale.result.path for stale in found})
    return [stale for stale in found if stale.result.path not in ignored]


def removed_paths(text: str, repository: Repository) -> Iterator[ProbeResult]:
    text = nfc(text) if _ABSOLUTE_ON_WINDOWS.search(text) else _BACKSLASH.sub("/", nfc(text))
    for path in dict.fromkeys([*paths_in(text), *_paths_inside_words(text, repository)]):
        is_bare_name = "/" not in path and f"./{path}" not in text
        if is_bare_name and (f"`{path}`" not in text or repository.has_file_named(path)):
            continue
        result = repository.probe(path)
        if result.outcome in ("deleted", "renamed") and not knows_of(text, result):
            yield result


def paths_in(text: str) -> Iterator[str]:
    """Yield whatever reads as a file with an extension, or as a folder."""
    text = nfc(text)
    for match in _PATH.finditer(text) if "." in text or "/" in text else ():
        if match["spaced"]:
            yield match["spaced"]
            yield from paths_in(match["spaced"])
        elif (path := match["path"]) and (
            re.search(r"\w\.[A-Za-z]\w*$|/$", path) or ("/" in path and f"`{path}`" in text)
        ):
            yield path


def knows_of(text: str, result: ProbeResult) -> bool:
    prose = re.sub(r"\S*[/_]\S*|\S+\.\w+", " ", text)
    return bool(_KNOWS_OF_REMOVAL.search(prose)) or bool(
        "/" in result.renamed_to and result.renamed_to in text and stands_in(result.renamed_to, text)
    )


def is_dated_log(note: Note) -> bool:
    """A log of one day's work is true of that day, whatever became of its files."""
    name = note.stem.replace("_", "-")
    return bool(
        DATE.search(name.replace("-2", " 2", 1))
        or DATE.search(name)
        or re.fullmatch(r"(?i)(change|work|session-)?log", name)
    )


def _paths_inside_words(text: str, repository: Repository) -> Iterator[str]:
    """Yield the files named in a script that puts no spaces around them, unless git knows the whole word."""
    for run in () if text.isascii() else re.findall(r"[\w.@+/-]+", re.sub(r"`[^`]*`", " ", text)):
        inner = [path for path in paths_in(_UNSPACED.sub(" ", run)) if path != run and not path.endswith("/")]
        if inner and repository.probe(run.rstrip(".")).outcome == "unknown":
            yield from inner


def _offset_of(path: str, text: str) -> int:
    text = _BACKSLASH.sub("/", text)
    named = (match.start() for match in _PATH.finditer(text) if match["path"] and match["path"].rstrip("/") == path)
    return next(named, max(0, text.find(path)))


def _statements(store: Store, note: Note) -> Iterator[tuple[int | None, str, bool]]:
    """Yield each sentence and label that could name a path, with its offset in the note. The blurb has none."""
    live, entry = note.live, index_of(store).entry_of(note.path)
    for start, end in sentence_spans(live):
        if re.search(r"[/\\`]", live[start:end]):
            yield note.front.end + start, live[start:end], False
    if field := note.front.field("description"):
        yield field.start, field.value, True
    if entry:
        yield None, entry.blurb, True
