"""Which rules the owner's own words back. Only dream's log can tell: anyone can write a type into a note."""

from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.changes.change import Logged
from dream.changes.manual import ByKey
from dream.daily.memories import Memory
from dream.journal.ledger import Event
from dream.journal.state import State
from dream.store.note import RULE_TYPES

_MARKS = (b'"speaker": "owner"', b'"owner_wrote": true')


def owners_rules(state: State, memories: list[Memory]) -> set[str]:
    """The keys of the rules whose every sentence, as it stands now, came from the owner."""
    rules = [memory for memory in memories if memory.type in RULE_TYPES]
    said: dict[str, set[str]] = {}
    for change in _backed_changes(state) if rules else ():
        title = change.wording.labels.get("title")
        texts = (change.wording.text, title.new if title else "")
        for name in (change.note, change.key if isinstance(change, ByKey) else ""):
            said.setdefault(name, set()).update(*map(_sentences, texts))
    return {
        rule.key
        for rule in rules
        if (backed := said.get(rule.path) or said.get(rule.key)) and rule.text and _sentences(rule.text) <= backed
    }


def _sentences(text: str) -> set[str]:
    return set(map(one_line, sentences(text)))


def _backed_changes(state: State) -> list[Logged]:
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
        if change.footprint().states_facts
        and (change.owner_wrote or any(item.speaker == "owner" for item in change.evidence))
    ]
