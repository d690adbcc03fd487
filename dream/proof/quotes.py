"""Finds a quote in a run's corpus, and takes its speaker and date from where it stands."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache

from dream.schema.answers import Quote
from dream.schema.corpus import Manifest, Unit
from dream.schema.evidence import Evidence
from dream.schema.turns import Passage, Speaker
from dream.util.markdown import sentences
from dream.util.text import digest, lazy_pattern, one_line
from dream.util.words import stands_in

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛′", "'") | dict.fromkeys("“”„‟″«»", '"') | dict.fromkeys("‐‑‒–—―−", "-")
    | {"…": "..."} | dict.fromkeys("`\u00ad\u200b\u200c\u200d\u2060\ufeff", "")
)  # fmt: skip
_WEIGHT: dict[Speaker, int] = {"owner": 4, "report": 3, "output": 3, "script": 2, "call": 1, "agent": 1}
_LONGEST_CONTEXT = 400


SET_OFF = lazy_pattern(
    r"```.*?(?:```|\Z)|^[ \t]*~~~.*?(?:~~~|\Z)|^[ \t]*>.*?$|<(\w[\w-]*)[^<>]*>.{0,20000}?</\1>", re.S | re.M
)


def normalized(text: str) -> str:
    """A quote survives differences of white space and typographic marks, and nothing more."""
    return one_line(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY))


@lru_cache(maxsize=4_096)
def sentences_as_said(text: str) -> frozenset[str]:
    """Return the text's sentences, less what differs between two copies of the same words."""
    return frozenset(normalized(sentence).rstrip(".!。").casefold() for sentence in sentences(text))


def says_verbatim(text: str, sentence: str) -> bool:
    """Return whether the text has the sentence's words, in their order and with nothing between them."""
    wanted = normalized(sentence).rstrip(".!。")
    return bool(wanted) and wanted in normalized(text) and stands_in(wanted, normalized(text))


class QuoteBook:
    """This holds one unit's turns, to find quotes in."""

    def __init__(self, unit: str, passages: list[Passage]) -> None:
        self.unit, self.passages = unit, passages

    def find(self, quote: Quote) -> Evidence | None:
        """The turn number is only a hint, for words that were said more than once."""
        wanted = normalized(quote.text)
        if not any(letter.isalnum() for letter in wanted):
            return None
        # "use pip" is not in "misuse pipes", nor 80 in 8080.
        edge = r"[A-Za-z0-9_]"
        before = f"(?<!{edge})" if re.match(edge, wanted) else ""
        after = rf"(?!{edge}|(?<=\d)[.,]\d)" if re.match(edge, wanted[-1]) else ""
        pattern = re.compile(before + re.escape(wanted.removeprefix("$ ")) + after)
        found = [
            self._evidence(place, wanted.removeprefix("$ "), match)
            for place, text in enumerate(self._texts)
            if wanted.removeprefix("$ ") in text and (match := _last_match(pattern, text))
        ]
        return max(found, key=lambda item: (item.turn == quote.turn, _WEIGHT.get(item.speaker, 0)), default=None)

    def confirms(self, item: Evidence) -> bool:
        """Return whether this evidence stands here just as it claims to."""
        found = self.find(Quote(item.text, item.turn))
        return found is not None and replace(found, id=item.id, text=item.text) == item

    def place_of(self, item: Evidence) -> int | None:
        """Return which passage holds this evidence. A session that is exported again may number its turns anew."""
        wanted = normalized(item.text)
        places = [
            place
            for place, passage in enumerate(self.passages)
            if (passage.source, passage.time) == (item.source, item.time) and wanted in self._texts[place]
        ]
        return max(places, key=lambda place: self.passages[place].number == item.turn, default=None)

    def quote_with(self, specific: str, place: int) -> Quote | None:
        """Return the words around a number, path or name in this passage."""
        passage = self.passages[place]
        for line in passage.text.splitlines() if stands_in(specific, passage.text) else ():
            words = line.split()
            for size in (1, 4) if stands_in(specific, line) else ():
                for at in range(len(words)):
                    if stands_in(specific, " ".join(words[at : at + size])):
                        return Quote(" ".join(words[max(0, at - 2) : at + size + 2]), passage.number)
        return None

    def call_that(self, fits: Callable[[str], bool]) -> Evidence | None:
        """Return a command that fits, and that ran and did not fail."""
        ran = (p for p in self.passages if p.speaker == "output" and not p.failed and not _only_prints(p.command))
        passage = next((p for p in ran if fits(p.command)), None)
        return self.find(Quote(passage.command, passage.number)) if passage else None

    @cached_property
    def _texts(self) -> list[str]:
        return [normalized(f"{passage.command} {passage.text}") for passage in self.passages]

    def _evidence(self, place: int, wanted: str, match: re.Match[str]) -> Evidence:
        passage = self.passages[place]
        command = normalized(passage.command)
        speaker, text = passage.speaker, _in_context(passage, wanted)
        in_command = match.end() <= len(command)
        # The command is the agent's own writing, and so is what it has a command print.
        if speaker == "output" and _is_dictated(wanted, command):
            speaker = "call" if in_command and not _only_prints(command) else "agent"
        elif speaker == "output" and in_command:
            speaker = "call"
        return Evidence(
            id="e" + digest(f"{passage.source} {passage.time} {speaker} {text}", 6),
            speaker=speaker,
            text=text,
            time=passage.time,
            source=passage.source,
            branch=passage.branch,
            command=passage.command,
            failed=passage.failed,
            unit=self.unit,
            turn=passage.number,
            exchange=sum(p.speaker == "owner" for p in self.passages[: place + 1]),
            pasted=speaker == "owner" and normalized(text) not in normalized(_without_pastes(passage.text)),
        )


