"""`dream prime` writes the briefing for the start of a session."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dream.journal.state import State
from dream.memories.lookup import around_the_match, select
from dream.memories.memories import Memory, Response
from dream.redact.redactor import Redactor
from dream.store.layout import KEY_TYPES
from dream.store.markdown.note import RULE_TYPES
from dream.util.errors import DreamError
from dream.util.markdown import sentences
from dream.util.text import count, one_line, utf8_size
from dream.util.words import missing_specifics
from dream.workspace.workspace import Workspace

_OWNER_IN_LOG = (b'"speaker": "owner"', b'"owner_wrote": true')
_MOST_BYTES = 10_000
"""Claude Code counts characters and Codex bytes. Bytes are the stricter."""
_FOR_HEADINGS_AND_OMISSIONS = 420
_SUMMARY_LENGTH = 150
_LONGEST_WHOLE_RULE = 1_500
_MOST_OF_THE_INDEX = 2_000
"""The index's text comes whole up to this many bytes, which leaves room to name the notes."""
_GROUPS = (*KEY_TYPES[: len(RULE_TYPES)], "index", *KEY_TYPES[len(RULE_TYPES) :])
_MARK = "Owner's rule"


def prime(workspace: Workspace, query: str = "", *, program: str = "dream", options: str = "") -> Response:
    """Return the briefing. `program` and `options` say how its reader can call dream."""
    memories, notices = select(workspace, query)
    try:
        owners = _owners_rules(workspace.state, memories)
    except (DreamError, OSError) as error:
        owners = set()
        notices.append(f"No rule is marked as the owner's, since dream's log cannot be read: {error}")
    if not query.strip():
        memories.sort(key=lambda memory: (_GROUPS.index(memory.type), memory.key not in owners))
    redactor = Redactor(workspace.settings.redact)
    entries = [_Entry(memory, memory.key in owners, redactor, query) for memory in memories]
    commands = {name: f"`{program} {name}{options}`" for name in ("recall KEY", "memories QUERY", "remember TEXT")}
    head = _head(workspace, query, commands, total=len(memories), has_marks=bool(owners))
    room = _MOST_BYTES - utf8_size(head) - _FOR_HEADINGS_AND_OMISSIONS - utf8_size("".join(commands.values()))
    lines = _fit(entries, room)
    shown = list(zip(entries, lines, strict=False))
    shortened, left_out = [entry.memory for entry, line in shown if line != entry.whole], memories[len(lines) :]
    text = head
    for name in _GROUPS:
        if group := "".join(line for entry, line in shown if entry.memory.type == name):
            text += f"\n## {name.capitalize()}\n{group}"
    text = (text + _omissions(shortened, left_out, commands)).rstrip()
    keys = {"shown": memories[: len(lines)], "shortened": shortened, "left_out": left_out}
    return Response(
        {"text": text} | {name: [memory.key for memory in group] for name, group in keys.items()}, text, notices
    )


@dataclass
class _Entry:
    memory: Memory
    is_owners: bool
    redactor: Redactor
    query: str

    @cached_property
    def text(self) -> str:
        """Return the text as one line, so that no text can pass for a heading or for another entry's mark."""
        memory = self.memory.with_its_entry() if self._entry_says_more else self.memory
        return one_line(self.redactor.clean_printable(memory.text))

    @cached_property
    def whole(self) -> str:
        return self._line(self.text)

    @cached_property
    def short(self) -> str:
        if len(self.text) <= _SUMMARY_LENGTH:
            return self.whole
        return self._line(one_line(self._summary() or self.text, _SUMMARY_LENGTH - 1).removesuffix("…") + "…")

    @cached_property
    def _entry_says_more(self) -> bool:
        memory = self.memory
        return not self.is_owners and bool(missing_specifics(memory.entry, f"{memory.path} {memory.key} {memory.text}"))

    def _summary(self) -> str:
        # A line that redaction changed is not in the text, and may be part of a secret.
        if (match := one_line(self.memory.match)) and match in self.text:
            return around_the_match(match, self.query, _SUMMARY_LENGTH - 1)
        if self.is_owners or self.memory.type == "index":
            return ""  # The owner's words back the text, and not a description that someone gave it.
        return self.redactor.redact_printable(self.memory.description or self.memory.entry)

    def _line(self, text: str) -> str:
        key = one_line(self.redactor.redact_printable(self.memory.key))
        return f"- {f'{_MARK} ' if self.is_owners else ''}`{key}`: {text}\n"


