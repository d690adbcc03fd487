"""Moves a rule that the owner keeps confirming from the store into the project's instruction file.

Confirmations come from the log of writes and from the owner's own turns. Only words are compared, so a sentence that
sounds like the rule and differs from it counts against the rule.
"""

import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from dream.changes.change import Change
from dream.changes.kinds.manual import Promote
from dream.changes.kinds.split import Split
from dream.changes.labelled import Labelled
from dream.changes.replay import replay
from dream.decide.instruction_file import diff_of, edit_to_add, locate
from dream.decide.why import why
from dream.export import export_past, turns_of
from dream.journal.decisions import Decisions
from dream.journal.ledger import Event
from dream.journal.transaction import transaction
from dream.organize.offers import is_passing, own_sentences, takes_back
from dream.proof.old_text import digest_of_text
from dream.proof.quotes import sentences_as_said
from dream.proof.structure import check_safe, private_detail_in
from dream.redact.redactor import Redactor
from dream.schema.corpus import ExportOptions
from dream.schema.evidence import Evidence
from dream.schema.turns import Passage
from dream.store.diffs import unified_diff
from dream.store.markdown.index import index_of
from dream.store.markdown.note import Note, note_of
from dream.store.store import Store
from dream.store.writable import FileEdit, edits_of
from dream.util.dates import is_before, local_time
from dream.util.errors import Console, DreamError
from dream.util.paths import resolved
from dream.util.text import count, digest, with_newlines
from dream.util.words import is_foreign, missing_specifics, share_in, terms
from dream.workspace.workspace import Workspace

_CODEX_LOADS = 32_768
_LINK_TO_A_NOTE = re.compile(r"\[\[.+?\]\]|\]\([^):]+\.md")
_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
_INSISTS = re.compile(
    r"\b(?:always|never|must|should|only|not|no|every|prefer|we use|again|told you|remember|from now on|"
    r"going forward|rule|stop|avoid|instead|rather)\b|n['’]t\b",
    re.I,
)
_FORBIDS = re.compile(r"(?:\b(?:not|never|no|avoid|stop|instead of|rather than)|n['’]t)\s(.*?)(?=[,;:!—]|\.\s|$)", re.I)
_EXPLANATION = re.compile(r"\W*(?:why|reason|how to apply)\W*:", re.I)
_TIME = attrgetter("time")


@dataclass(frozen=True)
class Candidates:
    offered: list[Promote]
    passed_over: dict[str, str]
    """Each note that was looked at and is not offered has its reason here."""


@dataclass(frozen=True)
class Promotion:
    """A promotion is worked out against the files as they stand, and not yet written."""

    event: Event
    file: FileEdit
    store: Store
    diff: str
    warnings: list[str]

    @property
    def keeps_note(self) -> bool:
        return not self.event.patches


class _Confirmations(NamedTuple):
    quotes: list[Evidence]
    """The quotes since the owner last spoke against the rule are kept, one a session, oldest first."""
    last_against: Evidence | None

    @property
    def days(self) -> int:
        """One long session, or one day's parallel ones, are one occasion."""
        return len({local_time(item.time)[:10] for item in self.quotes})


def find_candidates(workspace: Workspace, names: tuple[str, ...], to: str, times: int, console: Console) -> Candidates:
    """Find the rules to offer among the named notes, or else among the `feedback` ones."""
    store, target = workspace.open_store(), to or _default_file(workspace)
    named = list(dict.fromkeys(why(workspace, name).note for name in names))
    paths = named or [path for path in store.own_notes() if note_of(store, path).type == "feedback"]
    result = Candidates([], {})
    if not paths:
        return result
    run = export_past(workspace, ExportOptions(), None, console)
    try:
        said, redactor = _owner_sentences(turns_of(run)), run.redactor(workspace, store)
    finally:
        shutil.rmtree(run.folder, ignore_errors=True)
    decisions, instructions = Decisions.of(workspace.state), list(workspace.instruction_files().values())
    applied = [
        event
        for event in decisions.latest.values()
        if event.decision == "applied" and isinstance(event.change, Labelled) and not isinstance(event.change, Split)
    ]
    for path in paths:
        if not store.has_note(path) or store.is_skipped(path):
            result.passed_over[path] = "it is not a live note of this store"
            continue
        note = note_of(store, path)
        events = [event for event in applied if path in event.change.footprint().files]
        found = _confirmations(note, index_of(store).blurb_of(path), events, said)
        reason = f"You said so on {count(found.days, 'day')}, in {count(len(found.quotes), 'session')}."
        change = Promote(
            note=path,
            reason=reason,
            file=target,
            body=_as_item(note),
            text_digest=digest_of_text(note),
            evidence=found.quotes,
        )
        problem = _why_unfit(change.body, redactor) or _why_unconfirmed(found, times)
        if _already_say(instructions, note):
            problem = "the project's instruction files already say it"
        elif not problem and not named and decisions.rejection_of(change):
            problem = "you refused it, and have not said it since"
        if problem:
            result.passed_over[path] = problem
        else:
            result.offered.append(change)
    result.offered.sort(key=lambda change: -len(change.evidence))
    return result


