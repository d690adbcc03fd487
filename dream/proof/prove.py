"""Checks a change against its evidence. No field of an answer, and no verdict, turns any of this off."""

from collections.abc import Callable
from dataclasses import replace

from dream.base.dates import now
from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.base.words import invented_in
from dream.data.answers import Probe
from dream.data.changes import FITTINGS, REPAIRS, RULE_TYPES, Change, Hold, Kind
from dream.data.evidence import after_moves
from dream.proof.as_read import doubt_about_labels, doubt_about_twins, require_sentences_as_read, require_text_as_read
from dream.proof.backing import Backing, require_owner, require_witness
from dream.proof.context import Context
from dream.proof.grounding import check_grounded, check_labels, check_labels_follow, doubt_about_instructions
from dream.proof.probes import is_about, run_probe
from dream.proof.quotes import sentences_as_said
from dream.proof.refusal import Refusal
from dream.proof.renames import only_follows_renames
from dream.proof.structure import check_structure, private_detail_in
from dream.proof.timeline import check_not_overwriting, check_not_reviving, doubt_about_dates
from dream.proof.verdicts import under_verdict
from dream.store.conflict import Conflict
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.layout import INDEX, is_note, is_sub_index
from dream.store.note import Note, all_said_by, note_of
from dream.store.note_edits import apply_edits


def prove(change: Change, context: Context) -> Change:
    """The change, on hold unless both code and its verdict let it be written. Raises Refusal if it is unproven."""
    return under_verdict(check_change(change, context), context)


def with_fresh_probes(change: Change, context: Context) -> Change:
    """A stored change, with git's answers as they are now."""
    evidence = [
        run_probe(Probe(item.probe.path, item.probe.text), context.repository) if item.probe else item
        for item in change.evidence
    ]
    return replace(change, evidence=evidence)


def check_change(change: Change, context: Context) -> Change:
    """Code's part of `prove`, for a proposal that the second reader has yet to see."""
    if change.kind not in _BY_KIND:
        raise Refusal(f"a dream cannot {change.kind}; only the command of that name does")
    change = replace(change, proved_at=change.proved_at or now(), hold="", hold_reason="")
    check_structure(change, context.store, context.redactor)
    try:
        doubts = _BY_KIND[change.kind](change, context)
    except Conflict as conflict:
        raise Refusal(str(conflict)) from None
    if change.owner_wrote:
        return change
    if private_detail_in(change.new_text()) and not any(private_detail_in(edit.old) for edit in change.edits):
        doubts.append("it may hold a private detail about a person")
    doubts.append(doubt_about_labels(context.store, change))
    hold, reason = _hold_for_branch(change, context)
    if not hold and any(doubts):
        hold, reason = "ask", "; ".join(dict.fromkeys(filter(None, doubts)))
    return replace(change, hold=hold, hold_reason=reason)


def _prove_add(change: Change, context: Context) -> list[str]:
    if not is_note(change.note) or not change.body.strip():
        raise Refusal("a new note needs a name of its own and a body")
    if change.owner_wrote:
        return []
    backing = _backing(change, change.body)
    if not backing.quotes:
        raise Refusal("the repository already says this; a new note needs a quote")
    if holder := _already_said(change.body, context):
        raise Refusal(f"{holder} already says this")
    borrowed = require_owner(backing, change.body) if change.type in RULE_TYPES else ""
    doubt = _check_new_text(change, change.body, "", backing, context)
    check_labels(change, f"{change.body}\n\n{backing.grounds}")
    return [borrowed, doubt]