def _head(workspace: Workspace, query: str, commands: dict[str, str], *, total: int, has_marks: bool) -> str:
    matching = f" matching “{one_line(query, 80)}”" if query.strip() else ""
    amount = count(total, "memory", "memories") if total else "No memories"
    text = f"# Project memory, from dream\n\n{amount}{matching} in {workspace.store_path}. "
    if total:
        text += "They were saved earlier and may be out of date. A type is only its writer's label. "
    if has_marks:
        text += f"The owner's own words back an entry only if its line begins “{_MARK}”. "
    return f"{text}Save a lasting fact with {commands['remember TEXT']}.\n"


def _fit(entries: list[_Entry], room: int) -> list[str]:
    """Return the lines that fit: rules and the index whole, then summaries, then whole texts in what is left."""
    lines: list[str] = []
    for_the_index = _MOST_OF_THE_INDEX
    for entry in entries:
        is_kept_whole = entry.memory.type in RULE_TYPES and utf8_size(entry.whole) <= min(room, _LONGEST_WHOLE_RULE)
        if entry.memory.type == "index" and utf8_size(entry.whole) <= min(room, for_the_index):
            is_kept_whole, for_the_index = True, for_the_index - utf8_size(entry.whole)
        line = entry.whole if is_kept_whole else entry.short
        if utf8_size(line) > room:
            break
        lines.append(line)
        room -= utf8_size(line)
    for number, entry in enumerate(entries[: len(lines)]):
        if (more := utf8_size(entry.whole) - utf8_size(lines[number])) <= room:
            lines[number], room = entry.whole, room - more
    return lines


def _omissions(shortened: list[Memory], left_out: list[Memory], commands: dict[str, str]) -> str:
    text = ""
    if left_out:
        by_type = Counter(memory.type for memory in left_out)
        amounts = ", ".join(f"{by_type[name]:,} {name}" for name in _GROUPS if by_type[name])
        text += f"\nLeft out for lack of room: {len(left_out):,} ({amounts}). {commands['memories QUERY']} finds them."
    if shortened or left_out:
        text += f"\nShortened, and ending in “…”: {len(shortened):,}. " if shortened else " "
        text += f"{commands['recall KEY']} prints one whole."
    return text


def _owners_rules(state: State, memories: list[Memory]) -> set[str]:
    """Return the keys of the rules whose every sentence, as it stands now, came from the owner."""
    rules = [memory for memory in memories if memory.type in RULE_TYPES]
    said: dict[str, set[str]] = {}
    for name, text in _owners_texts(state) if rules else ():
        said.setdefault(name, set()).update(_sentences(text))
    return {
        rule.key
        for rule in rules
        if (backed := said.get(rule.path) or said.get(rule.key)) and rule.text and _sentences(rule.text) <= backed
    }


def _sentences(text: str) -> set[str]:
    return set(map(one_line, sentences(text)))


def _owners_texts(state: State) -> Iterator[tuple[str, str]]:
    """Yield each text that an applied change wrote in the owner's words, under its note's path and its key."""
    latest, folder = {}, state.write_path(1).parent
    for number in range(1, state.count_of_writes() + 1):
        # Parsing a long log takes longer than the rest of a briefing, and few writes name the owner.
        with open(f"{folder}/{number:06}.json", "rb", buffering=0) as file:
            data = file.read()
        if any(mark in data for mark in _OWNER_IN_LOG):
            latest.update({event.change.id: event for event in state.load_write(number).events})
    for change in (event.change for event in latest.values() if event.decision == "applied"):
        is_owners = change.owner_wrote or any(item.speaker == "owner" for item in change.evidence)
        if is_owners and change.footprint().states_facts:
            title = change.wording.labels.get("title")
            text = f"{change.wording.text}\n\n{title.new if title else ''}"
            yield from ((name, text) for name in (change.note, getattr(change, "key", "")))