def prepare(workspace: Workspace, change: Promote, keep_note: bool) -> Promotion:
    store, root = workspace.open_store(), workspace.project.root
    target = locate(root, change.file)
    file = edit_to_add(target, change.body)
    warnings = [
        f"{change.file} is shared: once it is committed, everyone with the repository and their agents read it."
    ]
    if _is_claude_code_store(workspace) and not keep_note and not _claude_code_loads(workspace, target):
        keep_note = True
        warnings.append("The note stays in the store, since no CLAUDE.md brings in that file with `@AGENTS.md`.")
    if target.name == "AGENTS.md" and len(file.after or b"") > _CODEX_LOADS:
        keep_note = True
        warnings.append(f"The note stays in the store, since Codex loads only {_CODEX_LOADS:,} bytes of AGENTS.md.")
    if _LINK_TO_A_NOTE.search(change.body):
        warnings.append(f"The rule has a link that may lead nowhere from {change.file}; check it afterwards.")
    draft, event = store, Event("applied", change)
    if not keep_note:
        moved = replay(store, [change])
        if not moved.made:
            cause = moved.held[0][1] if moved.held else "it is no longer in the store"
            raise DreamError(f"Cannot move {change.note}: {cause}.", "Try again, or pass --keep-note.")
        draft, event.patches = moved.store, moved.made[0][1]
    diff = diff_of(file, workspace) + unified_diff(store, draft, Redactor(workspace.settings.redact))
    return Promotion(event, file, draft, diff, warnings)


def accept(workspace: Workspace, promotion: Promotion) -> None:
    with transaction(workspace.state) as write:
        write.commit("promote", [promotion.event], [promotion.file, *edits_of(promotion.store)])


def refuse(workspace: Workspace, change: Promote) -> None:
    with transaction(workspace.state) as write:
        write.commit("refuse", [Event("refused", change)])


def _default_file(workspace: Workspace) -> str:
    """Return an instruction file that the agent whose store this is will load."""
    root = workspace.project.root
    has_agents = (root / "AGENTS.md").exists()
    claude = next((name for name in _CLAUDE_FILES if (root / name).exists()), "")
    if has_agents and (not claude or _claude_code_loads(workspace, resolved(root / "AGENTS.md"))):
        return "AGENTS.md"
    if _is_claude_code_store(workspace):
        return claude or "CLAUDE.md"
    return "AGENTS.md" if has_agents else claude or "AGENTS.md"


def _is_claude_code_store(workspace: Workspace) -> bool:
    store = workspace.store_path
    return ".claude" in store.parts or (store.name == "memory" and store.parent.parent.name == "projects")


