"""An opinion settles nothing: text leaves a note only when the evidence is about that very text."""

import re

from dream.base.dates import find_dates
from dream.base.relative_dates import speaks_of_a_date
from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.base.words import is_telling, missing_specifics, share_in, stands_in, terms
from dream.data.changes import Edit
from dream.data.evidence import ProbeResult
from dream.proof.backing import Backing
from dream.proof.cues import signals_an_end
from dream.proof.probes import is_about
from dream.proof.refusal import Refusal
from dream.proof.topics import Bearing
from dream.store.note import Note

OTHER_LANGUAGE = "its evidence is in another language, so code cannot compare them"
NO_END_IN_SIGHT = "the evidence is about this, but does not plainly say that it has ended"
_EXPLAINS_THE_ABOVE = re.compile(r"\W*(?:why|how to apply|reason|because)\b", re.I)


def check_replacement(edit: Edit, note: Note, after: Note, backing: Backing, bearing: Bearing) -> str:
    """Refuses an edit that takes out what the evidence does not touch. Returns a doubt, if any."""
    doubt = ""
    for sentence in sentences(edit.old):
        if one_line(sentence) in one_line(edit.new):
            continue
        lost = missing_specifics(sentence, after.live)
        named = [s for s in lost if len(s) > 1 and stands_in(s, f"{backing.subject}\n{backing.nearby}")]
        others = [fact for fact in note.facts if one_line(sentence) not in one_line(fact)]
        shared = terms(sentence) & terms(backing.subject)
        is_singled_out = (
            bool(named) or backing.undoes_day_of(sentence) or bool(bearing and shared - terms("\n\n".join(others)))
        )
        is_reworded = share_in(sentence, edit.new) >= 0.5
        if is_reworded:
            has_rival = any(terms(fact) & terms(backing.subject) > shared for fact in others)
            is_touched = is_singled_out or bool(bearing and not has_rival)
        else:
            is_touched = is_singled_out or bool(
                bearing and (not others or any(map(is_telling, shared & _lowered(lost))))
            )
        if not is_touched and backing.cannot_be_compared_with(note.live):
            return OTHER_LANGUAGE
        if not is_touched and not bearing and is_reworded and _announces_the_new_word(edit, backing):
            return "the owner speaks of a change, but does not name what it replaces"
        if not is_touched:
            raise Refusal(
                f"the evidence does not bear on “{one_line(sentence, 80)}”; leave that sentence as it is, "
                "or also quote the place that shows what the evidence refers to"
            )
        unexplained = [specific for specific in lost if specific not in named]
        gained = missing_specifics(edit.new, edit.old)
        if is_reworded and len(unexplained) > len(gained) and not backing.ends(sentence):
            raise Refusal(f"the edit drops “{unexplained[-1]}”, and the evidence does not say that it is wrong")
        if not is_reworded and not terms(edit.new) - terms(note.live) and not backing.ends(sentence):
            doubt = NO_END_IN_SIGHT
    return doubt or _doubt_about_dates(edit, backing)


def check_retirement(note: Note, labels: str, backing: Backing, bearing: Bearing) -> str:
    """Refuses to retire a note that the evidence does not end as a whole. Returns a doubt, if any."""
    ended = [probe for probe in backing.probes if probe.outcome in ("deleted", "text removed")]
    if any(stands_in(probe.text, labels) if probe.text else is_about(probe, labels) for probe in ended):
        _check_is_about_nothing_else(note, labels, ended)
        return ""
    if not backing.quotes:
        gone = [probe.text or probe.path for probe in ended]
        if gone and all(any(stands_in(name, fact) for name in gone) for fact in note.facts):
            return ""
        raise Refusal("git does not show that the note's subject is gone; update the sentence that names the file")
    if all(map(backing.undoes_day_of, _parts(note) or [""])):
        return ""
    if not bearing and backing.cannot_be_compared_with(note.live):
        return OTHER_LANGUAGE
    if not bearing or (bearing == Bearing.WEAK and not terms(labels) & terms(backing.subject)):
        raise Refusal("the evidence is not about this note; also quote the place that shows what it refers to")
    if not backing.ends(f"{labels}\n{note.live}"):
        if len(terms(f"{labels}\n{note.live}") & terms(backing.subject)) < 2:
            raise Refusal("the evidence does not say that this has ended")
        return NO_END_IN_SIGHT
    names_the_subject = terms("\n".join(labels.split("\n\n")[:2])) & terms(backing.subject)
    untouched = [part for part in _parts(note) if not terms(part) & terms(backing.subject)]
    if untouched and not names_the_subject:
        raise Refusal(f"the evidence does not end “{one_line(untouched[0], 80)}”; update only what is wrong")
    return ""


def _announces_the_new_word(edit: Edit, backing: Backing) -> bool:
    fresh = terms(edit.new) - terms(edit.old)
    changes = (item for item in backing.quotes if item.speaker == "owner" and signals_an_end(item))
    return bool(fresh) and any(fresh <= terms(item.text) for item in changes)


def _doubt_about_dates(edit: Edit, backing: Backing) -> str:
    """A date need not be quoted, since it is worked out. One that replaces another needs a word to work from."""
    old, new = ({day for day, _ in find_dates(text)} for text in (edit.old, edit.new))
    unexplained = new - old - {item.time[:10] for item in backing.witnesses}
    if old - new and unexplained and not speaks_of_a_date(backing.grounds):
        return f"it moves a date to {min(unexplained)}, and the evidence speaks of no date"
    return ""


def _check_is_about_nothing_else(note: Note, labels: str, ended: list[ProbeResult]) -> None:
    """A hook may list a deleted file beside other things that the note holds."""
    gone = terms("\n".join(fact for fact in note.facts if any(is_about(probe, fact) for probe in ended)))
    for label in labels.split("\n\n")[2:]:
        for topic in re.split(r"[,;] | and ", label):
            other = next((fact for fact in note.facts if terms(fact) & terms(topic)), "")
            if other and not terms(topic) & gone and not any(is_about(probe, topic) for probe in ended):
                raise Refusal(f"the note also holds “{one_line(other, 80)}”; update only what names the file")


def _parts(note: Note) -> list[str]:
    """Paragraphs and list items that stand by themselves."""
    parts = re.split(r"\r?\n\s*\r?\n|\r?\n(?=[-*+] )", note.live.strip())
    return [
        part
        for part in parts
        if terms(part) and not part.startswith(("#", "```")) and not _EXPLAINS_THE_ABOVE.match(part)
    ]


def _lowered(items: list[str]) -> set[str]:
    return {item.lower() for item in items}
