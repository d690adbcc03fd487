"""Finds the notes that share the most uncommon words with a text, to choose what a model is shown."""

import math

from dream.base.words import terms
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.note import all_said_by, note_of


def closest_notes(store: Store, text: str, limit: int) -> list[str]:
    holders, scores = store.derived(_holders), dict[str, float]()
    notes = len(store.own_notes())
    for term in sorted(terms(text) & holders.keys()):
        rarity = math.log(1 + notes / len(holders[term]))
        for path, weight in holders[term].items():
            scores[path] = scores.get(path, 0.0) + rarity * weight
    return sorted(scores, key=lambda path: (-scores[path], path))[:limit]


def _holders(store: Store) -> dict[str, dict[str, int]]:
    """The notes that hold each term. A term in a note's name counts double, and a small number not at all."""
    holders: dict[str, dict[str, int]] = {}
    for path in store.own_notes():
        entry = index_of(store).entry_of(path)
        title = entry.title if entry and entry.link.raw.form != "bare" else ""
        names = terms(f"{note_of(store, path).stem.replace('_', ' ')} {title}")
        for term in terms(all_said_by(store, path)):
            if not term.isdigit() or len(term) > 2:
                holders.setdefault(term, {})[path] = 2 if term in names else 1
    return holders
