"""Compares the embedding model with lexical search at nominating notes that say the same thing.

    dream semantic --download && python benchmarks/duplicates.py

Each half of the model-labelled set is a store, and every pair of its notes is judged. A method's threshold is the one
with the best F1 on the first half; the figures are from the second. The interval resamples that half's groups.
"""

import math
import random
import sqlite3
from collections import Counter
from itertools import combinations
from pathlib import Path

from dream.analyze import semantic as embeddings
from dream.util.words import share_in, terms

LINES = (Path(__file__).parent / "data" / "duplicates.txt").read_text("utf-8").splitlines()
GROUPS = [line.split(" | ") for line in LINES if not line.startswith("#")]


def shared_terms(notes):
    return lambda a, b: max(share_in(notes[a], notes[b]), share_in(notes[b], notes[a]))


def tf_idf(notes):
    holders = Counter(term for note in notes for term in terms(note))

    def weight(found):
        return sum(math.log(1 + len(notes) / holders[term]) ** 2 for term in sorted(found))

    return lambda a, b: (
        weight(terms(notes[a]) & terms(notes[b])) / math.sqrt(weight(terms(notes[a])) * weight(terms(notes[b])))
    )


def bm25(notes):
    """As a share of the score that a note gets for itself."""
    database = sqlite3.connect(":memory:")
    database.execute("create virtual table notes using fts5(text)")
    database.executemany("insert into notes(rowid, text) values (?, ?)", enumerate(" ".join(terms(n)) for n in notes))
    queries = (" OR ".join(f'"{term}"' for term in sorted(terms(note))) for note in notes)
    found = [dict(database.execute("select rowid, rank from notes where notes match ?", [query])) for query in queries]
    return lambda a, b: (found[a].get(b, 0) / found[a][a] + found[b].get(a, 0) / found[b][b]) / 2


def embedding(notes):
    vectors = embeddings.embed(notes)
    return lambda a, b: float(vectors[a] @ vectors[b])


def judged(method, groups):
    """Every pair's score, its kind, and the group of its first note."""
    notes = [note for group in groups for note in group]
    score = method(notes)
    return [
        (score(a, b), "unrelated" if a // 3 != b // 3 else "same" if b % 3 == 1 else "hard", a // 3)
        for a, b in combinations(range(len(notes)), 2)
    ]


def nominated(pairs, threshold):
    return [(kind, group) for score, kind, group in pairs if score >= threshold]


def f1(named, sample):
    """`sample` says how often each group counts."""
    right = sum(sample[group] for kind, group in named if kind == "same")
    return 2 * right / (sum(sample[group] for _, group in named) + sample.total())


def main():
    if not embeddings.is_ready():
        raise SystemExit("Install the `semantic` extra and run `dream semantic --download` first.")
    size, results = len(GROUPS) // 2, {}
    whole = Counter(range(size))
    print(f"{'method':<14}threshold  duplicates found  hard negatives  unrelated    F1")
    for method in (shared_terms, tf_idf, bm25, embedding):
        first, second = judged(method, GROUPS[::2]), judged(method, GROUPS[1::2])
        threshold = max((step / 100 for step in range(1, 100)), key=lambda t: f1(nominated(first, t), whole))
        named = results[method] = nominated(second, threshold)
        kinds, totals = Counter(kind for kind, _ in named), Counter(kind for _, kind, _ in second)
        same, hard, unrelated = (f"{kinds[kind]}/{totals[kind]}" for kind in ("same", "hard", "unrelated"))
        print(f"{method.__name__:<14}{threshold:>9.2f}{same:>18}{hard:>16}{unrelated:>11}{f1(named, whole):>6.2f}")
    ours = results.pop(embedding)
    rival, chance = max(results.values(), key=lambda named: f1(named, whole)), random.Random(0)
    samples = (Counter(chance.choices(range(size), k=size)) for _ in range(2000))
    gains = sorted(f1(ours, sample) - f1(rival, sample) for sample in samples)
    gain = f1(ours, whole) - f1(rival, whole)
    print(f"F1 over the best lexical method: {gain:+.2f} (95% interval {gains[50]:+.2f} to {gains[-51]:+.2f})")


if __name__ == "__main__":
    main()
