"""Finds memories that say nearly what a text says. It only nominates; nothing is merged or refused for it."""

from dream.analyze.alike import notes_like
from dream.base.words import terms
from dream.daily.memories import Memory
from dream.journal.state import State
from dream.store.folder import Store

_LEAST_OVERLAP = 0.6
_MOST = 3


def near_duplicates(text: str, memories: list[Memory]) -> list[Memory]:
    """The closest first."""
    said = terms(text)
    scored = [(_overlap(said, memory), memory) for memory in memories]
    return [memory for score, memory in sorted(scored, key=lambda pair: -pair[0]) if score >= _LEAST_OVERLAP][:_MOST]


def paraphrases(text: str, memories: list[Memory], store: Store, state: State) -> list[Memory]:
    """Empty without the `semantic` extra."""
    by_path = {memory.path: memory for memory in memories}
    return [by_path[path] for path in notes_like(text, store, state) if path in by_path]


def _overlap(said: frozenset[str], memory: Memory) -> float:
    """With the whole note or with one paragraph, since a long note may hold the fact among others."""
    parts = map(terms, {memory.text, *memory.text.replace("\n- ", "\n\n").split("\n\n")})
    return max((2 * len(said & part) / (len(said) + len(part)) for part in parts if part), default=0)
