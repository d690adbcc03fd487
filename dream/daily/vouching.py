"""Which rules the owner's own words back. Only dream's log can tell: anyone can write a type into a note."""

from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.daily.memories import Memory
from dream.data.changes import RULE_TYPES, Change
from dream.data.ledger import Event
from dream.store.journal.state import State

_MARKS = (b'"speaker": "owner"', b'"owner_wrote": true')


def owners_rules(state: State, memories: list[Memory]) -> set[str]:
    """The keys of the rules whose every sentence, as it stands now, came from the owner."""
    rules = [memory for memory in memories if memory.type in RULE_TYPES]
    said: dict[str, set[str]] = {}
    for change in _backed_changes(state) if rules else ():
        texts = (change.body, *(edit.new for edit in change.edits), change.title.new if change.title else "")
        for name in (change.edited_note, change.key):
            said.setdefault(name, set()).update(*map(_sentences, texts))
    return {
        rule.key
        for rule in rules
        if (backed := said.get(rule.path) or said.get(rule.key)) and rule.text and _sentences(rule.text) <= backed
    }


def _sentences(text: str) -> set[str]:
    return set(map(one_line, sentences(text)))


def _backed_changes(state: State) -> list[Change]:
    latest: dict[str, Event] = {}
    folder = state.write_path(1).parent
    for number in range(1, state.ledger().writes + 1):
        # Parsing a long log takes longer than the rest of a briefing, and few writes name the owner.
        with open(f"{folder}/{number:06}.json", "rb", buffering=0) as file:
            data = file.read()
        if any(mark in data for mark in _MARKS):
            latest |= {event.change.id: event for event in state.load_write(number).events}
    applied = (event.change for event in latest.values() if event.decision == "applied")
    return [
        change
        for change in applied
        if change.kind in ("add", "update", "remember")
        and (change.owner_wrote or any(item.speaker == "owner" for item in change.evidence))
    ]
