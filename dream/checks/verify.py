"""Checks that every source is in a unit, and that every unit has an answer worth reading."""

from dataclasses import dataclass

import msgspec

from dream.schema.corpus import Omission, SourceAccount, Unit
from dream.util.errors import DreamError
from dream.util.text import count, digest
from dream.workspace.run import Run


@dataclass(frozen=True)
class Gap:
    subject: str
    problem: str
    is_on_record: bool = False
    """A dream goes on without it: the owner chose that, or it is a source that was not understood."""


def verify(run: Run) -> list[Gap]:
    known = {unit.id for unit in run.manifest.units}
    left_out = run.left_out()
    gaps = [
        Gap(unit.id, f"was left out on the record: {left_out[unit.id].why}", is_on_record=True)
        if unit.id in left_out
        else Gap(unit.id, problem)
        for unit in run.manifest.units
        if (problem := unit_problem(run, unit))
    ]
    for source in run.manifest.sources:
        if problem := _source_problem(source, known):
            gaps.append(Gap(source.label, problem))
        elif source.unread:
            gaps.append(Gap(source.path, f"was not read: {'; '.join(source.shortfalls())}", is_on_record=True))
    return gaps


def require_verified(run: Run) -> None:
    if gaps := [gap for gap in verify(run) if not gap.is_on_record]:
        listing = "".join(f"\n  {gap.subject}: {gap.problem}" for gap in gaps[:10])
        raise DreamError(
            f"{run.folder} does not cover its sources ({count(len(gaps), 'gap')}). The store is untouched.{listing}",
            f"`dream run --out {run.argument}` does only what is missing; with --partial it goes on without.",
        )


def go_on_without_missing(run: Run) -> None:
    known, missing = run.omissions().units, {}
    for unit in run.manifest.units:
        if not corpus_problem(run, unit) and unit_problem(run, unit):
            missing[unit.id] = msgspec.structs.replace(
                known.get(unit.id, Omission("it had no answer yet")), is_accepted=True
            )
    run.record_omissions(missing)


def unit_problem(run: Run, unit: Unit) -> str:
    if problem := corpus_problem(run, unit):
        return problem
    path = run.proposal_path(unit)
    if not path.is_file():
        return "has no answer"
    if not path.read_bytes().strip():
        return "its answer is empty"
    try:
        proposal = run.proposal(unit)
    except DreamError as error:
        return f"its answer is not valid: {error}"
    if (proposal.unit, proposal.unit_sha256) != (unit.id, unit.sha256):
        return "its answer is for other text than this unit's"
    return "" if proposal.answer.joined().says_something() else "its answer is empty: not even a summary"


def corpus_problem(run: Run, unit: Unit) -> str:
    path = run.folder / unit.file
    if not path.is_file():
        return f"{unit.file} is missing"
    return "" if digest(path.read_bytes()) == unit.sha256 else f"{unit.file} was changed after the export"


def _source_problem(source: SourceAccount, units: set[str]) -> str:
    if source.delivered + source.clipped + source.dropped != source.bytes:
        return "its bytes do not add up"
    if (source.turns and not source.units) or not units.issuperset(source.units):
        return "its text is in no unit"
    return ""
