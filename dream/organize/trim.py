"""Asks a model to edit an overgrown index down to its budget: to move prose into notes, and to shorten entries."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dream.analyze.briefing import Briefing
from dream.changes.change import Change
from dream.changes.kinds.move import Move
from dream.changes.kinds.regroup import Group
from dream.changes.kinds.relabel import Shorten
from dream.changes.prove import check_change
from dream.changes.replay import replay
from dream.journal.decisions import Decisions
from dream.llm.client import Client
from dream.llm.protocol import Request
from dream.llm.schemas import TRIMMING_SCHEMA
from dream.organize.findings import Findings
from dream.organize.fit import Ages
from dream.organize.second_reading import SecondReader
from dream.proof.objection import Objection
from dream.schema.answers import Operation, Trimming
from dream.schema.turns import REQUEST_MARK
from dream.store.layout import INDEX
from dream.store.markdown.blocks import block_text, notes_listed_in, prose_blocks
from dream.store.markdown.index import index_of
from dream.store.markdown.loaded import LOADED_LINES, Size, measure, measure_text
from dream.store.store import Conflict
from dream.util.records import to_json
from dream.util.text import digest, one_line

_ROUNDS = 3
_LONGEST_PART = 30_000
_REASON = "The index is over its budget."


@dataclass
class _Part:
    """A part is a stretch of the index that one call edits. A later answer replaces an earlier one whole."""

    rows: list[str] = field(default_factory=list)
    passages: dict[int, str] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)
    answer: Trimming | None = None
    changes: list[Change] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)
    saved: Size = field(default_factory=lambda: measure_text(""))


class Trimmer:
    def __init__(self, client: Client, briefing: Briefing, planned: list[Change], ages: Ages) -> None:
        self._client, self._briefing, self._planned, self._ages = client, briefing, planned, ages
        self._context, self._budget = briefing.context, client.workspace.budget
        self._size = measure(ages.store)
        """This is the index's size after the planned changes."""

    def trim(self, findings: Findings) -> list[Change]:
        """Return changes that the second reader has seen. A part that falls short is asked again, and told why."""
        parts, excess = list(self._parts()), self._size.beyond(self._budget.with_room)
        share = 1 / max(1, sum(measure_text("\n".join(part.rows)).characters for part in parts))
        goals = [(part, excess * (share * measure_text("\n".join(part.rows)).characters)) for part in parts]
        for _ in range(_ROUNDS):
            requests = [self._request(part, goal) for part, goal in goals]
            answers, causes = self._client.organizer.ask_each(requests, Trimming)
            findings.notices += [f"The index was not shortened as far as it could be ({cause})." for cause in causes]
            improved = [self._take(part, answers.get(r.id)) for (part, _), r in zip(goals, requests, strict=True)]
            goals = [(p, goal) for (p, goal), is_better in zip(goals, improved, strict=True) if is_better]
            goals = [(part, goal) for part, goal in goals if not (goal - part.saved).is_nothing]
            changes = [change for part in parts for change in part.changes]
            if not goals or measure(replay(self._context.store, self._planned + changes).store).fits(self._budget):
                break
        for part in parts:
            findings.unproven += part.findings.unproven
            findings.notices += part.findings.notices
        return changes

    def _parts(self) -> Iterator[_Part]:
        """Show the index less what is planned for already, and less the entries that its lines cannot hold anyway."""
        lines, projected = index_of(self._context.store).pages[INDEX], index_of(self._ages.store)
        taken = {
            name for change in self._planned for name in change.footprint().index_lines if isinstance(change, Move)
        }
        relabelled = {change.footprint().edits or change.note for change in self._planned if change.wording.labels}
        surplus = self._ages.movable()[LOADED_LINES:]
        leaving = {path for block in surplus for path in notes_listed_in(projected.pages[INDEX], block)}
        prose = {block.start: (names[0], block) for block, names in prose_blocks(lines).items()}
        longest = min(_LONGEST_PART, self._briefing.limits.findings, self._client.organizer.traits.output_tokens * 2)
        part, length, at = _Part(), 0, 0
        while at < len(lines):
            text, block = prose.get(at, ("", range(at, at + 1)))
            paths = set(notes_listed_in(lines, block))
            at = block.stop
            if text in taken or (paths and not paths & projected.targets - leaving):
                continue
            if length > longest and not lines[block.start].indent:
                yield from [part] if part.passages or part.notes else []
                part, length = _Part(), 0
            if text and self._briefing.clean(text) == text:
                part.passages[block.start + 1] = text
                part.rows.append(f"«passage {block.start + 1}, {len(text)} characters» {text}")
            else:
                part.notes |= (paths & projected.targets) - relabelled
                mark = "«fixed» " if paths and paths <= relabelled else ""
                part.rows.append(mark + (block_text(lines, block) if text else lines[block.start].text))
            length += len(part.rows[-1])
        yield from [part] if part.passages or part.notes else []

    def _request(self, part: _Part, goal: Size) -> Request:
        prompt = self._briefing.prompts.render(
            "trim",
            index=self._briefing.clean("\n".join(part.rows)),
            size=self._size,
            budget=self._budget,
            goal=goal,
            saved=part.saved,
            earlier=self._briefing.clean(to_json(part.answer).decode()) if part.answer else "",
            objections="\n".join(f"{item.action} {item.note}: {item.why}" for item in part.findings.unproven),
        )
        return Request(f"trim-{digest(prompt, 8)}", "trim", REQUEST_MARK, prompt, TRIMMING_SCHEMA)

    def _take(self, part: _Part, answer: Trimming | None) -> bool:
        """Keep the answer if it is the first or saves more than the last. Return whether to ask again."""
        if answer is None:
            return False
        findings, store = Findings(), self._context.store
        drafts = list(self._drafts(part, answer, findings))
        changes = SecondReader(self._client, self._briefing, findings).read(drafts)
        saved = measure(store) - measure(replay(store, changes).store)
        if part.answer and saved.characters <= part.saved.characters:
            return False
        part.answer, part.changes, part.findings, part.saved = answer, changes, findings, saved
        return bool(changes or findings.unproven)

    def _drafts(self, part: _Part, answer: Trimming, findings: Findings) -> Iterator[Change]:
        context, decisions = self._context, Decisions.of(self._client.workspace.state)
        passages, notes, names = dict(part.passages), set(part.notes), self._ages.store.fork()
        wanted: list[tuple[Change, Operation]] = []
        for moving in answer.moves:
            own = [passages.pop(number) for number in sorted(set(moving.passages)) if number in passages]
            operation = Operation("move", moving.note, title=moving.title, hook=moving.hook, heading=moving.heading)
            wanted.append((Move(note=moving.note, type="general", passages=own), operation))
        for entry in {entry.note: entry for entry in answer.entries if entry.note in notes}.values():
            wanted.append(
                (Shorten(note=entry.note), Operation("shorten", entry.note, title=entry.title, hook=entry.hook))
            )
        for group in answer.groups:
            entries = [path for path in dict.fromkeys(group.notes) if path in notes]
            notes -= set(entries)
            heading = group.heading.strip("# ")
            wanted += [(Group(note=INDEX, heading=heading, entries=entries), Operation("", ""))] * bool(entries)
        for change, operation in wanted:
            try:
                if isinstance(change, Move):
                    change.note = change.name_and_label(operation.note, "".join(change.passages), operation, names)
                    names.put(change.note, "")
                elif isinstance(change, Shorten):
                    change.take_labels(operation, context.note(change.note), context)
                change = check_change(change.but(reason=_REASON, id=""), context)
                if old := decisions.rejection_of(change):
                    raise Objection("refused", f"the owner turned down {old.id}, which did the same")
                yield change
            except (Objection, Conflict) as objection:
                skipped = change.but(note=one_line(self._briefing.clean(change.note), 100))
                why = Objection(getattr(objection, "code", "note-changed"), self._briefing.clean(str(objection)))
                findings.unproven.append(skipped.skipped(why, "the shortening of the index"))