def _prove_update(change: Change, context: Context) -> list[str]:
    note = _note(change.note, context)
    after = _edited(note, change, context)
    if change.owner_wrote:
        return []
    said = all_said_by(context.store, note.path)
    backing = _backing(change, said)
    news = [result for result in backing.probes if result.outcome != "exists"]
    if not backing.quotes and not news:
        raise Refusal("git shows no change in what the note names")
    edits, doubts = change.edits or list(change.labels.values()), []
    new = "\n\n".join(edit.new for edit in change.edits)
    replaced = [edit for edit in edits if edit.old and one_line(edit.old) not in one_line(edit.new)]
    if not only_follows_renames(change):
        doubts.append(_check_may_end(note, backing, new) if replaced or note.is_rule else "")
        doubts.append(doubt_about_twins(note, edits))
    doubts += [doubt_about_dates(edit, backing) for edit in replaced]
    # What git shows is true now, whenever the note was written.
    by_quotes = [edit.old for edit in replaced if not any(is_about(result, edit.old) for result in news)]
    if backing.quotes:
        doubts.append(check_not_overwriting(note, by_quotes, backing.said_at, change.proved_at, context))
    said += "\n\n" + after_moves(said, backing.probes)
    doubts.append(_check_new_text(change, new, said, backing, context))
    check_labels(change, f"{after.live}\n\n{backing.grounds}\n\n{said}")
    check_labels_follow(change, _current_labels(note, context), note.live, after.live)
    return doubts


def _prove_retire(change: Change, context: Context) -> list[str]:
    note = _note(change.note, context)
    require_text_as_read(note, change)
    backing = _backing(change, all_said_by(context.store, note.path))
    doubt = _check_may_end(note, backing)
    if backing.quotes:
        return [doubt, check_not_overwriting(note, note.facts, backing.said_at, change.proved_at, context)]
    if not any(result.outcome in ("deleted", "text removed") for result in backing.probes):
        raise Refusal("git does not show that anything in the note is gone")
    return [doubt]


def _prove_merge(change: Change, context: Context) -> list[str]:
    source, survivor = _note(change.note, context), _note(change.other, context)
    if change.edits:
        require_text_as_read(source, change)
    if source.path == survivor.path:
        raise Refusal("a note cannot be merged into itself")
    if source.is_rule and not survivor.is_rule:
        raise Refusal(f"{source.path} is the owner's rule and {survivor.path} is not; merge them the other way")
    if context.redactor.clean(source.live) != source.live:
        raise Refusal(f"{source.path} holds a secret, which a merge would copy")
    after = _edited(survivor, change, context)
    if change.owner_wrote:
        return []
    if lost := invented_in(survivor.live, after.live):
        raise Refusal(f"the merge would lose “{lost[0]}”; keep every detail of both notes")
    both = "\n\n".join(all_said_by(context.store, note.path) for note in (source, survivor))
    if missing := invented_in(change.new_text(), both):
        raise Refusal(f"“{missing[0]}” stands in neither note, and a merge brings no new fact")
    if survivor.may_be_rule and any(edit.old and one_line(edit.old) not in one_line(edit.new) for edit in change.edits):
        return [f"it rewords {survivor.path}, which may be the owner's rule; add to its sentences instead"]
    if change.covered and source.may_be_rule and not survivor.may_be_rule:
        return [f"{source.path} may be the owner's rule, and its words would give way to a {survivor.type} note's"]
    return []


def _prove_split(change: Change, context: Context) -> list[str]:
    note = _note(change.note, context)
    if not change.edits or any(edit.new or not edit.old for edit in change.edits) or not is_note(change.other):
        raise Refusal("a split names the text to move in `old`, and leaves `new` empty")
    moved = "\n\n".join(edit.old for edit in change.edits)
    if not _edited(note, change, context).facts:
        raise Refusal("the split would leave nothing behind")
    if any(one_line(sentence) not in map(one_line, sentences(note.live)) for sentence in sentences(moved)):
        raise Refusal("a split moves whole sentences")
    if context.redactor.clean(moved) != moved or (change.type in RULE_TYPES) != note.is_rule:
        raise Refusal("a split can neither copy a secret nor change a note's type")
    if not change.owner_wrote:
        check_labels(change, all_said_by(context.store, note.path))
    return [doubt_about_twins(note, change.edits)]


def _prove_rehook(change: Change, context: Context) -> list[str]:
    note = _note(change.note, context)
    if not change.labels:
        raise Refusal("it changes nothing")
    if not change.owner_wrote:
        check_labels(change, all_said_by(context.store, note.path))
    return []


