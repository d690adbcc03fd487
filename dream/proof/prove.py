"""Checks a change against its evidence. No field of an answer turns any of this off."""

from dataclasses import replace

from dream.base.dates import now
from dream.base.secrets import PLACEHOLDER
from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.base.words import missing_specifics, share_in
from dream.data.changes import RULE_TYPES, Change, Edit, Hold
from dream.data.evidence import Evidence, after_moves
from dream.proof.as_read import doubt_about_labels, doubt_about_twins, require_sentences_as_read, require_text_as_read
from dream.proof.backing import Backing, weigh, words_of
from dream.proof.context import Context
from dream.proof.grounding import check_grounded, check_not_a_rule, doubts_about_meaning, unvouched_instructions
from dream.proof.labels import check_labels, check_labels_follow, check_warnings_stay
from dream.proof.probes import check_git_shows, is_about
from dream.proof.refusal import Refusal
from dream.proof.removal import check_replacement, check_retirement
from dream.proof.stance import opposite_in
from dream.proof.structure import check_structure, private_detail_in
from dream.proof.timeline import check_not_overwriting, check_not_reviving, later_reversal
from dream.proof.topics import topics_of
from dream.store.carry import survives
from dream.store.conflict import Conflict
from dream.store.index import index_of
from dream.store.layout import INDEX, is_note, is_sub_index
from dream.store.note import Note, all_said_by, labels_of, note_of
from dream.store.note_edits import apply_edits

_ONLY_THE_OWNER = "only the owner's own words can support a feedback or user note"


def prove(change: Change, context: Context) -> Change:
    """The change, marked if it must wait or needs the owner's own yes. Raises Refusal if it is unproven."""
    change = replace(change, proved_at=change.proved_at or now(), hold="", hold_reason="")
    check_structure(change, context.store, context.redactor)
    try:
        doubts = _BY_KIND.get(change.kind, _prove_index_change)(change, context)
    except Conflict as conflict:
        raise Refusal(str(conflict)) from None
    if change.owner_wrote:
        return change
    if private_detail_in(change.new_text()) and not any(private_detail_in(edit.old) for edit in change.edits):
        doubts.append("it may hold a private detail about a person")
    doubts.append(doubt_about_labels(context.store, change))
    doubts.append(later_reversal(change, context.remembered))
    hold, reason = _hold_for_branch(change, context)
    if not hold and any(doubts):
        hold, reason = "ask", "; ".join(dict.fromkeys(filter(None, doubts)))
    return replace(change, hold=hold, hold_reason=reason)


def _prove_add(change: Change, context: Context) -> list[str]:
    if not is_note(change.note) or not change.body.strip():
        raise Refusal("a new note needs a name of its own and a body")
    if change.owner_wrote:
        return []
    backing = weigh(change.evidence, lambda item: item.probe is not None and not is_about(item.probe, change.body))
    if not backing.quotes:
        raise Refusal("the repository already says this; a new note needs a quote")
    if holder := _already_said(change.body, context):
        raise Refusal(f"{holder} already says this")
    check_labels(change, change.body, backing.grounds)
    return _check_new_text(change, change.body, "", change.type in RULE_TYPES, backing, context)


def _prove_update(change: Change, context: Context) -> list[str]:
    note, store = _note(change.note, context), context.store
    after = _edited(note, change, context)
    if change.owner_wrote:
        return []
    backing = weigh(change.evidence, lambda item: _is_beside_the_point(item, note, context))
    bearing = topics_of(store).bearing(note.path, backing.subject)
    edits = [_in_whole_sentences(edit, note, context) for edit in change.edits]
    edits = edits or [edit for edit in (change.hook, change.description) if edit]
    by_quotes = [edit for edit in edits if not _git_shows(edit, backing)]
    is_only_added = by_quotes and not any(edit.old for edit in by_quotes)
    if is_only_added and not bearing:
        raise Refusal("the evidence is not about this note; add a new note instead")
    doubts = [check_replacement(edit, note, after, backing, bearing) for edit in by_quotes]
    doubts.append(doubt_about_twins(note, by_quotes))
    replaced = [edit.old for edit in by_quotes if edit.old and one_line(edit.old) not in one_line(edit.new)]
    doubts.append(check_not_overwriting(note, replaced, backing.said_at, change.proved_at, context))
    said = all_said_by(store, note.path)
    said += "\n\n" + after_moves(said, backing.probes)
    check_labels(change, after.live, f"{backing.grounds}\n\n{said}")
    check_warnings_stay(change, f"{note.live}\n\n{after.live}\n\n{backing.subject}")
    check_labels_follow(change, _current_labels(note, context), note.live, after.live)
    new = "\n\n".join(edit.new for edit in change.edits)
    only_follows_moves = not by_quotes and any(result.renamed_to for result in backing.probes)
    only_follows_moves &= all(result.outcome in ("renamed", "exists") for result in backing.probes)
    return doubts + _check_new_text(change, new, said, note.is_rule and not only_follows_moves, backing, context)


def _git_shows(edit: Edit, backing: Backing) -> bool:
    """Raises instead of saying no where there is no quote to fall back on."""
    try:
        check_git_shows(edit, backing.probes)
    except Refusal:
        if backing.quotes:
            return False
        raise
    return True


def _in_whole_sentences(edit: Edit, note: Note, context: Context) -> Edit:
    """An edit names only part of a sentence where the rest holds a secret. It is judged as the whole."""
    holders = [fact for fact in note.facts if edit.old and edit.old in fact]
    if len(holders) != 1 or holders[0] == edit.old:
        return edit
    sentence = PLACEHOLDER.sub("…", context.redactor.clean(holders[0]))
    return Edit(sentence, sentence.replace(edit.old, edit.new))


