"""Finds and replaces secrets. One pass finds trigger words; a small pattern decides at each hit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from dream.redact.formats import FORMAT_RULES, wrapped_rest
from dream.redact.names import NAME_RULES, WIDE_TRIGGERS
from dream.redact.values import Rule, Secret, is_passphrase, is_surely_secret
from dream.util.text import custom_pattern, nfc, one_line, printable

_MOST_WORDS_FOR_A_DFA = 10_000

PLACEHOLDER = re.compile(r"\[REDACTED:[\w-]+\]")
_TOO_COMMON_TO_SWEEP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d{4}-\d\d-\d\d.*")
_SHORTEST_SWEPT = 8
_NEAR_THE_END = 100
_LONGEST_PLACEHOLDER = 30


def redact(text: str) -> str:
    return Redactor().clean(text)


def in_brief(said: str) -> str:
    """Make another program's words fit to show to the user."""
    return one_line(redact(printable(said)), 300).rstrip(".")


class Redactor:
    """A redactor replaces secrets, and remembers them so that their bare copies can be swept as well."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._patterns = list(map(custom_pattern, patterns))
        self._sweeper: tuple[Finder, list[set[int]]] | None = None
        self.known: dict[str, str] = {}
        self.counts: Counter[str] = Counter()

    def redact(self, text: str) -> str:
        found = self.notice(text)
        return self._replace(text, found) if found else text

    def redact_printable(self, text: str) -> str:
        """Remove control characters and then secrets, since one may stand inside a secret."""
        return self.redact(printable(text))

    def notice(self, text: str) -> list[Secret]:
        """Learn the text's secrets, without replacing them."""
        letters = narrowed(text).lower()
        found: list[Secret] = []
        covered: dict[int, int] = {}
        finder, rules = _triggers()
        for which, start, end in finder.find(letters, True):
            # Deep inside a secret, its own trigger would only find the same end again, at quadratic cost.
            if found and start < covered.get(which, 0):
                continue
            for rule in rules[which]:
                for secret in rule(text, start, end):
                    if not _names_a_placeholder(text, start):
                        found.append(secret)
                        covered[which] = secret.end - _NEAR_THE_END if secret.start - end < _NEAR_THE_END else 0
        if not text.isascii() and b"??" in letters:
            for word, rule in WIDE_TRIGGERS.items():
                # One character is found many times faster than a word.
                matches = re.finditer(word, text) if word[0] in text else ()
                found += [secret for match in matches for secret in rule(text, *match.span())]
        if found:
            ends = {secret.end for secret in found}
            found += [rest for secret in found for rest in wrapped_rest(text, secret, ends)]
        for pattern in self._patterns:
            found += [Secret(*match.span(), "custom") for match in _matches(pattern, text) if match[0]]
        for secret in found:
            self.learn(dict.fromkeys(_sure_parts(text[secret.start : secret.end], secret.kind), secret.kind))
        return sorted(found, key=_leftmost_longest)

    def learn(self, secrets: dict[str, str]) -> None:
        for value, kind in secrets.items():
            if value not in self.known and len(value) >= _SHORTEST_SWEPT and not _TOO_COMMON_TO_SWEEP.fullmatch(value):
                self.known[value] = kind
                self._sweeper = None

    def sweep(self, text: str) -> str:
        """Replace the secrets seen so far, wherever they stand."""
        return self._replace(text, self.find_known(text))

    def clean(self, text: str) -> str:
        return self.sweep(self.redact(text))

    def clean_printable(self, text: str) -> str:
        return self.clean(printable(text))

    def find_known(self, text: str) -> list[Secret]:
        if not self.known:
            return []
        if self._sweeper is None:
            # Looking for each secret's last few characters keeps the automaton small; a hit is then checked whole.
            lengths: dict[str, set[int]] = {}
            for value in self.known:
                lengths.setdefault(narrowed(value[-_SHORTEST_SWEPT:]).decode(), set()).add(len(value))
            self._sweeper = Finder(list(lengths), may_overlap=True), list(lengths.values())
        finder, lengths_by_ending = self._sweeper
        spans = (
            (end - n, end) for which, _, end in finder.find(narrowed(text), True) for n in lengths_by_ending[which]
        )
        found = [
            Secret(start, end, self.known[text[start:end]])
            for start, end in spans
            if start >= 0 and text[start:end] in self.known
        ]
        return sorted(found, key=_leftmost_longest)

    def _replace(self, text: str, secrets: list[Secret]) -> str:
        pieces, position = [], 0
        for secret in secrets:
            if secret.start >= position:
                pieces += [text[position : secret.start], f"[REDACTED:{secret.kind}]"]
                self.counts[secret.kind] += 1
            position = max(position, secret.end)
        return "".join(pieces) + text[position:]


def narrowed(text: str) -> bytes:
    """Return one byte for each character, so that a position in the bytes is the same position in the text."""
    return text.encode("ascii", "replace")


class Finder:
    """A finder finds many fixed words in one pass. All characters outside ASCII match each other."""

    def __init__(self, words: Sequence[str], *, may_overlap: bool = False) -> None:
        # A DFA is the fastest, but its size grows quickly with the words.
        kind = Implementation.DFA if len(words) <= _MOST_WORDS_FOR_A_DFA else Implementation.ContiguousNFA
        matching = MatchKind.Standard if may_overlap else MatchKind.LeftmostLongest
        self.find = BytesAhoCorasick(map(narrowed, words), matching, kind).find_matches_as_indexes
        """This takes narrowed text, and gives each hit as (the word's position in the list, start, end)."""


@cache
def _triggers() -> tuple[Finder, list[list[Rule]]]:
    """Return a finder of the trigger words, and the rules of each word."""
    rules: dict[str, list[Rule]] = {}
    for words, rule in FORMAT_RULES + NAME_RULES:
        for word in words.lower().split(","):
            rules.setdefault(word, []).append(rule)
    return Finder(list(rules), may_overlap=True), list(rules.values())


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Yield a pattern's matches, also where the text has its accents decomposed."""
    yield from pattern.finditer(text)
    if not unicodedata.is_normalized("NFC", text):
        for composed in {match[0] for match in pattern.finditer(nfc(text))}:
            if (decomposed := unicodedata.normalize("NFD", composed)) != composed:
                yield from re.finditer(re.escape(decomposed), text)


def _names_a_placeholder(text: str, trigger: int) -> bool:
    """Return whether a trigger is dream's own, as in `[REDACTED:token]: word`, and so says nothing."""
    opening = text.rfind("[REDACTED:", max(0, trigger - _LONGEST_PLACEHOLDER), trigger)
    placeholder = PLACEHOLDER.match(text, opening, opening + _LONGEST_PLACEHOLDER) if opening >= 0 else None
    return placeholder is not None and trigger < placeholder.end()


def _leftmost_longest(secret: Secret) -> tuple[int, int]:
    return secret.start, -secret.end


def _sure_parts(secret: str, kind: str) -> list[str]:
    """Return what to sweep from other places: a key's lines, a cookie's values, or a value that surely is a secret."""
    if kind == "private-key":
        return re.findall(r"[\w+/=]{20,}", secret)
    if kind == "cookie":
        return list(filter(is_surely_secret, re.findall(r"=([^;\s]{16,})", secret)))
    if kind not in ("password", "token") or is_surely_secret(secret):
        return [secret]
    return [secret] if kind == "password" and is_passphrase(secret) else []
