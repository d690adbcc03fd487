"""Defines what a rule finds, and tells by a value's own shape whether it is a secret, or code, a path or a stand-in."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from dream.util.text import lazy_pattern

_ENOUGH_TO_JUDGE = 200
_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Each of these is rare in a name: a letter against a digit, a change of case, letters that cannot be spoken together,
# and a piece that is too short for a word.
_DIGIT_SEAM = lazy_pattern(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CASE_SEAM = lazy_pattern(r"[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])")
_UNSPEAKABLE = lazy_pattern(
    r"(?i)q(?![ul])|j(?![aeous])|z(?![aeioy])|(?<![aeiou])x|[vwkfh][bcfgjkpvwm]|[^\W\d_aeiouy]{4}"
)
_SCRAP = lazy_pattern(
    r"(?<![A-Z])[A-Z](?=[A-Z][a-z]|\d)|(?<![A-Za-z])[a-z](?=[A-Z\d])|[A-Z][b-df-hj-np-tv-xz](?![a-z])"
)
_ODD_SIGN = lazy_pattern(r"[#%@^~$?!&|<>*+;]|[)\]}](?=[^\W_])")

_WORDS_OF_CODE = frozenset(
    """password passwd passphrase pass pwd pw secret token key api auth access client credential credentials user
    db env hash hashed value field input type str string text bytes buffer bool boolean int number char varchar any
    object optional required none null nil true false undefined yes no my the a some test fake mock new old change
    me changeme here option options flag argument""".split()
)
_STAND_IN = lazy_pattern(
    r"\A\\?(?:[~^]?\d+\.\d+\.\d+\Z|\d+-[a-z]+\Z"
    r"|\$\(|.*\$\{|\$(?:[A-Z_][A-Z\d_]*|[A-Za-z_][a-z_]+(?:[A-Z][a-z]+)*|\d)(?![^/:.\\-])"
    r"|\$env:|--[a-z]|[#=]?\{[{\w. \[(]*(?:[}'\"|]|\Z)"
    r"|<[^>]*>\Z|<[a-z_-]+\Z|<%|%\(|%(?:\w+%|[A-Z_]+|\d*[a-z]*)\Z|\\[A-Za-z]\W|\[[a-z ]+\]|\w+://|[~.]+/|/[a-z]{3,}/[a-z._-]+(?:/|\Z))"
)
"""This finds what opens as a variable, a template, a version, a size, a flag, a pattern, a URL or a rooted path."""
_MASK = lazy_pattern(
    r"\$\{\w+(?:[}:]|\Z)|\\x\d|\.\.\.|…|\*\*\*|[xX]{5}|\A[\W_xX]+\Z|REDACTED|(?:\b|_)(?i:your|example|dummy|placeholder)(?:\b|_)"
)
_PATH = lazy_pattern(r"(?:[A-Z]:|~)?[\w.@*-]*(?:[/\\]+[\w.@*-]*)+(?::\d+)*|[\w.-]+\.[a-z]{2,4}(?::\d+)*")
_MEMBER = lazy_pattern(r"[A-Za-z_$]\w*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)+!?")
_CONSTANT = lazy_pattern(r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")
_EXPRESSION = lazy_pattern(
    r"=[\w.=]*\Z|[!&*@=-]*(?:[A-Za-z_]+(?:\.[A-Za-z_]+)+\Z|[\w.:$]*[(\[<{]|(?:[\w.]*[A-Za-z_]|\d)[?!]?[,;:)\]}|=])"
)
_PASSWORD_MARK = lazy_pattern(r"\d|[!#%&*+@^~$]")
_NAME = lazy_pattern(r"[\w.-]+")
_PLAIN_NAME = r"(?:_*(?:[A-Z][A-Z_]*|[A-Z]?[a-z][a-z_]*(?:[A-Z][a-z]+)*)\d*|\d+)"
_ACCESS = rf"=*[$#%@&*]?[<({{\[]*{_PLAIN_NAME}(?:[)\]]*(?:\??\.|->|::|\|\||[(\[<,$-]){_PLAIN_NAME})*(?:\)s|\W*)\Z"
_SCRAMBLED = lazy_pattern(rf"(?=.*[A-Za-z])(?!.*(?:a-z|A-Z|0-9|\\))(?=[!-~]{{8,64}}\Z)(?!{_ACCESS})")
"""A pattern mixes signs and letters too, but has ranges or escapes. So does `$cfg->pw[0]`, but it is well formed."""


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


Rule = Callable[[str, int, int], Iterable[Secret]]
"""A rule takes a text and the start and end of its trigger word. It is listed after its trigger words, which have
commas between them, and is tried only where one of them stands, in either case.
"""


@lru_cache(maxsize=64)
def is_generated(value: str) -> bool:
    """Return whether the value reads as drawn at random. A name is made of words that can be spoken."""
    value = value[:_ENOUGH_TO_JUDGE]
    length, seams = sum(map(str.isalnum, value)), len(_DIGIT_SEAM.findall(value))
    has_one_case = length >= 12 and value.isalnum() and (value.islower() or value.isupper())
    return length >= 8 and _oddities(value) >= length * (0.18 if has_one_case or seams >= 5 else 0.38)


@lru_cache(maxsize=64)
def is_scrambled(value: str) -> bool:
    """Return whether the value reads as drawn at random from letters, digits and signs.

    By chance such a value opens as a call or a variable does. But code has words, and repeats its few signs.
    """
    if not _SCRAMBLED.match(value) or _NAME.fullmatch(value):
        return False
    in_words = sum(len(word) for word in _WORD.findall(value) if len(word) >= 3 and re.search("(?i)[aeiou]", word))
    signs, repeats = len(set(_ODD_SIGN.findall(value))), len(value) - len(set(value))
    return _oddities(value) + signs - in_words / 4 - repeats / 2 > 0.15 * len(value)


@lru_cache(maxsize=64)
def is_literal(value: str) -> bool:
    """Return whether the value could be a secret at all, and does not only say what or where one is."""
    if _MASK.search(value):
        return False
    if _STAND_IN.match(value):
        return is_scrambled(value) and "://" not in value and not _PATH.fullmatch(value)
    if is_generated(value):
        return True
    if _PATH.fullmatch(value[:_ENOUGH_TO_JUDGE]) or _CONSTANT.fullmatch(value):
        return False
    if _MEMBER.fullmatch(value):
        return value[-1].isdigit() and _words(value).isdisjoint(_WORDS_OF_CODE)
    return not value.isascii() or _PASSWORD_MARK.search(value) is not None or not _words(value) <= _WORDS_OF_CODE


def is_expression(value: str) -> bool:
    """Return whether a value without quotes goes on as code does, as in `read(file)` and `None):`. Padding does not."""
    is_mixed = len(value) <= 40 and re.search(r"[\d#%^@~]", value) is not None and is_generated(value)
    return _EXPRESSION.match(value.rstrip("=")) is not None and not is_mixed and not is_scrambled(value)


def speaks_of_code(value: str) -> bool:
    """Return whether the value is a name or a label with a word of the trade in it, such as `SecretStr`."""
    return not _PASSWORD_MARK.search(value) and not _words(value).isdisjoint(_WORDS_OF_CODE - {"my", "the", "a", "me"})


def is_password_like(value: str) -> bool:
    """Return whether the value is generated, or is a word with the digits or signs that people add to a password."""
    if len(value) < 6 or " " in value or not is_literal(value) or is_expression(value):
        return False
    if is_generated(value) or is_scrambled(value):
        return True
    words, is_snake_case = _words(value), "_" in value and value.islower() and not value[-2:].isdigit()
    if _NAME.fullmatch(value) and (is_snake_case or words & {"key", "type", "token"}):
        return False
    is_marked = _PASSWORD_MARK.search(value.strip("*&\\").rstrip("!")) is not None
    return is_marked and any(len(word) > 2 for word in words)


def is_token_like(value: str) -> bool:
    """Return whether the value is generated, whole or after a prefix such as `acme_live_`."""
    if len(value) < 8 or " " in value or not is_literal(value) or (_MEMBER.fullmatch(value) and len(value) < 32):
        return False
    return is_generated(value) or any(len(part) >= 16 and is_generated(part) for part in re.split("[_.:-]", value))


def is_passphrase(value: str) -> bool:
    return len(_words(value)) >= 3 and value.replace("-", "").isalpha() and not speaks_of_code(value)


def is_surely_secret(value: str) -> bool:
    """Return whether a value that stood where a secret does can mean nothing else in another place."""
    is_versioned_name = value.islower() and value[:-1].isalpha() and value[-1].isdigit()
    return is_token_like(value) or (is_password_like(value) and not is_versioned_name)


def _oddities(value: str) -> int:
    return sum(len(pattern.findall(value)) for pattern in (_DIGIT_SEAM, _CASE_SEAM, _UNSPEAKABLE, _SCRAP))


def _words(value: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(value[:_ENOUGH_TO_JUDGE])}
