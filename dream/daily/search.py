"""The search ranks memories against a query."""

import re
import unicodedata

from dream.base.fulltext import MOST_QUERY_WORDS, UNSPACED, indexed
from dream.base.text import one_line
from dream.base.words import terms
from dream.daily.memories import Memory

_RANKED = "select rowid from texts where texts match ? order by bm25(texts, 3, 2, 1), rowid"


def search(memories: list[Memory], query: str) -> list[Memory]:
    """Return the memories with every word, then with some, then with the query inside a word, as beads finds them."""
    query = one_line(_folded(query))
    if not query:
        return memories
    rows = [(_folded(memory.key), _folded(memory.description), _folded(memory.text)) for memory in memories]
    exact = [number for number, (key, _, _) in enumerate(rows) if key == query]
    inside = [number for number, (key, _, text) in enumerate(rows) if query in key or query in text]
    return [memories[number] for number in dict.fromkeys([*exact, *_ranked(rows, query), *inside])]


def _ranked(rows: list[tuple[str, str, str]], query: str) -> list[int]:
    words = list(dict.fromkeys(query.split()))[:MOST_QUERY_WORDS]
    words = [word for word in words if terms(word)] or words
    with indexed(([*map(_spaced, row)] for row in rows), ("key", "summary", "text")) as database:

        def having(pieces: list[str], joint: str) -> list[int]:
            return [number for (number,) in database.execute(_RANKED, [joint.join(map(_phrase, pieces))])]

        found = having(words, " AND ") + (having(words, " OR ") if len(words) > 1 else [])
        return found or having([piece for word in words for piece in _pieces(word)], " OR ")


def _pieces(word: str) -> list[str]:
    """Split a word into pairs of characters, since a question without spaces seldom stands whole in a note."""
    if word.isascii():
        return [word]
    runs = re.findall(f"{UNSPACED}+", word)
    pairs = [run[at : at + 2] for run in runs for at in range(len(run) - 1)]
    return [*pairs, *re.sub(UNSPACED, " ", word).split()] or [word]


def _phrase(word: str) -> str:
    """Quote a word, so that nothing in a query is FTS5's syntax. A number or a short word is no prefix."""
    is_prefix = len(word) > 2 and word[-1].isalpha()
    return '"' + _spaced(word).replace('"', '""') + '"' + "*" * is_prefix


def _spaced(text: str) -> str:
    """Put spaces into a script that has none, so that each character is a token and a word is a phrase."""
    return text if text.isascii() else re.sub(f"{UNSPACED}+", lambda run: f" {' '.join(run[0])} ", text)


def _folded(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.encode("utf-8", "replace").decode())
    return text.casefold().replace("\0", " ")