def _claude_code_loads(workspace: Workspace, path: Path) -> bool:
    root, texts = workspace.project.root, workspace.instruction_files()
    imports = (re.search(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md\b", texts.get(name, "")) for name in _CLAUDE_FILES)
    return any(resolved(root / name) == path for name in _CLAUDE_FILES) or any(imports)


def _as_item(note: Note) -> str:
    """Return all of the note's live text as one list item, less its title."""
    text = re.sub(r"\A\s*# .*\n", "", with_newlines(note.live)).strip()
    lines = [line.rstrip() for line in text.split("\n")]
    if re.match(r"[-*+] |\d+[.)] |#|```|~~~", text):
        lines.insert(0, f"{note.title}:")
    return "\n".join([f"- {lines[0]}", *(line and f"  {line}" for line in lines[1:])]) if text else ""


def _why_unfit(item: str, redactor: Redactor) -> str:
    if not item:
        return "it has no text"
    codes = {objection.code for objection in check_safe(item, redactor)}
    if "secret" in codes:
        return "it holds a secret"
    if private_detail_in(item):
        return "it holds a personal detail"
    return "it holds control characters, a comment or an open code fence" if codes or "<!--" in item else ""


def _why_unconfirmed(found: _Confirmations, times: int) -> str:
    if found.days >= times:
        return ""
    if found.last_against:
        return f"on {found.last_against.time[:10]} you said “{found.last_against.text}”"
    return f"your own words confirm it on {count(found.days, 'day')}, and it takes {times} (--times)"


def _already_say(instructions: list[str], note: Note) -> bool:
    rule = sentences_as_said(note.opening)
    return bool(rule) and any(rule <= sentences_as_said(text) for text in instructions)


def _owner_sentences(turns: Iterable[Passage]) -> list[Evidence]:
    return [
        Evidence("e" + digest(f"{turn.source} {turn.time} owner {text}", 6), "owner", text, turn.time, turn.source)
        for turn in turns
        if turn.speaker == "owner" and turn.time
        for text in own_sentences(turn)
        if not text.endswith(("?", "？")) and not is_passing(text)
    ]


def _confirmations(note: Note, blurb: str, events: list[Event], said: list[Evidence]) -> _Confirmations:
    """Return what confirms the note. `events` are the changes applied to it, oldest first."""
    statements = [text for text in (*note.facts[:3], blurb, note.description) if text and not _EXPLANATION.match(text)]
    whole, subject = f"{blurb}\n\n{note.live}", terms("\n\n".join(statements))
    logged: list[Evidence] = []
    for change in (event.change for event in events):
        if any(edit.old for edit in change.wording.edits) and not (isinstance(change, Change) and change.repeated):
            # What was said for the old wording counts only if it fits the new.
            logged = [item for item in logged if _agreement(item.text, statements, whole) == "for"]
        logged += [item for item in change.evidence if item.speaker == "owner" and item.time]
    proved = {(item.source, item.time) for item in logged}
    fresh = [item for item in said if len(terms(item.text) & subject) > 1 and (item.source, item.time) not in proved]
    agreement = {item: _agreement(item.text, statements, whole) for item in fresh}
    against = max((item for item in fresh if agreement[item] == "against"), key=_TIME, default=None)
    quotes = sorted([*logged, *(item for item in fresh if agreement[item] == "for")], key=_TIME)
    by_session = {item.source: item for item in quotes if not against or is_before(against.time, item.time)}
    return _Confirmations(sorted(by_session.values(), key=_TIME), against)


def _agreement(sentence: str, statements: list[str], whole: str) -> Literal["for", "against", "neither"]:
    """Compare a sentence with the nearest of the note's statements. `whole` is all of the note's text."""
    words = terms(sentence)
    rule = max(statements, key=lambda text: (len(terms(text) & words), share_in(text, sentence)), default="")
    shared = terms(rule) & words
    if len(shared) < 2 or max(share_in(rule, sentence), share_in(sentence, rule)) < 0.5:
        return "neither"
    if takes_back(sentence) and not takes_back(rule):
        return "against"
    if is_foreign(sentence):  # Any word that differs could be a "not".
        return "for" if words == terms(rule) else "against"
    if not _INSISTS.search(sentence):
        return "neither"
    swaps_a_word = terms(rule) - words and terms(_INSISTS.sub(" ", sentence)) - terms(whole)
    if swaps_a_word or _forbidden_by(sentence) & shared != _forbidden_by(rule) & shared:
        return "against"
    return "for" if share_in(rule, sentence) >= 0.6 and not missing_specifics(sentence, whole) else "neither"


def _forbidden_by(text: str) -> frozenset[str]:
    return terms(" ".join(_FORBIDS.findall(text)))
