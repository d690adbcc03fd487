"""Files new facts in notes by topic. Each fact stays a change of its own, with its own evidence and verdict."""

from dream.changes.add import Add
from dream.changes.change import Change
from dream.changes.prove import check_change
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.schema.answers import Topic


def filed_by_topic(changes: list[Change], topics: list[Topic], context: Context) -> list[Change]:
    """Return the changes in their order, each new fact in the note that the organizer chose, or else in its own."""
    chosen = {name.strip(): topic for topic in topics for name in topic.proposals}
    filed, firsts = {}, dict[str, Add]()
    # The organizer's titles come first, and the other facts of those notes take them.
    for change in sorted(changes, key=lambda change: change.id not in chosen):
        if not isinstance(change, Add) or context.store.traits.injects_notes:
            continue
        try:
            topic = chosen.get(change.id)
            fact = change.filed_under(topic.note, topic.title, context.store) if topic else change
            first = firsts.setdefault(fact.note, fact)
            if first.is_rule != fact.is_rule:  # The owner's rules and other facts never share a note.
                fact = fact.filed_under(f"{fact.note[:-3]}-{'rules' if fact.is_rule else 'facts'}", "", context.store)
                first = firsts.setdefault(fact.note, fact)
            fact = fact.but(title=first.title)
            filed[change.id] = change if fact == change else check_change(fact.but(id=""), context)
        except Objection:
            continue  # A fact loses nothing by staying where its proposer put it.
    return [filed.get(change.id, change) for change in changes]
