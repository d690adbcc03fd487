"""Exports everything that was said in the project, and ranks its passages against a question."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from dream.export.export import export, partial_reads
from dream.schema.corpus import ExportOptions
from dream.schema.turns import Passage
from dream.util.errors import Console, DreamError
from dream.util.fulltext import MOST_QUERY_WORDS, UNSPACED, indexed
from dream.util.words import terms
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

_FOREVER = 36_500
_NO_EVIDENCE = ("outside", "abandoned")
_LONGEST_PASSAGE = 800
_UNSPACED = re.compile(UNSPACED + "+")
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")
_WEIGHT = {"owner": 1.5, "report": 1.25, "output": 0.8}


def export_past(workspace: Workspace, options: ExportOptions, folder: Path | None, console: Console) -> Run:
    """Export all sources, read or not, into a run that no other command knows of. The caller deletes it."""
    # An export also clears old runs away, and looking back must not cost the owner their last one.
    keeping_runs = replace(workspace, settings=replace(workspace.settings, keep_runs_days=_FOREVER))
    run = export(keeping_runs, replace(options, reread=True), folder, _SilentConsole())
    for line in partial_reads(run.manifest):
        console.say(line)
    return run


def turns_of(run: Run) -> Iterator[Passage]:
    """Yield the turns that can be evidence, source by source and in order."""
    last = None
    for unit in run.manifest.units:
        for passage in run.passages(unit) if unit.kind not in ("store", "owner") else ():
            if passage.speaker in _NO_EVIDENCE:
                continue
            if passage.command and passage.text.startswith("[the same output as turn "):
                continue
            # A unit may open with the last turn of the one before.
            if (turn := replace(passage, number=0)) != last:
                yield turn
            last = turn


class Search:
    def __init__(self, turns: Iterable[Passage]) -> None:
        self.passages = [replace(turn, text=text) for turn in turns for text in _cut(turn.text)]

    def best(self, question: str, limit: int) -> list[int]:
        """Return places in `passages`, best first. Of equal matches, the newer comes first."""
        scores = {
            place: -rank * _WEIGHT.get(self.passages[place].speaker, 1.0) for place, rank in self._matches(question)
        }
        found: dict[object, int] = {}
        for place in sorted(scores, key=lambda place: (scores[place], self.passages[place].time), reverse=True):
            passage = self.passages[place]
            # That the owner said a thing twice is news; that a command did is not.
            found.setdefault(place if passage.speaker == "owner" else (passage.command, passage.text), place)
            if len(found) == limit:
                break
        return list(found.values())

    def around(self, place: int) -> list[int]:
        """Return the place, its neighbours, and the owner's next words, which may accept it or take it back."""
        later = range(place + 1, min(place + 12, len(self.passages)))
        reply = next((at for at in later if self.passages[at].speaker == "owner"), place)
        near = dict.fromkeys(at for at in (place, reply, place + 1, place - 1) if 0 <= at < len(self.passages))
        return [at for at in near if self.passages[at].source == self.passages[place].source]

    def _matches(self, question: str) -> list[tuple[int, float]]:
        query = " OR ".join(f'"{words}"' for words in phrases_of(question))
        if not query:
            return []
        with indexed(([_spaced(f"{item.command} {item.text}")] for item in self.passages), ["text"]) as database:
            return database.execute("select rowid, rank from texts where texts match ?", [query]).fetchall()


def phrases_of(question: str) -> list[str]:
    """Return each telling word, and a path or a version also as a whole. No phrase holds FTS5 syntax."""
    groups = [
        "".join(letter if unicodedata.category(letter)[0] in "LNM" else " " for letter in token).split()
        for token in _spaced(question).split()
    ]
    words = [word for group in groups for word in group if any(map(str.isalnum, word))]
    telling = [word for word in words if terms(word) or not word.isascii()] or words
    wholes = [" ".join(group) for group in groups if len(group) > 1 and set(group) & set(telling)]
    return list(dict.fromkeys([*telling, *wholes]))[:MOST_QUERY_WORDS]


class _SilentConsole:
    """This console keeps an export quiet, since its talk of units and dreams means nothing to one who asks."""

    def say(self, message: str) -> None:
        pass

    def show_diff(self, diff: str) -> None:
        pass

    def offer(self, question: str) -> bool:
        return False

    def require_yes(self, question: str) -> None:
        raise DreamError(f"Nobody can be asked: {question}")


def _spaced(text: str) -> str:
    """Cut scripts without spaces into pairs of characters. A Han character is often a word alone."""
    if text.isascii():
        return text.lower()

    def pairs(run: re.Match[str]) -> str:
        found = [run[0][at : at + 2] for at in range(max(1, len(run[0]) - 1))]
        return f" {' '.join(found + _HAN.findall(run[0]))} "

    return _UNSPACED.sub(pairs, unicodedata.normalize("NFKC", text).casefold().replace("\ufe0f", " "))


def _cut(text: str) -> Iterator[str]:
    """Cut the text into passages, at the end of a paragraph, a sentence or a line where there is one."""
    start = 0
    while len(text) - start > _LONGEST_PASSAGE:
        least, most = start + _LONGEST_PASSAGE // 4, start + _LONGEST_PASSAGE
        ends = (text.rfind(mark, least, most) + 1 for mark in ("\n\n", ". ", "。", "\n", " "))
        end = next(filter(None, ends), most)
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()
