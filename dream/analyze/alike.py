"""Nominates notes that may say the same thing in other words. It settles nothing, and needs the `semantic` extra."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dream.analyze import embeddings
from dream.base import records
from dream.base.errors import DreamError
from dream.base.text import digest, one_line
from dream.base.words import is_foreign
from dream.journal.state import State
from dream.store.folder import Store
from dream.store.note import note_of

THRESHOLD = 0.55
"""The least cosine, as benchmarks/duplicates.py chooses it."""
_MOST_A_NOTE = 3


@dataclass
class Vectors:
    VERSION: ClassVar[int] = 1

    model: str = ""
    by_digest: dict[str, bytes] = field(default_factory=dict)
    """Little-endian 16-bit floats, for the store's present notes only."""


def notes_like(text: str, store: Store, state: State) -> list[str]:
    """The closest first. Empty without the extra or its model; raises DreamError if the model is damaged."""
    if not embeddings.is_ready() or not _is_english(text) or not (notes := _texts(store)):
        return []
    scores = _vectors(list(notes.values()), state) @ embeddings.embed([one_line(text)])[0]
    return [list(notes)[at] for at in _closest(scores)[:_MOST_A_NOTE]]


def alike_pairs(store: Store, state: State) -> list[tuple[str, str]]:
    """The closest first."""
    if not embeddings.is_ready() or not (notes := _texts(store)):
        return []
    paths, vectors, pairs = list(notes), _vectors(list(notes.values()), state), {}
    for own, scores in enumerate(vectors @ vectors.T):
        for other in [at for at in _closest(scores) if at != own][:_MOST_A_NOTE]:
            pairs[paths[min(own, other)], paths[max(own, other)]] = float(scores[other])
    return sorted(pairs, key=lambda pair: -pairs[pair])


def pairs_touching(notes: Container[str], pairs: list[tuple[str, str]], most: int = 40) -> list[tuple[str, str]]:
    return [(first, second) for first, second in pairs if first in notes or second in notes][:most]


def _closest(scores: Any) -> list[int]:
    return sorted(map(int, (scores >= THRESHOLD).nonzero()[0]), key=lambda at: -scores[at])


def _texts(store: Store) -> dict[str, str]:
    texts = {path: one_line(note_of(store, path).live, 2_000) for path in store.own_notes()}
    return {path: text for path, text in texts.items() if _is_english(text)}


def _is_english(text: str) -> bool:
    """To this model, any two texts in another language look alike."""
    return bool(text.strip()) and not is_foreign(text)


def _vectors(texts: list[str], state: State) -> Any:
    import numpy

    path, model = state.vectors_path, embeddings.identity()
    try:
        saved = records.load(path, Vectors, "")
    except DreamError:
        saved = Vectors()
    known, keys = saved.by_digest if saved.model == model else {}, [digest(text, 16) for text in texts]
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        made = embeddings.embed(list(new.values())).astype("<f2")
        known = known | {key: vector.tobytes() for key, vector in zip(new, made, strict=True)}
    if (present := Vectors(model, {key: known[key] for key in keys})) != saved:
        records.save(path, present)
    return numpy.array([numpy.frombuffer(known[key], "<f2") for key in keys], dtype=numpy.float32)
