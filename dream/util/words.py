"""Finds what a text is about (its terms) and what it commits to (its numbers, paths and identifiers)."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache, wraps

from dream.util.dates import DATE, MONTH_OF_YEAR
from dream.util.text import lazy_pattern, nfc

NUMBER = lazy_pattern(r"\d+(?:\.\d+)*")
_THOUSANDS = lazy_pattern(r"(?<=\d)[,_\u202f\xa0](?=\d{3}(?!\d))")
_OTHER_DIGITS = lazy_pattern(r"[^\D0-9]|(?<=\d)．(?=\d)|(?<=[０-９])，(?=[０-９]{3}(?!\d))")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_NUMBER_WORDS = (
    {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
    | {word: value for value, word in enumerate(_ORDINALS.split())}
    | {
        word: 10 * value
        for value, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)
    }
    | {"once": 1, "twice": 2, "dozen": 12, "noon": 12, "hundred": 100, "thousand": 1_000, "million": 1_000_000}
)
_LARGEST_SPOKEN = 10**18
_SCALES = {"k": 1_000, "m": 1_000_000}

_FUNCTION_WORDS = frozenset(
    """a about after again all also always am an and any anything are as at be because been before being
    both but by can cannot could did do does doing don done down each either else even ever every for from
    had has have he her here him his how i if in instead into is isn it its just let ll me more most much
    may might must my never no nor not now of off on once one only or other our ours out over own please re s same
    shall she should since so some still such t than that the their them then there these they this those
    though through to too under until up us ve very was we were what when where whether which while who why
    will with within without won would yes yet you your""".split()
)
_FOREIGN_WORDS = frozenset(
    """der die das und nicht ist ein eine auf mit immer nie für wir es den el los las que nunca siempre por para una
    con le les des est pas une pour
    toujours jamais nous não sempre uma il non che per mai het een niet altijd""".split()
)
_FILLER = frozenset(
    """apply get gets go goes got keep like make makes need needed needs new note ok okay ran run running runs
    said say says see set take takes thank thanks thing things use used uses using want wants way""".split()
)
_COUNTING_WORDS = frozenset("three four five six seven eight nine ten eleven twelve twenty thirty".split())

# Narrower than fulltext.UNSPACED, and it must stay so, since `terms` may not change.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = lazy_pattern(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_URL = lazy_pattern(r"\b[a-z][a-z0-9+.-]{0,30}://[^\s<>`\"')\]]*[^\s<>`\"')\].,;:!?]", re.I)
_TOKEN = lazy_pattern(
    rf"(?:--?(?=[A-Za-z])|[~.]{{0,20}}/|\.(?=[A-Za-z]))?(?:[^\W{_UNSPACED}]|[./-]{{1,20}}(?=[^\W{_UNSPACED}]))+/?"
)
_CODE = lazy_pattern(r"```[^`\n]*\n(.*?)```|`([^`\n]+)`", re.S)
_NOT_FACTS = lazy_pattern(
    r"<[\w -]+>|(?<=\])\([^():]*\.md[^)]{0,500}\)|\[\[[^\[\]]*\]\]|^[ \t]*\d+[.)] |\b(?:e\.g|i\.e)\.", re.M
)
_LOOKS_LIKE_CODE = lazy_pattern(r"\w_\w|[a-z][A-Z]|^--?\w|\d|\w\w\.[A-Za-z]|^[~./]|/$|/.*/")
# A flag, a path, a name with an underscore, a file or a host (but not Node.js), a commit.
_NO_WORD = lazy_pattern(r"^[-~./]|/$|://|_|^(?![A-Z]\w*\.(?i:js|io|ai|net|dev)$).*\w\.[A-Za-z]|^[0-9a-f]{7,}$")
_SUFFIX = lazy_pattern(r"(?<=...)(?:ings?|ers?|ed|es|ly|(?<!s)s|e)$")


def _cached(find: Callable[[str], frozenset[str]]) -> Callable[[str], frozenset[str]]:
    """Cache the results for many notes and quotes, but for only a few long texts, which would fill the memory."""
    short, long = lru_cache(maxsize=20_000)(find), lru_cache(maxsize=32)(find)
    return wraps(find)(lambda text: short(text) if len(text) < 4_000 else long(text))


@_cached
def terms(text: str) -> frozenset[str]:
    """Return the text's specifics, and its content words as rough stems. Unspaced scripts give character pairs.

    The log holds digests of the terms of forgotten notes, so the result for a text must never change.
    """
    found = {specific.lower() for specific in specifics(text)}
    undated = unicodedata.normalize("NFKC", DATE.sub(" ", _THOUSANDS.sub("", text)))
    for unspaced, word in set(_WORD.findall(undated.lower())):
        if unspaced:
            found.update(unspaced[at : at + 2] for at in range(max(1, len(unspaced) - 1)))
        elif len(word) > 1 and not word[0].isdigit() and word not in _FUNCTION_WORDS and word not in _FILLER:
            found.add(_stem(word))
    return frozenset(found)


@_cached
def specifics(text: str) -> frozenset[str]:
    """Return the numbers, paths, URLs, flags and identifiers in the text. Dates are not among them."""
    text = _NOT_FACTS.sub(" ", _THOUSANDS.sub("", nfc(text)))
    found = set(_URL.findall(text))
    text = MONTH_OF_YEAR.sub(" ", DATE.sub(" ", _URL.sub(" ", text)))
    in_code = {token for match in _CODE.finditer(text) for token in _TOKEN.findall(match[1] or match[2] or "")}
    for token in set(_TOKEN.findall(text)):
        if token.isalpha() and token[1:].islower() and token not in in_code and token.lower() not in _COUNTING_WORDS:
            continue
        if re.fullmatch(r"[\d.]+[A-Za-z]{0,3}(?:[-/]\w+)*", token):
            found.update(NUMBER.findall(token))
        elif token in in_code or _LOOKS_LIKE_CODE.search(token):
            found.add(token)
        elif token.lower() in _COUNTING_WORDS:
            found.add(str(_NUMBER_WORDS[token.lower()]))
    return frozenset(found)


@lru_cache(maxsize=1_000)
def numbers_in(text: str) -> frozenset[str]:
    """Return every reading of the text's numbers: "5k" gives 5 and 5000, and "11pm" gives 11, 23 and 0."""
    text = DATE.sub(" ", text)
    if (plain := _in_ascii_digits(text)) != text:  # `specifics` cuts at a full-width point, so both readings count.
        return numbers_in(plain) | frozenset(map(_bare_number, NUMBER.findall(text)))
    ungrouped = re.sub(r"(?<=\d)[. '](?=\d{3}(?![\d.]\d|\d))", "", _THOUSANDS.sub("", text))
    written = NUMBER.findall(f"{text} {_THOUSANDS.sub('', text)} {ungrouped}")
    return frozenset(map(_bare_number, written)) | frozenset(map(str, _implied(text.lower())))


