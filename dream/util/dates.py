"""Finds dates in text, and works out which days words such as "yesterday" meant.

A moment is an ISO string in UTC: `2026-02-05T13:31:00Z`, a bare day, or empty when unknown. The owner's time zone is
taken to be this machine's.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone

from dream.util.text import lazy_pattern, nfc, one_line

_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
# `(?a:` keeps letters such as "ſ" and "ı" from matching as another case of an ASCII one.
_MONTH = "(?a:" + "|".join(f"{name}|{name[:3]}" for name in _MONTHS) + r"|sept)\b\.?"
_YEAR = r"(?:19|20)\d\d"
_SPELLINGS = (
    rf"(?=[\dadfjmnos])(?:(?P<y1>{_YEAR})[-/.年](?P<m1>\d\d?)[-/.月](?P<d1>\d\d?)(?!\d)日?"
    rf"|(?P<d2>\d\d?)(?:st|nd|rd|th)?[ -](?:of )?(?P<m2>{_MONTH}),?[ -](?P<y2>{_YEAR})\b"
    rf"|(?P<m3>{_MONTH}) (?P<d3>\d\d?)(?:st|nd|rd|th)?,? (?P<y3>{_YEAR})\b"
    rf"|(?P<d4>\d\d?)\.(?P<m4>\d\d?)\.(?P<y4>{_YEAR})\b)"
)
DATE = lazy_pattern(rf"(?<![\w.]){_SPELLINGS}", re.I)
# Also in `_emphasis_`, and in scripts that leave no space. `words.terms` must keep to the narrower DATE.
_DATE_IN_PROSE = lazy_pattern(rf"(?<![a-z\d.])(?:(?<!_)|(?<!\w_)(?=[^_\n]{{8,20}}_(?!\w))){_SPELLINGS}", re.I)
MONTH_OF_YEAR = lazy_pattern(rf"\b{_MONTH} {_YEAR}\b|(?<![\w.-]){_YEAR}-[01]\d(?![\w-])", re.I)
_SLASHED = lazy_pattern(rf"(?<![\w./-])(\d\d?)/(\d\d?)/({_YEAR})(?![\w/])")
_FOREIGN_MONTHS = (
    "januar janvier enero gennaio janeiro januari",
    "februar février febrero febbraio fevereiro februari",
    "märz mars marzo março maart",
    "avril abril aprile",
    "mai mayo maggio maio mei",
    "juni juin junio giugno junho",
    "juli juillet julio luglio julho",
    "août agosto augustus",
    "septembre septiembre settembre setembro",
    "oktober octobre octubre ottobre outubro",
    "novembre noviembre novembro",
    "dezember décembre diciembre dicembre dezembro",
)
_MOMENT = lazy_pattern(rf"({_YEAR}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(?:[.,]\d+)? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?")
_AS_LOGS_HAVE_IT = lazy_pattern(rf"{_YEAR}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z", re.A)

_WEEKDAY = "(?a:" + "|".join(_WEEKDAYS) + ")"
_RESOLVABLE = lazy_pattern(
    rf"\b(?:(?P<near>(?a:yesterday|today|tonight|tomorrow))(?!['’]s)|(?P<days>\d\d?) days ago"
    rf"|(?<!the )(?P<side>(?a:last|next|this)) (?P<weekday>{_WEEKDAY}))\b",
    re.I,
)
_VAGUE = lazy_pattern(
    r"\b(?:(?:days?|weeks?|months?) ago|(?<!the )(?:last|next|this) "
    r"(?:week|month|sprint|night|morning|afternoon|evening))\b",
    re.I,
)
_PREPOSITION = lazy_pattern(r"\b(?:from|since|until|by|on|of|before|after) $", re.I)
_HABITUAL = lazy_pattern(r"\b(?:always|never|every|each|daily|nightly|weekly|monthly|defaults?|whenever)\b", re.I)
_DATE_WORD = lazy_pattern(
    rf"\b(?:{_MONTH}|{_WEEKDAY}|yesterday|today|tomorrow|(?:day|week|month|year|quarter)s?|\d\d?(?:st|nd|rd|th))\b"
    r"|\d[/.]\d|[月日]",
    re.I,
)
_CODE = lazy_pattern(r"(?<!`)(`+(?!`)|(?<!~)~{3,}(?!~)).*?(?<!`)\1(?!`)", re.S)
_SENTENCE_REACH = 500


def now() -> str:
    return _format(datetime.now(timezone.utc))


def from_epoch(seconds: float) -> str:
    try:
        return _format(datetime.fromtimestamp(seconds, timezone.utc))
    except (OverflowError, OSError, ValueError):
        return ""


def parse_moment(text: object, usual_zone: str = "") -> str:
    """Return the first timestamp or unambiguous date. A time with no zone is in `usual_zone`, or else the owner's."""
    if not isinstance(text, str):
        return ""
    try:
        if _AS_LOGS_HAVE_IT.fullmatch(text) and datetime.fromisoformat(text[:19]):
            return text[:19] + "Z"
        if match := _MOMENT.search(text):
            day, minute, second, zone = match[1], match[2], match[3], match[4] or usual_zone
            offset = "+00:00" if zone.isalpha() else zone and f"{zone[:3]}:{zone[-2:]}"
            moment = datetime.fromisoformat(f"{day}T{minute}{second or ':00'}{offset}")
            return f"{day}T{minute}{second or ':00'}Z" if offset == "+00:00" else _format(moment)
    except (ValueError, OverflowError, OSError):
        return ""
    return next((day for day, _ in find_dates(text)), "") or _only_a_date(text.strip())