def _without_pastes(text: str) -> str:
    """Return the turn with a gap for each paste that can be told by its form: a fence, a quotation or a tag."""

    def gap(found: re.Match[str]) -> str:
        is_inline = "\n" not in found[0] and text[text.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
        return found[0] if is_inline and not found[0].startswith("<") else "\0"

    return SET_OFF.sub(gap, text)


def _last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Return the last match, so that words in both a command and its output count as output."""
    return next(reversed(list(pattern.finditer(text))), None)


def _only_prints(command: str) -> bool:
    return re.search(r"(?:^|[;&|] *)(?:echo|printf|cat +<<|git commit|Write-Host)(?![\w-])", command) is not None


def _is_dictated(wanted: str, command: str) -> bool:
    """Return whether output only gives back its command's prose. A search is meant to, and a setting is no prose."""
    if wanted in command:
        return _only_prints(command) or (wanted.count(" ") >= 3 and not re.search(r"\b(?:grep|rg)\b", command))
    literals = re.findall(r"(?:echo|printf|print\(|log\() *[\"']([^\"']{13,})", command)
    return any(literal in wanted and len(literal) * 2 > len(wanted) for literal in literals)


def _in_context(passage: Passage, wanted: str) -> str:
    """Return the whole sentence or line around the quote, so that no "never" or "not" is cut off."""
    pieces = passage.text.splitlines() if passage.command else sentences(passage.text)
    whole = normalized(passage.text)
    start, position, covered = whole.find(wanted), 0, []
    for piece in pieces if start >= 0 else ():
        at = whole.find(normalized(piece), position)
        position = max(position, at + len(normalized(piece)))
        if at >= start + len(wanted):
            break
        if position > start and at >= 0:
            covered.append(piece)
    context = one_line(" ".join(covered))
    fits = wanted in normalized(context) and normalized(context) in whole
    return context if fits and len(context) <= len(wanted) + _LONGEST_CONTEXT else wanted


_UNITS_IN_MEMORY = 32


class CitedTurns:
    """This finds the turn behind a piece of evidence, in any unit of a run."""

    def __init__(self, manifest: Manifest | None = None, read: Callable[[Unit], list[Passage]] = lambda _: []) -> None:
        self._units = {unit.id: unit for unit in manifest.units} if manifest else {}
        self._units_of_source = {source.label: source.units for source in manifest.sources} if manifest else {}
        self.book: Callable[[str], QuoteBook] = lru_cache(_UNITS_IN_MEMORY)(
            lambda name: QuoteBook(name, read(self._units[name]))
        )

    def find(self, quote: Quote, book: QuoteBook) -> Evidence | None:
        """The unit of the owner's turns holds only copies, so a quote from it is found where it was first said."""
        item, unit = book.find(quote), self._units.get(book.unit)
        if item and unit and unit.kind == "owner":
            place = self.locate(replace(item, unit="", text=quote.text))
            return place and place[0].find(Quote(quote.text, place[0].passages[place[1]].number))
        return item

    def locate(self, item: Evidence) -> tuple[QuoteBook, int] | None:
        """Return the item's unit and its place there. An older one is found if this run read its session again."""
        for name in dict.fromkeys([item.unit, *self._units_of_source.get(item.source, ())]):
            if name in self._units and (place := self.book(name).place_of(item)) is not None:
                return self.book(name), place
        return None