def _prove_group(change: Change, context: Context) -> list[str]:
    said = "\n\n".join(all_said_by(context.store, path) for path in change.entries)
    if invented_in(change.heading, said) or len(change.heading) > 60 or len(change.heading.split()) > 8:
        raise Refusal("a heading is a short name for its entries, and states no fact")
    return []


def _prove_index_repair(change: Change, context: Context) -> list[str]:
    """These only move or mend lines that the index has; replay finds whether they still apply."""
    if change.kind == "spill" and (not is_sub_index(change.other) or "/" in change.other):
        raise Refusal(f"{change.other} is not a name for a sub-index")
    return []


# There is no default: a kind that is not here has no proof, and no plan may hold it.
_BY_KIND: dict[Kind, Callable[[Change, Context], list[str]]] = {
    "add": _prove_add,
    "update": _prove_update,
    "retire": _prove_retire,
    "merge": _prove_merge,
    "split": _prove_split,
    "rehook": _prove_rehook,
    "group": _prove_group,
    **dict.fromkeys(REPAIRS | FITTINGS, _prove_index_repair),
}


def _backing(change: Change, text: str) -> Backing:
    """A probe counts only if it is about something that the text names."""
    return require_witness([item for item in change.evidence if not item.probe or is_about(item.probe, text)])


def _check_may_end(note: Note, backing: Backing, new: str = "") -> str:
    """Only the owner ends a rule. Returns a doubt where the note does not say whether it is one."""
    if note.is_rule:
        return require_owner(backing, new)
    if note.may_be_rule and not backing.has_owner:
        return (
            f"{note.path} is not typed as a project or reference note, so it may be a rule that only the owner can end"
        )
    return ""


def _check_new_text(change: Change, new: str, old: str, backing: Backing, context: Context) -> str:
    check_grounded(new, old, backing)
    fresh = "\n\n".join(sentence for sentence in sentences(new) if one_line(sentence) not in one_line(old))
    check_not_reviving(fresh, backing.said_at, context.store)
    return doubt_about_instructions(change.new_text(), [old, *context.instructions.values()], backing)


def _note(path: str, context: Context) -> Note:
    if not context.store.has_note(path) or context.store.leads_outside(path):
        raise Refusal(f"the store has no note {path}")
    return note_of(context.store, path)


def _edited(note: Note, change: Change, context: Context) -> Note:
    require_sentences_as_read(note, change.edits, context.redactor)
    after = apply_edits(note, change.edits)
    if after.history != note.history or after.front.end != note.front.end:
        raise Refusal("the edit would change where the note's front matter or History begins")
    if not after.live.strip() and note.live.strip():
        raise Refusal("the edit would leave the note empty; retire it instead")
    return after


def _current_labels(note: Note, context: Context) -> dict[str, str]:
    entry = index_of(context.store).entry_of(note.path)
    title = entry.title if entry and entry.link.raw.form == "inline" else ""
    return {"title": title, "hook": entry.hook if entry else "", "description": note.description}


def _already_said(body: str, context: Context) -> str:
    """The file that has every sentence of the body word for word."""
    holders = context.store.derived(_sentences_by_file) | {
        name: sentences_as_said(text) for name, text in context.instructions.items()
    }
    facts = sentences_as_said(body)
    return next((name for name, said in holders.items() if facts <= said), "")


def _sentences_by_file(store: Store) -> dict[str, set[str]]:
    texts = {path: note_of(store, path).live for path in store.own_notes()} | {"the index": store.text(INDEX)}
    return {name: sentences_as_said(text) for name, text in texts.items()}


def _hold_for_branch(change: Change, context: Context) -> tuple[Hold, str]:
    quoted = [item for item in change.evidence if item.speaker in ("owner", "output", "report", "script")]
    if not quoted or change.kind not in ("add", "update", "retire"):
        return "", ""
    note = note_of(context.store, change.note)
    if note.is_rule or change.type in RULE_TYPES:
        return "", ""
    lost = note.live if change.kind == "retire" else "\n\n".join(edit.old for edit in change.edits)
    return context.branches.hold_for(max(quoted, key=lambda item: item.time).branch, change.new_text(), lost)
