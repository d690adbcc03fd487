"""Tells a line that an ending overtook from one that tells history: by when it was written, or else by its words."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from dream.proof.git.repository import Repository
from dream.proof.stale.statements import Statement, offset_of
from dream.schema.evidence import ProbeResult
from dream.store.dating import Addition, Dating, dates_in, written_dates
from dream.store.layout import IN_PROJECT
from dream.store.markdown.note_edits import was_carried_over
from dream.util.dates import is_before, parse_moment
from dream.util.git import literal
from dream.util.text import split_lines
from dream.util.words import stands_in

_TELLS_OF_REMOVAL = re.compile(r"(?<![\w/.-])(?:removed|deleted|renamed|no longer exists?|is gone)(?![\w/-])", re.I)
_TELLS_OF_THE_PAST = re.compile(
    r"\b(?:removed|deleted|renamed|moved|dropped|retired|replaced|superseded|obsolete|deprecated|gone|"
    r"former(?:ly)?|previously|originally|no longer|used to|was|were|old|legacy|instead of|"
    r"(?:do not|don't|never) (?:re-?create|restore|bring))\b|~~|已删除|已移除|삭제",
    re.I,
)
_END_OF_CLAUSE = re.compile(r"`[^`]*`|(?P<end>[;()—；（）]|[,:] (?![`*]))")


@dataclass(frozen=True)
class Timeline:
    """A timeline knows when the lines of some files were written, and sets that against the project's history."""

    dating: Dating
    repository: Repository
    may_be_imported: bool = True
    """A store is often older than its first commit, which then dates nothing."""

    @classmethod
    def of_instructions(cls, names: Iterable[str], repository: Repository) -> "Timeline":
        return cls(Dating(repository.root, [*map(literal, names)]), repository, may_be_imported=False)

    def tells_history(self, ending: ProbeResult, statement: Statement) -> bool:
        """Return whether the statement stands in a dated log, or was written once the thing had ended."""
        number, note = statement.line_of(ending.word), statement.note
        if statement.is_in_a_log(number):
            return True
        if note and was_carried_over(ending.word, statement.lines[number - 1], note):
            return False
        return self.is_later(ending, statement)

    def is_later(self, ending: ProbeResult, statement: Statement) -> bool:
        added = self._addition(statement)
        return _is_dated_after(ending, statement) or bool(added and self._follows(added, ending))

    def is_a_correction(self, ending: ProbeResult, statement: Statement) -> bool:
        """Return whether the line that names the thing was written since it ended, and bears a date that says so."""
        word, note = ending.word, statement.note
        line = statement.lines[statement.line_of(word) - 1]
        day = max(dates_in(line), default="")
        if not (day and ending.commit) or is_before(day, ending.time) or (note and was_carried_over(word, line, note)):
            return False
        added = self.dating.addition_of(statement.file, line)
        if added and not added.is_import:
            return self._follows(added, ending)
        return is_before(ending.time, day)

    def speaks_of(self, ending: ProbeResult, statement: Statement) -> bool:
        """Return whether the statement's words show that it knows of the ending."""
        text, note, word = statement.text, statement.note, ending.word
        at = offset_of(word, text)
        # A line that is older than the ending cannot tell of it, so only words close by count.
        if self._addition(statement):
            return knows_of(_clause_around(at, text), ending)
        is_a_move = re.match(r"[`* ]*(?:→|->)", text[at + len(word) :])
        names_the_commit = ending.commit and note and ending.commit[:7] in note.live
        line = statement.lines[statement.line_of(word) - 1]
        return bool(is_a_move or names_the_commit or knows_of(text, ending) or _TELLS_OF_REMOVAL.search(line))

    def _addition(self, statement: Statement) -> Addition | None:
        """Return the commit that wrote the statement. One that is wrapped is as new as its newest line."""
        file, lines = statement.file.removeprefix(IN_PROJECT), statement.lines[statement.first_line() - 1 :]
        parts = zip(lines, split_lines(statement.text), strict=False)
        added = max(filter(None, (self.dating.addition_of(file, line, part) for line, part in parts)), default=None)
        return None if added and added.is_import and self.may_be_imported else added

    def _follows(self, added: Addition, ending: ProbeResult) -> bool:
        if ending.commit and self.repository.has_commit(added.commit):
            return added.commit == ending.commit or self.repository.is_older(ending.commit, added.commit)
        return bool(ending.commit) and is_before(ending.time, added.time)


def knows_of(text: str, ending: ProbeResult) -> bool:
    """Return whether the text speaks of the past, or names the successor."""
    prose = re.sub(r"`[^`]*`|\S*[/_]\S*|\S+\.\w+", " ", text)
    successor = ending.renamed_to if "/" in ending.renamed_to else ending.successor
    rest = text.replace(ending.path, " ") if successor in ending.path and ending.path else text
    return bool(_TELLS_OF_THE_PAST.search(prose) or (successor and successor in rest and stands_in(successor, rest)))


def _is_dated_after(ending: ProbeResult, statement: Statement) -> bool:
    note, text = statement.note, statement.text
    if note and note.path == statement.file:
        dates = [parse_moment(note.front.get("created"), "UTC"), *(day for day, _ in written_dates(note, text))]
    else:
        dates = dates_in(text)
    return is_before(ending.time, max(dates, default=""))


def _clause_around(at: int, text: str) -> str:
    ends = [match.start() for match in _END_OF_CLAUSE.finditer(text) if match["end"]]
    start = max((end for end in ends if end < at), default=0)
    return text[start : min((end for end in ends if end > at), default=None)]


class Hindsight:
    """A correction is a dated line of a note that names a thing, and was written after that thing ended.

    A blurb or a description is read without its note, and an instruction file is obeyed line by line.
    So no correction excuses those.
    """

    def __init__(self, mentions: Iterable[tuple[Statement, ProbeResult]], timeline: Timeline) -> None:
        self._timeline = timeline
        self._mentions = defaultdict[tuple[str, ProbeResult], list[Statement]](list)
        self._corrections = defaultdict[str, list[tuple[Statement, ProbeResult]]](list)
        for statement, ending in mentions:
            if statement.note and not statement.is_label:
                self._mentions[statement.file, ending].append(statement)
                if timeline.is_a_correction(ending, statement):
                    self._corrections[statement.file].append((statement, ending))

    def excuses(self, ending: ProbeResult, statement: Statement) -> bool:
        """A correction covers its thing, and what went with it on the same line. A banner covers all that had ended."""
        for correction, known in () if statement.is_label else self._corrections[statement.file]:
            if ending.path and not known.path:
                continue  # Paths are also checked by themselves, and must then get the same answer.
            if known.commit == ending.commit:
                lines = (other.line_of(known.word) for other in self._mentions[statement.file, known])
                if statement.line_of(ending.word) in lines:
                    return True
            if correction.is_in_a_banner(known.word) and self._timeline.is_later(ending, correction):
                return True
        return False
