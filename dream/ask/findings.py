"""A model's answer to a question, and what is left of it once code has checked it."""

from dataclasses import dataclass, field

from dream.base.dates import find_dates
from dream.base.text import one_line
from dream.base.words import missing_specifics
from dream.data.answers import Quote
from dream.data.evidence import Evidence
from dream.proof.quotes import QuoteBook


@dataclass
class Claim:
    text: str
    quotes: list[Quote] = field(default_factory=list)


@dataclass
class Claims:
    claims: list[Claim]


@dataclass(frozen=True)
class Finding:
    text: str
    quotes: list[Evidence]
    only_the_agents_word: bool


def check(claim: Claim, book: QuoteBook) -> Finding | str:
    """The finding, or why the claim is none. The reason repeats nothing that the model made up."""
    found = [book.find(quote) for quote in claim.quotes]
    if not found or not claim.text.strip():
        return "it has no quote" if claim.text.strip() else "it says nothing"
    if None in found:
        return "one of its quotes is not in the passages"
    quotes = sorted(dict.fromkeys(filter(None, found)), key=lambda item: (item.time, item.turn))
    said = "\n\n".join(f"{item.command}\n\n{item.text}" for item in quotes)
    grounds = "\n".join([said, *(f"{item.source} {item.branch}" for item in quotes)])
    if missing_specifics(claim.text, grounds):
        return "it gives a number or a name that its quotes do not"
    if _days_in(claim.text) - _days_in(grounds) - {item.time[:10] for item in quotes}:
        return "it gives a date that its quotes do not"
    return Finding(one_line(claim.text), quotes, all(item.speaker in ("agent", "call") for item in quotes))


def _days_in(text: str) -> set[str]:
    return {day for day, _ in find_dates(text)}