def names_its_zone(text: str) -> bool:
    return bool((match := _MOMENT.search(text)) and match[4])


def date_in_name(name: str) -> str:
    """Return the date in a file's name, such as `2026_03_02 deploy.md` or `20260302-deploy.md`."""
    packed = re.search(rf"(?<![^\W_]){_YEAR}\d{{4}}(?![^\W_T])", name)
    return parse_moment(name.replace("_", "-")) or (_only_a_date(packed[0]) if packed else "")


def parse_since(text: str) -> str:
    """Parse a date, a timestamp, or a span back from now such as `7d` or `2w`."""
    span = re.fullmatch(r"(\d{1,4})([dw])", text.strip())
    if not span:
        return parse_moment(text)
    days = int(span[1]) * (7 if span[2] == "w" else 1)
    return (datetime.now(timezone.utc) - timedelta(days=days)).date().isoformat()


def find_dates(text: str) -> Iterator[tuple[str, int]]:
    """Yield each date in the text, with its position."""
    for match in _DATE_IN_PROSE.finditer(text):
        parts = {name[0]: value for name, value in match.groupdict().items() if value}
        month = parts["m"].lower()
        number = int(month) if month.isdigit() else [name[:3] for name in _MONTHS].index(month[:3]) + 1
        if day := _day(int(parts["y"]), number, int(parts["d"])):
            yield day, match.start()
    yield from _slashed_dates(text)


def is_before(first: str, second: str) -> bool:
    """Return whether `first` is known to be earlier. A bare day is not earlier than any time on that day."""
    shared = min(len(first), len(second))
    return first[:shared] < second[:shared]


def to_epoch(moment: str) -> float:
    """Return a moment in seconds since 1970. A bare day counts from its start."""
    return datetime.fromisoformat(moment.removesuffix("Z")).replace(tzinfo=timezone.utc).timestamp()


def local_time(moment: str) -> str:
    """Return what the owner's clock showed at a moment. It is for showing and for its day, never for comparing."""
    try:
        return datetime.fromtimestamp(to_epoch(moment)).isoformat() if "T" in moment else moment
    except (ValueError, OverflowError, OSError):  # Windows knows no zone before 1970.
        return moment


def to_the_minute(moment: str) -> str:
    return moment[:16].replace("T", " ")


def weekday(moment: str) -> str:
    return _WEEKDAYS[date.fromisoformat(moment[:10]).weekday()].title() if moment else ""


def make_absolute(text: str, said: str, only_in: str) -> str:
    """Replace words like "yesterday" and "next Monday" by the date that they meant in a quote from `said`."""
    if not said:
        return text
    origin, quote = date.fromisoformat(local_time(said)[:10]), only_in.lower()
    starts = {match.start() for match in _meaning_one_day(_RESOLVABLE, text, only_in)}

    def resolve(match: re.Match[str]) -> str:
        if match.start() not in starts or match[0].lower() not in quote:
            return match[0]
        if match["near"]:
            shift = {"yesterday": -1, "tomorrow": 1}.get(match["near"].lower(), 0)
        elif match["days"]:
            shift = -int(match["days"])
        else:
            ahead = (_WEEKDAYS.index(match["weekday"].lower()) - origin.weekday()) % 7
            shift = {"last": ahead - 7, "next": ahead or 7, "this": ahead}[match["side"].lower()]
        has_preposition = _PREPOSITION.search(text, max(0, match.start() - len("before ")), match.start())
        lead = "" if has_preposition else "On " if match[0][0].isupper() else "on "
        return f"{lead}{origin + timedelta(days=shift)}"

    return _RESOLVABLE.sub(resolve, text)


