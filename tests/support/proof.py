"""Puts one operation through code's checks, without the rest of a dream."""

from pathlib import Path

from dream.changes.drafting import draft_and_check
from dream.schema.answers import Operation, parse_answer
from dream.workspace.run import Run, context_of
from tests.support.in_process import inside


def outcome(world, operation):
    """Return "ready" if code's checks pass, "ask: CODE" or "wait: CODE" if they hold it, or else the objection's code.

    No second reader is asked.
    """
    run = Run(Path(world.quickly("export").stdout.strip()))
    with inside(world.project, world.env):
        context = context_of(run.workspace(), run)
        unit = max(run.manifest.units, key=lambda unit: unit.kind == "session")
        drafted = draft_and_check(parse_answer(operation, Operation), context.turns.book(unit.id), context)
    if not drafted.change:
        return drafted.objection.code
    return f"{drafted.change.hold}: {drafted.change.hold_codes[0]}" if drafted.change.hold else "ready"
