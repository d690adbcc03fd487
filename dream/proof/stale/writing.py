"""Tells a line that an ending overtook from one that tells history: by when it was written, or else by its words."""

import re
from dataclasses import dataclass

from dream.proof.git.repository import Repository
from dream.proof.stale.claims import offset_of
from dream.proof.stale.statements import Statement
from dream.schema.evidence import ProbeResult
from dream.store.dating import Addition, Dating, dates_in, written_dates
from dream.store.markdown.note_edits import was_carried_over
from dream.util.dates import is_before, parse_moment
from dream.util.text import line_at, split_lines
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
class Writing:
    """This knows when the lines of some files were written, and sets that against the project's history."""

    dating: Dating
    repository: Repository
    may_be_imported: bool = True
    """A store is often older than its first commit, which then dates nothing."""

    def line_that_relies_on(self, word: str, ending: ProbeResult, statement: Statement) -> int:
        """Return the number of the line on which the statement gives the ended thing as current, or else 0."""
        text, note, at = statement.text, statement.note, offset_of(word, statement.text)
        within = line_at(text, at) - 1
        number = statement.find_line() + within
        line = statement.lines[number - 1]
        if statement.is_in_a_log(number):
            return 0
        added = self.dating.addition_of(statement.file, line, split_lines(text)[within])
        added = None if added and added.is_import and self.may_be_imported else added
        is_carried = note and was_carried_over(word, line, note)
        if not is_carried and (_is_dated_after(ending, statement) or (added and self._follows(added, ending))):
            return 0
        # A line that is older than the ending cannot tell of it, so only words close by count.
        if added:
            return 0 if knows_of(_clause_around(at, text), ending) else number
        is_a_move = re.match(r"[`* ]*(?:→|->)", text[at + len(word) :])
        names_the_commit = ending.commit and note and ending.commit[:7] in note.live
        return (
            0 if is_a_move or names_the_commit or knows_of(text, ending) or _TELLS_OF_REMOVAL.search(line) else number
        )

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
    return text[
        max((end for end in ends if end < at), default=0) : min((end for end in ends if end > at), default=None)
    ]
