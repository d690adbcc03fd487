"""Makes the repairs that need no judgement, for `--fix`. They are logged like a plan, so `why` and `undo` know them."""

import posixpath

from dream.changes.change import Change
from dream.changes.kinds.delisted import never_listed
from dream.changes.kinds.index_repair import ListNote, Relink, Unlist, index_repairs
from dream.changes.kinds.reshelve import Reshelve
from dream.changes.kinds.update import Update
from dream.changes.prove import prove
from dream.changes.replay import replay_within_limits
from dream.checks.findings import Finding
from dream.journal.decisions import Decisions
from dream.journal.ledger import Event, follow_own_edits
from dream.journal.transaction import transaction
from dream.proof.context import Context
from dream.proof.git.checkout import Checkout
from dream.proof.git.repository import Repository, evidence_of
from dream.proof.objection import Objection
from dream.redact.redactor import Redactor
from dream.schema.answers import Edit
from dream.schema.evidence import ProbeResult, after_moves, moves_as_reason
from dream.store.diffs import unified_diff
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.note import note_of
from dream.store.store import Store
from dream.store.writable import edits_of
from dream.util.errors import Console
from dream.util.git import ask_git
from dream.util.markdown import sentence_spans
from dream.util.text import count, digest
from dream.workspace.workspace import Workspace


def fix(workspace: Workspace, store: Store, repairs: list[Change], console: Console) -> list[Change]:
    """Ask, write the repairs, and return those that were made."""
    state = workspace.state
    decisions, wanted = Decisions.of(state), []
    for change in repairs:
        if decisions.rejection_of(change):
            console.say(f"Left alone, since you refused it before: {change.describe()}.")
        else:
            # An id of its own, or a later dream's repair of the same fault would count as decided.
            wanted.append(change.but(id=digest(f"fix {change.id}", 7)))
    result = replay_within_limits(store, wanted, workspace.budget)
    for change, why in result.held:
        console.say(f"Held back ({change.describe()}): {why}.")
    made = [change for change, _ in result.made]
    if not made:
        return []
    console.show_diff(unified_diff(store, result.store, Redactor(workspace.settings.redact)))
    console.require_yes(f"Write {count(len(made), 'repair')} to {store.root}?")
    events = [Event("applied", change, patches) for change, patches in result.made]
    with transaction(state) as write:
        write.settle({change.id for change in made})
        follow_own_edits(write.ledger.read, store, result.store, by_model=False)
        write.commit("fix", events, edits_of(result.store))
    return made


def safe_index_repairs(store: Store, project: Repository) -> list[Change]:
    repairs = index_repairs(store, store, project)
    unlisted = [change.note for change in repairs if isinstance(change, ListNote)]
    dead = [change.note for change in repairs if isinstance(change, Unlist | Relink)]
    has_history = bool(dead or unlisted) and _has_history(store)
    # What git ignores may well exist on its owner's machine.
    ignored = Repository(store.root).ignored_among(dead) if has_history else set()
    new_notes = never_listed(store, unlisted) if unlisted and has_history else set()

    def is_safe(change: Change) -> bool:
        if isinstance(change, ListNote):
            return change.note in new_notes
        if change.note in ignored:
            return False
        if isinstance(change, Relink):
            # A listed note of the same name in another folder may be another note.
            is_neighbour = posixpath.dirname(change.note).casefold() == posixpath.dirname(change.target).casefold()
            return is_neighbour or not index_of(store).entry_of(change.target)
        if isinstance(change, Unlist) and not change.project_file:
            return bool(store.place_on_shelf(change.note)) or (store.root / posixpath.dirname(change.note)).is_dir()
        return not isinstance(change, Reshelve)  # No check finds fault with the old shelf.

    return list(filter(is_safe, repairs))


def safe_fact_repairs(store: Store, checkout: Checkout, findings: list[Finding], redactor: Redactor) -> list[Change]:
    """Return the changes that follow renames. What to say in place of a deleted file is a judgement."""
    owners: dict[tuple[str, int], list[str]] = {}
    for page in index_of(store).pages:
        for entry in index_of(store).entries_in(page):
            for number in range(entry.number, entry.end):
                owners.setdefault((page, number + 1), []).append(entry.link.path)
    moved: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.probe and finding.probe.renamed_to and not finding.is_warning:
            for path in owners.get((finding.file, finding.line), [finding.file]):
                if store.has_note(path) and not store.is_skipped(path):
                    moved.setdefault(path, []).append(finding)
    context, changes = Context(store, checkout, redactor), []
    for path in sorted(moved):
        change = _follow_moves(store, path, moved[path])
        try:
            if change.wording.whole and not (proved := prove(change, context)).hold:
                changes.append(proved)
        except Objection:
            continue  # The finding stays, and is reported.
    return changes


def _follow_moves(store: Store, path: str, findings: list[Finding]) -> Change:
    note = note_of(store, path)
    moves: list[ProbeResult] = list(dict.fromkeys(finding.probe for finding in findings if finding.probe))

    def followed(text: str, places: list[Finding]) -> Edit | None:
        new = after_moves(text, [finding.probe for finding in places if finding.probe])
        return Edit(text, new) if new != text else None

    own, edits = [finding for finding in findings if finding.file == path], []
    for start, end in sentence_spans(note.live):
        first, last = (note.line_at(note.front.end + offset) for offset in (start, end))
        edits.append(followed(note.live[start:end], [finding for finding in own if first <= finding.line <= last]))
    return Update(
        note=path,
        reason=moves_as_reason(moves),
        edits=list(dict.fromkeys(filter(None, edits))),
        blurb=followed(index_of(store).blurb_of(path), findings),
        description=followed(note.description, findings),
        evidence=[evidence_of(move) for move in moves],
    )


def _has_history(store: Store) -> bool:
    is_tracked = bool(ask_git(store.root, "ls-files", "--", INDEX))
    return is_tracked and not Repository(store.root).is_shallow
