"""Holds a dream to the gate's rule: an ending in git corrects only a line that it overtook."""

from collections.abc import Iterator

from dream.proof.backing import Backing
from dream.proof.context import Context
from dream.proof.git.repository import is_about
from dream.proof.objection import Objection, doubt
from dream.proof.stale.history import Timeline
from dream.proof.stale.statements import is_dated_log, statements_of_note
from dream.store.layout import IN_PROJECT
from dream.store.markdown.note import Note
from dream.util.text import one_line


def check_overtaken(note: Note, texts: list[str], backing: Backing, context: Context) -> Iterator[Objection]:
    """Check the texts that a change ends, if endings in git are all that speaks for it."""
    if backing.quotes or any(result.is_a_line for result in backing.probes):
        return
    if is_dated_log(note):
        yield Objection(
            "dated-log", f"{note.path} is a dated log, which stays true of its day; leave it or condense it"
        )
    is_a_note, git = not note.path.startswith(IN_PROJECT), context.repository
    timeline = Timeline(context.dating, git) if is_a_note else Timeline.of_instructions(context.instructions, git)
    statements = list(statements_of_note(note, context.store.text(note.path)))
    for text in map(one_line, texts):
        is_history = [
            timeline.tells_history(ending, statement)
            for statement in statements
            for ending in backing.probes
            if ending.commit and is_about(ending, statement.text) and one_line(statement.text) in text
        ]
        if is_history and all(is_history):
            why = "stands in a dated log, or was written after the commit that is cited"
            yield doubt("tells-history", f"“{one_line(text, 60)}” {why}, so it may well be true")