def stands_in(specific: str, text: str) -> bool:
    """Return whether the text holds this specific whole: 80 does not stand in 8080, nor `app` in `app_v2`."""
    if NUMBER.fullmatch(specific):
        return _bare_number(specific) in numbers_in(text)
    name = re.escape(_in_ascii_digits(specific.removeprefix("./").rstrip("/") or specific)).replace("/", r"[/\\]")
    haystack = _THOUSANDS.sub("", nfc(text))
    haystack = _in_ascii_digits(haystack) if re.search(r"\d", specific) else haystack
    return re.search(rf"(?<![A-Za-z0-9_]){name}(?![A-Za-z0-9_])", haystack, re.I) is not None


def line_finder(lines: Collection[str]) -> Callable[[str], Iterator[str]]:
    """Return a search for the lines that a specific stands in. It reads only those that have its rarest word."""
    by_word = defaultdict(list)
    for line in lines:
        for word in numbers_in(line).union(re.findall("[a-z]+", nfc(line).lower())):
            by_word[word].append(line)

    def find(specific: str) -> Iterator[str]:
        words = [_bare_number(specific)] if NUMBER.fullmatch(specific) else re.findall("[a-z]+", specific.lower())
        near = min((by_word[word] for word in words), key=len, default=lines)
        return (line for line in near if stands_in(specific, line))

    return find


