"""Finds the turn behind a piece of evidence in a run's corpus."""

from collections.abc import Callable
from functools import lru_cache

from dream.data.evidence import Evidence
from dream.data.manifest import Manifest, Unit
from dream.data.turns import Passage
from dream.proof.quotes import QuoteBook

_UNITS_IN_MEMORY = 32


class CitedTurns:
    def __init__(self, manifest: Manifest | None = None, read: Callable[[Unit], list[Passage]] = lambda _: []) -> None:
        self._units = {unit.id: unit for unit in manifest.units} if manifest else {}
        self._units_of_source = {source.label: source.units for source in manifest.sources} if manifest else {}
        self.book: Callable[[str], QuoteBook] = lru_cache(_UNITS_IN_MEMORY)(
            lambda name: QuoteBook(name, read(self._units[name]))
        )

    def locate(self, item: Evidence) -> tuple[QuoteBook, int] | None:
        """Its unit and its place there. Evidence from an earlier dream is found if this run read its session again."""
        for name in dict.fromkeys([item.unit, *self._units_of_source.get(item.source, ())]):
            if name in self._units and (place := self.book(name).place_of(item)) is not None:
                return self.book(name), place
        return None
