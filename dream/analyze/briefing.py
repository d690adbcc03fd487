"""Puts together what the calls of a run are told about the store. All of it is redacted first."""

import math
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice

import orjson

from dream.llm.prompts import Prompts
from dream.llm.protocol import ContextLimits
from dream.proof.context import Context
from dream.schema.turns import REQUEST_MARK
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.new_note import known_types
from dream.store.markdown.note import all_said_by, note_of, show_note
from dream.store.store import Store
from dream.util.text import digest, one_line
from dream.util.words import stands_in, terms

LOOK_UP_ROUNDS = 2
_LEAST_RELATED = 4_000
_LONGEST_LINE = 200


class Briefing:
    def __init__(self, context: Context, prompts: Prompts, limits: ContextLimits) -> None:
        self.context, self.prompts, self.limits = context, prompts, limits
        self._ranked: dict[str, list[str]] = {}
        self._systems: dict[tuple[bool, bool, bool], str] = {}

    def system(self, *, whole_store: bool = True, instructions: bool = True, index: bool = True) -> str:
        """Return what many calls share. Each call is told only what it needs, since every one pays for it again."""
        wanted = whole_store, instructions, index
        if wanted not in self._systems:
            store, files = self.context.store, self.context.instructions if instructions else {}
            share = self.limits.files * 2 // 5
            text = self.prompts.render(
                "system",
                shows_store=index,
                index=self._clipped(store.text(INDEX), share) if index else "",
                injects_notes=store.traits.injects_notes,
                notes="\n\n".join(self._views.values()) if whole_store and self._fits_whole else "",
                stale=self._stale_paths if index and len(self._stale_paths) <= self.limits.files // 5 else "",
                branch=self.context.repository.branch,
                instructions={name: self._clipped(text, share // len(files)) for name, text in files.items()},
                types=known_types(store),
            )
            self._systems[wanted] = f"{REQUEST_MARK}\n\n{text}"
        return self._systems[wanted]

    @cached_property
    def second_reader(self) -> str:
        """Return the second reader's instructions. It is told nothing else that the proposers were told."""
        has_own_policy = any(name.endswith("/policy.md.j2") for name in self.prompts.overridden)
        policy = self.prompts.render("policy", types=known_types(self.context.store)) if has_own_policy else ""
        return f"{REQUEST_MARK}\n\n{self.prompts.render('second_reader', own_policy=policy)}"

    def findings_in(self, notes: Container[str]) -> str:
        """Return what git shows stale in these notes, each with its probe and with the code's line as it is now."""
        rows = []
        for claim in (claim for claim in self.context.stale if claim.note in notes):
            result = claim.result
            probe = orjson.dumps({"path": result.path, "text": result.text}).decode()
            rows.append(f"{claim.file}:{claim.line}: {result.describe()}. Probe: {probe}")
            if result.successor and self.context.shows_source:
                home = self.context.repository.probe(result.place).renamed_to or result.place
                name = replace(result, text=result.successor).word
                lines = (line for line in self.context.source_files.lines_of(home) if stands_in(name, line))
                rows += [f"  {home} has: {one_line(line, _LONGEST_LINE)}" for line in islice(lines, 2)]
        return self.clean("\n".join(rows))

    def related(
        self, text: str, named: Iterable[str] = (), leaving_out: Container[str] = (), *, whole_store: bool = True
    ) -> str:
        """Return the named notes and those closest to the text, unless the system prompt shows the whole store.

        These are paid for in full with every call, so the closest get room in proportion to the text.
        """
        if whole_store and self._fits_whole:
            return ""
        views: dict[str, str] = {}
        own_room = min(self.limits.related_notes, max(_LEAST_RELATED, len(text) // 10))
        for paths, room in ((named, self.limits.whole_store), (self._closest(text), own_room)):
            for path in paths:
                view = self._views.get(path, "")
                if view and path not in views and path not in leaving_out and len(view) <= room:
                    views[path], room = view, room - len(view)
        return "\n\n".join(views.values())

    def notes_beside(self, unit: str, notes: Container[str], named: Iterable[str]) -> str:
        """Return the notes to show beside a unit of the store's own notes: all the others, if they fit."""
        return self.related(unit, self._views if self._fits_whole else named, notes, whole_store=False)

    def clean(self, text: str) -> str:
        return self.context.redactor.clean_printable(text)

    def _closest(self, text: str) -> list[str]:
        """Rank the notes only once for a text, since a unit's request is made both to be estimated and to be sent."""
        key = digest(text)
        if key not in self._ranked:
            self._ranked[key] = closest_notes(self.context.store, text, 300)
        return self._ranked[key]

    @cached_property
    def _stale_paths(self) -> str:
        paths = (claim for claim in self.context.stale if claim.kind == "path")
        return self.clean("\n".join(dict.fromkeys(f"{claim.note}: {claim.result.describe()}" for claim in paths)))

    @cached_property
    def _views(self) -> dict[str, str]:
        store = self.context.store
        return {path: self.clean(f"=== {path} ===\n{show_note(store, path)}") for path in store.own_notes()}

    @cached_property
    def _fits_whole(self) -> bool:
        return sum(map(len, self._views.values())) <= self.limits.whole_store

    def _clipped(self, text: str, limit: int) -> str:
        text = self.clean(text)
        cut = len(text) - limit
        return f"{text[:limit]}\n[… {cut:,} more characters]" if cut > 0 else text


def closest_notes(store: Store, text: str, limit: int) -> list[str]:
    """Return the notes that share the most uncommon words with the text, closest first."""
    holders, scores = store.derived(_holders), dict[str, float]()
    notes = len(store.own_notes())
    for term in sorted(terms(text) & holders.keys()):
        rarity = math.log(1 + notes / len(holders[term]))
        for path, weight in holders[term].items():
            scores[path] = scores.get(path, 0.0) + rarity * weight
    return sorted(scores, key=lambda path: (-scores[path], path))[:limit]


def _holders(store: Store) -> dict[str, dict[str, int]]:
    """Map each term to the notes that hold it. A term in a note's name counts double, and a small number not at all."""
    holders: dict[str, dict[str, int]] = {}
    for path in store.own_notes():
        entry = index_of(store).entry_of(path)
        title = entry.title if entry and entry.link.raw.form != "bare" else ""
        names = terms(f"{note_of(store, path).stem.replace('_', ' ')} {title}")
        for term in terms(all_said_by(store, path)):
            if not term.isdigit() or len(term) > 2:
                holders.setdefault(term, {})[path] = 2 if term in names else 1
    return holders
