"""Finds the turn behind a piece of evidence in a run's corpus."""

from functools import cached_property, lru_cache

from dream.data.evidence import Evidence
from dream.data.manifest import Unit
from dream.proof.quotes import QuoteBook
from dream.workspace.run import Run

_UNITS_IN_MEMORY = 32


class CitedTurns:
    def __init__(self, run: Run | None) -> None:
        self._run = run
        self.book = lru_cache(_UNITS_IN_MEMORY)(self._read)

    def locate(self, item: Evidence) -> tuple[QuoteBook, int] | None:
        """Its unit and its place there. Evidence from an earlier dream is found if this run read its session again."""
        for name in dict.fromkeys([item.unit, *self._units_of_source.get(item.source, ())]):
            if name in self._units and (place := self.book(name).place_of(item)) is not None:
                return self.book(name), place
        return None

    def _read(self, unit: str) -> QuoteBook:
        return QuoteBook(unit, self._run.passages(self._units[unit]) if self._run else [])

    @cached_property
    def _units(self) -> dict[str, Unit]:
        return {unit.id: unit for unit in self._run.manifest.units} if self._run else {}

    @cached_property
    def _units_of_source(self) -> dict[str, list[str]]:
        return {source.label: source.units for source in self._run.manifest.sources} if self._run else {}
