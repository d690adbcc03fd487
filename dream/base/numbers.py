"""The numbers that a text states, however it writes them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from dream.base.dates import DATE

NUMBER = re.compile(r"\d+(?:\.\d+)*")
THOUSANDS = re.compile(r"(?<=\d)[,_\u202f\xa0](?=\d{3}(?!\d))")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
NUMBER_WORDS = (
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


@lru_cache(maxsize=1_000)
def numbers_in(text: str) -> frozenset[str]:
    """Every reading: "5k" gives 5 and 5000, and "11pm" gives 11, 23 and 0."""
    text = DATE.sub(" ", text)
    ungrouped = re.sub(r"(?<=\d)[. '](?=\d{3}(?![\d.]\d|\d))", "", THOUSANDS.sub("", text))
    written = NUMBER.findall(f"{text} {THOUSANDS.sub('', text)} {ungrouped}")
    return frozenset(map(bare_number, written)) | frozenset(map(str, _implied(text.lower())))


def bare_number(number: str) -> str:
    return number if "." in number else number.lstrip("0") or "0"


def _implied(text: str) -> Iterator[int]:
    for amount, scale in re.findall(r"(\d{1,9}(?:\.\d{1,3})?)([km])\b", text):
        yield round(float(amount) * _SCALES[scale])
    for hour, half in re.findall(r"\b(\d\d?)(?::\d\d)? ?([ap])\.?m\b", text):
        yield from (int(hour) % 12 + 12 * (half == "p"), 0)
    running = 0
    for word in re.findall(r"[a-z]+", text):
        value = NUMBER_WORDS.get(word)
        if value is None:
            running = 0
            continue
        running = 0 if running > _LARGEST_SPOKEN else running
        running = max(running, 1) * value if value >= 100 else running + value
        yield from (value, running)