def relative_date_in(text: str, quotes: str = "") -> str:
    found = (match for pattern in (_VAGUE, _RESOLVABLE) for match in _meaning_one_day(pattern, text, quotes))
    return next((match[0] for match in found), "")


def speaks_of_a_date(text: str) -> bool:
    return bool(DATE.search(text) or _DATE_WORD.search(text))


def _only_a_date(text: str) -> str:
    """Parse the spellings that are safe to take for a date only where nothing else is expected."""
    if match := re.fullmatch(rf"({_YEAR})(\d\d)(\d\d)", text):
        return _day(*map(int, match.groups()))
    if match := re.fullmatch(rf"\w{{3}} (\w{{3}} +\d\d?) [\d:]+ (?:\S+ )?({_YEAR})(?: [+-]\d+)?", text):
        # As `date` and `git log` print it.
        return next((day for day, _ in find_dates(one_line(f"{match[1]} {match[2]}"))), "")
    if re.fullmatch(rf"\d\d?-\d\d?-{_YEAR}", text):
        return next((day for day, _ in _slashed_dates(text.replace("-", "/"))), "")
    if match := re.fullmatch(r"(\d\d?)/(\d\d?)/(\d\d)", text):
        # 25/03/26 could also have its year first, but not 3/25/26.
        return _day(2000 + int(match[3]), int(match[1]), int(match[2])) if int(match[2]) > 12 else ""
    if match := re.fullmatch(rf"(\d\d?)(?:\.|er)? (?:de )?(\w+)\.? (?:de )?({_YEAR})", nfc(text).lower()):
        months = (
            number
            for number, names in enumerate(_FOREIGN_MONTHS, 1)
            if match[2] in (*names.split(), _MONTHS[number - 1])
        )
        return _day(int(match[3]), next(months, 0), int(match[1]))
    return ""


def _slashed_dates(text: str) -> Iterator[tuple[str, int]]:
    """Yield dates such as 25/03/2026 and 3/25/2026, but not 03/05/2026, which can be read both ways."""
    for match in _SLASHED.finditer(text) if "/" in text else ():
        first, second, year = map(int, match.groups())
        if len(days := {_day(year, first, second), _day(year, second, first)} - {""}) == 1:
            yield days.pop(), match.start()


def _day(year: int, month: int, day: int) -> str:
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return ""


def _format(moment: datetime) -> str:
    """Format a moment. A year that only damage or a stand-in gives is unknown, since sums could overflow."""
    moment = moment.astimezone(timezone.utc)
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z") if 1900 <= moment.year < 2100 else ""


def _meaning_one_day(pattern: re.Pattern[str], text: str, quotes: str) -> Iterator[re.Match[str]]:
    """Yield the matches that are neither code nor a name, here or in the quotes, and mean one particular day."""
    prose = _CODE.sub(lambda code: "`" * len(code[0]), text)
    if not (matches := list(pattern.finditer(prose))):
        return
    # "Yesterday tab" opens a sentence as "Yesterday we" does, so only its other uses can tell.
    names = {_with_next_word(use) for use in pattern.finditer(quotes) if _is_a_name(quotes, use.start())} - {""}
    for match in matches:
        if not _is_a_name(text, match.start()) and _with_next_word(match) not in names and _means_one_day(text, match):
            yield match


def _with_next_word(match: re.Match[str]) -> str:
    next_word = re.match(r" \w+", match.string[match.end() : match.end() + _SENTENCE_REACH])
    return f"{match[0]}{next_word[0]}".lower() if next_word else ""


def _is_a_name(text: str, start: int) -> bool:
    """Return whether the word follows an article or a quotation mark, or has a capital in mid-sentence."""
    before = text[max(0, start - _SENTENCE_REACH) : start]
    lead = re.split(r"[.!?:][*_\"”)]*\s|[\n|—]", before)[-1]
    if text[start : start + 2].istitle() and any(map(str.isalpha, lead)) and not text.istitle():
        return True
    return bool(re.search(r"(?i)(?:\b(?:the|an?) |[.\"“'/_=-])$", before[-10:]))


def _means_one_day(text: str, match: re.Match[str]) -> bool:
    """Return whether a match means one day, unlike "today()" or "it always covers yesterday"."""
    start, end = match.span()
    before, after = text[max(0, start - _SENTENCE_REACH) : start], text[end : end + _SENTENCE_REACH]
    if re.match(r"[(_/-]", after):
        return False
    lead = re.split(r"[.!?]\s", before)[-1]
    if match.groupdict().get("weekday") or re.fullmatch(r"(?i)\W*(?:from|since|starting|as of) ", lead):
        return True
    return not _HABITUAL.search(lead + match[0] + re.split(r"[.!?]\s", after)[0])
