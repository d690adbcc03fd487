"""Builds an SQLite FTS5 table that lives for one query, and so is never stale."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from dream.util.errors import DreamError

UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f]"
)
"""These scripts are Thai, Lao, Burmese, Khmer, kana, Han, and Hangul, whose particles join the word."""
MOST_QUERY_WORDS = 200
_TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"


@contextmanager
def indexed(rows: Iterable[Sequence[str]], columns: Sequence[str]) -> Iterator[sqlite3.Connection]:
    """Open a database whose table `texts` has the rows, with their positions as row ids."""
    names, marks = ", ".join(columns), ", ?" * len(columns)
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(f"create virtual table texts using fts5({names}, content='', tokenize=\"{_TOKENIZER}\")")
        except sqlite3.OperationalError as error:
            raise DreamError(
                f"This Python's SQLite {sqlite3.sqlite_version} cannot search: {error}.",
                "Use a Python whose SQLite is 3.27 or later and has FTS5.",
            ) from None
        numbered = ((place, *row) for place, row in enumerate(rows))
        database.executemany(f"insert into texts(rowid, {names}) values (?{marks})", numbered)
        yield database
