"""Words such as "yesterday" and "next Monday", and the days that they meant."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from dream.base.dates import DATE, MONTH, WEEKDAYS, find_dates

_WEEKDAY = "(?a:" + "|".join(WEEKDAYS) + ")"
_RESOLVABLE = re.compile(
    rf"\b(?:(?P<near>(?a:yesterday|today|tonight|tomorrow))(?!['’]s)|(?P<days>\d\d?) days ago"
    rf"|(?<!the )(?P<side>(?a:last|next|this)) (?P<weekday>{_WEEKDAY}))\b",
    re.I,
)
_VAGUE = re.compile(
    r"\b(?:(?:days?|weeks?|months?) ago|(?<!the )(?:last|next|this) "
    r"(?:week|month|sprint|night|morning|afternoon|evening))\b",
    re.I,
)
_PREPOSITION = re.compile(r"\b(?:from|since|until|by|on|of|before|after) $", re.I)
_HABITUAL = re.compile(r"\b(?:always|never|every|each|daily|nightly|weekly|monthly|defaults?|whenever)\b", re.I)
_DATE_WORD = re.compile(
    rf"\b(?:{MONTH}|{_WEEKDAY}|yesterday|today|tomorrow|(?:day|week|month|year|quarter)s?|\d\d?(?:st|nd|rd|th))\b"
    r"|\d[/.]\d|[月日]",
    re.I,
)
_SENTENCE_REACH = 500


def make_absolute(text: str, said: str, only_in: str) -> str:
    """Replace words like "yesterday" and "next Monday" by the date that they meant in a quote from `said`."""
    if not said:
        return text
    origin, quote = date.fromisoformat(said[:10]), only_in.lower()
    starts = {match.start() for match in _meaning_one_day(_RESOLVABLE, text)}

    def resolve(match: re.Match[str]) -> str:
        if match.start() not in starts or match[0].lower() not in quote:
            return match[0]
        if match["near"]:
            shift = {"yesterday": -1, "tomorrow": 1}.get(match["near"].lower(), 0)
        elif match["days"]:
            shift = -int(match["days"])
        else:
            ahead = (WEEKDAYS.index(match["weekday"].lower()) - origin.weekday()) % 7
            shift = {"last": ahead - 7, "next": ahead or 7, "this": ahead}[match["side"].lower()]
        has_preposition = _PREPOSITION.search(text, max(0, match.start() - len("before ")), match.start())
        lead = "" if has_preposition else "On " if match[0][0].isupper() else "on "
        return f"{lead}{origin + timedelta(days=shift)}"

    return _RESOLVABLE.sub(resolve, text)


def past_days_in(text: str, said: str) -> set[str]:
    """The days that a quote from `said` looks back on, by date, by weekday or as "yesterday"."""
    days = {day for day, _ in find_dates(text)}
    for word in re.findall(rf"\b(?:{_WEEKDAY}|yesterday)\b", text.lower()) if said else ():
        origin = date.fromisoformat(said[:10])
        back = 1 if word == "yesterday" else (origin.weekday() - WEEKDAYS.index(word)) % 7 or 7
        days.add((origin - timedelta(days=back)).isoformat())
    return days


def relative_date_in(text: str) -> str:
    return next((match[0] for pattern in (_VAGUE, _RESOLVABLE) for match in _meaning_one_day(pattern, text)), "")


def speaks_of_a_date(text: str) -> bool:
    return bool(DATE.search(text) or _DATE_WORD.search(text))


def _meaning_one_day(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches that do, outside code spans."""
    backticks = counted = 0
    for match in pattern.finditer(text):
        backticks, counted = backticks + text.count("`", counted, match.start()), match.start()
        if backticks % 2 == 0 and _means_one_day(text, match):
            yield match


def _means_one_day(text: str, match: re.Match[str]) -> bool:
    """Not so in "the today widget", `date.today()` or "the report always covers yesterday"."""
    start, end = match.span()
    before, after = text[max(0, start - _SENTENCE_REACH) : start], text[end : end + _SENTENCE_REACH]
    if re.search(r"(?i)(?:\b(?:the|an?) |[.\"“'/_-])$", before[-10:]) or re.match(r"[(_/-]", after):
        return False
    lead = re.split(r"[.!?]\s", before)[-1]
    if match.groupdict().get("weekday") or re.fullmatch(r"(?i)\W*(?:from|since|starting|as of) ", lead):
        return True
    return not _HABITUAL.search(lead + match[0] + re.split(r"[.!?]\s", after)[0])
