"""Words what the owner should look at and no change sees to."""

from collections import defaultdict
from collections.abc import Iterator

from dream.analyze.briefing import Briefing
from dream.changes.change import Change
from dream.checks.due import expiring
from dream.organize.report import Overview
from dream.proof.context import Context
from dream.proof.git.repository import UNREADABLE_HINT
from dream.redact.redactor import Redactor
from dream.schema.evidence import ProbeResult, StaleClaim, after_moves
from dream.sources import find_sources
from dream.store.layout import IN_PROJECT, INDEX
from dream.store.markdown.loaded import RAISE_THE_CAPS, describe_caps, measure
from dream.store.markdown.note import all_said_by, note_of
from dream.store.store import Store
from dream.store.writable import encoding_fault
from dream.util.errors import suggestion
from dream.util.text import count, line_at
from dream.util.words import is_telling, missing_specifics, stands_in
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

_MOST_SECRETS_PLACED = 20


def notices(overview: Overview, briefing: Briefing, health: list[str]) -> list[str]:
    workspace, after, changes = overview.workspace, overview.after, overview.plan.changes
    ready = [change for change in changes if not change.hold]
    found = [
        *_unread(overview.run),
        *(() if overview.plan.read_by_model else _about_to_be_lost(workspace)),
        *_secrets(workspace, briefing.context),
        *_still_stale(briefing.context.stale, overview),
        *_left_in_index(after, ready),
        *_limits(workspace, briefing.context, overview.with_every_yes),
    ]
    # One reader's remark on a note is stale once another's change sees to that note.
    changed = {change.note for change in ready if not change.IS_WORKED_OUT} - {INDEX}
    found += [remark for remark in health if not any(stands_in(note, remark) for note in changed)]
    return list(dict.fromkeys(found))


def lapsed_notices(lapsed: list[Change], kept: list[Change]) -> Iterator[str]:
    if kept:
        yield f"Still waiting, though a note is missing or differs here: {'; '.join(c.describe() for c in kept)}."
    if dropped := [change.describe() for change in lapsed if change not in kept]:
        yield f"Dropped from an earlier dream, since the store has moved on: {'; '.join(dropped)}."


def _unread(run: Run) -> Iterator[str]:
    left_out, by_reason = run.left_out(), dict[str, list[str]]()
    for unit in run.manifest.units:
        if omission := left_out.get(unit.id):
            fate = "no later dream asks again without --all" if omission.was_declined else "it stays unread"
            by_reason.setdefault(f"{omission.why}, and {fate}", []).append(unit.label)
    for reason, labels in by_reason.items():
        yield f"Not read, because {reason} ({len(labels)}): {'; '.join(labels)}."


def _about_to_be_lost(workspace: Workspace) -> Iterator[str]:
    if deletion := expiring(workspace, find_sources(workspace.scope())):
        yield f"No model read these sessions, and {deletion}. Dream with a model before then."


def _secrets(workspace: Workspace, context: Context) -> Iterator[str]:
    store, redactor = context.store, Redactor(workspace.settings.redact)
    redactor.learn(context.redactor.known)
    for path in [INDEX, *store.own_notes()]:
        text = store.text(path)
        if found := redactor.notice(text) + redactor.find_known(text):
            kinds = ", ".join(sorted({secret.kind for secret in found}))
            starts = sorted({secret.start for secret in found})
            lines = list(dict.fromkeys(str(line_at(text, start)) for start in starts[:_MOST_SECRETS_PLACED]))
            place = f"line{'s' * (len(lines) > 1)} {', '.join(lines)}{' and on' * (len(starts) > _MOST_SECRETS_PLACED)}"
            yield f"{path} holds a secret ({kinds}) at {place}. It was not sent or copied. Remove it and rotate it."


def _still_stale(stale: list[StaleClaim], overview: Overview) -> Iterator[str]:
    others, moves = set(), defaultdict[str, list[ProbeResult]](list)
    for found in stale:
        moves[found.note].append(found.result)
    for found in stale:
        # What is on hold can move the index's prose, but never corrects it.
        after = overview.after if found.note == INDEX else overview.with_every_yes
        if found.note not in after:
            continue
        text = all_said_by(after, found.note) if after.has_note(found.note) else after.text(found.note)
        result = found.result
        # Following a move rewords a sentence and mends only that path. Other sentences may tell of it as history.
        if found.kind != "path":
            if found.sentence in text or after_moves(found.sentence, moves[found.note]) in text:
                others.add((found.file, found.line, found.subject))
        elif (
            found.sentence in text and result.follow_in(text) != text
            if result.renamed_to
            else stands_in(result.path, text)
        ):
            yield f"{found.note.removeprefix(IN_PROJECT)} names a path that is gone: {result.describe()}."
    if others:
        claims = count(len(others), "stale name, value or command", "stale names, values or commands")
        yield f"The plan leaves {claims} uncorrected. See `dream check-facts`."


def _left_in_index(after: Store, changes: list[Change]) -> Iterator[str]:
    """Name the replaced values that the index still has, since the owner's prose there is never edited."""
    for change in changes:
        replaced = "\n".join(edit.old for edit in change.wording.edits) if change.footprint().states_facts else ""
        for value in filter(is_telling, missing_specifics(replaced, note_of(after, change.note).live)):
            if stands_in(value, after.text(INDEX)):
                yield f"{INDEX} still says {value}, which {change.id} takes out of {change.note}."


def _limits(workspace: Workspace, context: Context, after: Store) -> Iterator[str]:
    size = measure(after)
    if after.not_injected():
        yield f"The agent is not given all that beads holds: {describe_caps(after)}. {RAISE_THE_CAPS}."
    if size.is_injected and size.characters > workspace.budget.characters:
        longest = sorted(after.injected().items(), key=lambda item: -len(item[1]))[:3]
        yield (
            f"`bd prime` injects {size.characters:,} characters of memories, over the budget of "
            f"{workspace.budget.characters:,}. Shorten or forget some, or raise `index_characters` in "
            f"dream.toml. The longest: {', '.join(f'{path} ({len(text):,})' for path, text in longest)}."
        )
    elif not size.is_injected and not size.fits(workspace.budget):
        yield (
            f"The index stays over its budget, at {size.characters:,} characters and {size.lines:,} lines"
            f"{'' if size.is_loaded_whole else ', and the harness will not load its end'}. Short rules, and feedback, "
            "user and pinned entries, stay in it. A dream with a model can shorten it, or raise `index_characters` in "
            "dream.toml."
        )
    if context.repository.is_shallow:
        yield "This is a shallow clone, so git cannot show most deletions. `git fetch --unshallow` mends that."
    elif not context.repository.is_readable:
        yield f"Git cannot read the history of {workspace.project.root}, so stale facts were missed. {UNREADABLE_HINT}"
    store = context.store
    for path in [*store.own_notes(), *([INDEX] if INDEX in store else [])]:
        if fault := encoding_fault(store, path):
            yield f"{path} is {fault}, so its words were misread. Save it as UTF-8."
    for path in workspace.settings.pinned:
        if path not in store:
            hint = suggestion(path, store.notes())
            yield f"The `pinned` setting names {path}, which is not in the store. {hint}".strip()
    yield from store.too_large()
    for path in filter(after.leads_outside, after.notes()):
        yield f"{path} is a symlink out of the store, so it was not read."