def _prove_retire(change: Change, context: Context) -> list[str]:
    note = _note(change.note, context)
    require_text_as_read(note, change)
    backing = weigh(change.evidence, lambda item: _is_beside_the_point(item, note, context))
    if note.is_rule and not backing.owner_speaks_of(all_said_by(context.store, note.path)):
        raise Refusal("only the owner's own words can retire a feedback or user note")
    bearing = topics_of(context.store).bearing(note.path, backing.subject)
    doubt = check_retirement(note, labels_of(context.store, note.path), backing, bearing)
    if backing.quotes:
        return [doubt, check_not_overwriting(note, note.facts, backing.said_at, change.proved_at, context)]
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
    if lost := next((fact for fact in survivor.facts if not survives(fact, after.live)), None):
        raise Refusal(f"the merge would lose “{one_line(lost, 80)}”; keep every detail of both notes")
    both = "\n\n".join(all_said_by(context.store, note.path) for note in (source, survivor))
    new = "\n\n".join(edit.new for edit in change.edits)
    if missing := missing_specifics(new, both):
        raise Refusal(f"“{missing[0]}” stands in neither note, and a merge brings no new fact")
    if invented := next((s for s in sentences(new) if share_in(s, both) < 0.6), None):
        raise Refusal(f"neither note says “{one_line(invented, 80)}”; keep to their words")
    if clause := opposite_in(new, both):
        raise Refusal(f"the notes say the opposite of “{one_line(clause, 80)}”")
    check_labels(change, f"{after.live}\n\n{source.live}", both)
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
    if context.redactor.clean(moved) != moved or change.type != (note.type or "project"):
        raise Refusal("a split can neither copy a secret nor change a note's type")
    if not change.owner_wrote:
        check_labels(change, moved, all_said_by(context.store, note.path))
    return [doubt_about_twins(note, change.edits)]


def _prove_rehook(change: Change, context: Context) -> list[str]:
    note = _note(change.note, context)
    if not (change.hook or change.description or change.title):
        raise Refusal("it changes nothing")
    if not change.owner_wrote:
        check_labels(change, note.live, labels_of(context.store, note.path))
    return []


def _prove_index_change(change: Change, context: Context) -> list[str]:
    """These only move or repair lines that the index has; replay finds whether they still apply."""
    if change.kind == "spill" and (not is_sub_index(change.other) or "/" in change.other):
        raise Refusal(f"{change.other} is not a name for a sub-index")
    if change.kind == "group":
        said = "\n\n".join(all_said_by(context.store, path) for path in change.entries)
        if missing_specifics(change.heading, said) or len(change.heading) > 60 or len(change.heading.split()) > 8:
            raise Refusal("a heading is a short name for its entries, and states no fact")
    return []


_BY_KIND = {
    "add": _prove_add,
    "update": _prove_update,
    "retire": _prove_retire,
    "merge": _prove_merge,
    "split": _prove_split,
    "rehook": _prove_rehook,
}


def _check_new_text(change: Change, new: str, old: str, is_rule: bool, backing: Backing, context: Context) -> list[str]:
    has_owner = backing.owner_speaks_of(f"{new}\n\n{old}")
    if is_rule and not has_owner:
        raise Refusal(_ONLY_THE_OWNER)
    fresh = "\n\n".join(sentence for sentence in sentences(new) if one_line(sentence) not in one_line(old))
    doubts = [check_grounded(new, old, backing.grounds), *doubts_about_meaning(fresh, backing)]
    if not has_owner:
        check_not_a_rule(change.new_text(), old)
    if unvouched := unvouched_instructions(change.new_text(), old, backing):
        doubts.append(f"it names “{unvouched[0]}”, which only output vouches for and no cited command runs")
    if said := backing.said_at:
        check_not_reviving(fresh, said, context.store)
    return doubts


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


def _is_beside_the_point(item: Evidence, note: Note, context: Context) -> bool:
    if item.probe:
        return not is_about(item.probe, all_said_by(context.store, note.path))
    return topics_of(context.store).is_about_another(note.path, words_of(item))


def _current_labels(note: Note, context: Context) -> dict[str, str]:
    entry = index_of(context.store).entry_of(note.path)
    title = entry.title if entry and entry.link.raw.form == "inline" else ""
    return {"title": title, "hook": entry.hook if entry else "", "description": note.description}


def _already_said(body: str, context: Context) -> str:
    holders = {path: note_of(context.store, path).live for path in topics_of(context.store).closest(body, 5)}
    holders |= {"the index": context.store.text(INDEX), **context.instructions}
    facts = sentences(body)
    for name, text in holders.items():
        if share_in(body, text) < 0.9:
            continue
        paragraphs = text.replace("\r", "").replace("\n- ", "\n\n").split("\n\n")
        if all(any(share_in(fact, part) >= 0.9 and survives(fact, part) for part in paragraphs) for fact in facts):
            return name
    return ""


def _hold_for_branch(change: Change, context: Context) -> tuple[Hold, str]:
    quoted = [item for item in change.evidence if item.speaker in ("owner", "output", "report", "script")]
    if not quoted or change.kind not in ("add", "update", "retire"):
        return "", ""
    note = note_of(context.store, change.note)
    if note.is_rule or change.type in RULE_TYPES:
        return "", ""
    lost = note.live if change.kind == "retire" else "\n\n".join(edit.old for edit in change.edits)
    return context.branches.hold_for(max(quoted, key=lambda item: item.time).branch, change.new_text(), lost)