def missing_specifics(text: str, grounds: str) -> list[str]:
    return sorted(specific for specific in specifics(text) if not stands_in(specific, grounds))


def invented_in(text: str, grounds: str) -> list[str]:
    """Return the numbers, paths, URLs, flags and code in the text that the grounds lack.

    Words and the names of products are passed over, since "localStorage" may well be "local storage".
    """
    text = _in_ascii_digits(text)
    code = "\n".join(match[1] or match[2] or "" for match in _CODE.finditer(text))
    missing = missing_specifics(text, grounds)
    return [name for name in missing if stands_in(name, code) or not _may_be_wording(name, text, grounds)]


def is_telling(specific: str) -> bool:
    """Return whether sharing this specific is unlikely to be chance, as sharing "2" or `make` would be."""
    if NUMBER.fullmatch(specific):
        return len(specific) >= 3
    return len(specific) >= 4 and _LOOKS_LIKE_CODE.search(specific) is not None


def share_in(text: str, other: str) -> float:
    """Return the share of the text's terms that the other text has too."""
    own = terms(text)
    return len(own & terms(other)) / len(own) if own else 1.0


def is_foreign(text: str) -> bool:
    """Return whether the text is plainly not English."""
    prose = _CODE.sub(" ", text)
    letters = [letter for letter in prose if letter.isalpha()]
    if sum(letter > "\u036f" for letter in letters) > len(letters) / 4:
        return True  # It is in another script.
    words = re.findall(r"[^\W\d_]+", prose.lower())
    foreign = sum(word in _FOREIGN_WORDS or not word.isascii() for word in words)
    english = sum(word in _FUNCTION_WORDS for word in words)
    return (len(words) > 2 and foreign > english) or (len(words) >= 8 and english / len(words) <= 0.12)


def slug(text: str, limit: int = 48) -> str:
    """Return a file name's stem for any text, in any script. It can hold no separator and no dot."""
    words = re.findall(r"[^\W_]+", nfc(text).lower())
    joined = "-".join(words)
    return joined if len(joined) <= limit else joined[: limit + 1].rpartition("-")[0] or joined[:limit]


def _in_ascii_digits(text: str) -> str:
    """Rewrite only the numbers. NFKC would also make 102 of 10², and one number of the list 80，443."""
    return _OTHER_DIGITS.sub(lambda found: {"．": ".", "，": ","}.get(found[0]) or str(int(found[0])), text)


def _bare_number(number: str) -> str:
    number = _in_ascii_digits(number)
    return number if "." in number else number.lstrip("0") or "0"


def _implied(text: str) -> Iterator[int]:
    for amount, scale in re.findall(r"(\d{1,9}(?:\.\d{1,3})?)([km])\b", text):
        yield round(float(amount) * _SCALES[scale])
    for hour, half in re.findall(r"\b(\d\d?)(?::\d\d)? ?([ap])\.?m\b", text):
        yield from (int(hour) % 12 + 12 * (half == "p"), 0)
    running = 0
    for word in re.findall(r"[a-z]+", text):
        value = _NUMBER_WORDS.get(word)
        if value is None:
            running = 0
            continue
        running = 0 if running > _LARGEST_SPOKEN else running
        running = max(running, 1) * value if value >= 100 else running + value
        yield from (value, running)


def _may_be_wording(name: str, text: str, grounds: str) -> bool:
    if NUMBER.fullmatch(name):
        return name not in _THOUSANDS.sub("", text)  # It is spelt out, and may be a count of what the grounds list.
    if _NO_WORD.search(name):
        return False
    if "/" in name:
        return all(stands_in(part, grounds) for part in name.split("/"))  # As in "read/write/delete".
    # A version counts, as in v22 or Postgres16, but not the digits that spell S3 or i18n.
    numbers = [number for number in NUMBER.findall(name) if len(number) > 2 or re.search(r"^v\d|\d\d$", name)]
    return all(stands_in(number, grounds) for number in numbers)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    stem = _SUFFIX.sub("", word)
    return (stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem)[:7]
