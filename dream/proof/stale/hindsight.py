"""Finds the older lines that a later line of their note shows to be history, in any language."""

from collections import defaultdict
from collections.abc import Iterable

from dream.proof.stale.statements import Statement
from dream.proof.stale.writing import Writing
from dream.schema.evidence import ProbeResult


class Hindsight:
    """A correction is a dated line of a note that names a thing, and was written after that thing ended.

    A blurb or a description is read without its note, and an instruction file is obeyed line by line.
    So no correction excuses those.
    """

    def __init__(self, mentions: Iterable[tuple[Statement, ProbeResult]], writing: Writing) -> None:
        self._writing = writing
        self._mentions = defaultdict[tuple[str, ProbeResult], list[Statement]](list)
        self._corrections = defaultdict[str, list[tuple[Statement, ProbeResult]]](list)
        for statement, ending in mentions:
            if statement.note and not statement.is_label:
                self._mentions[statement.file, ending].append(statement)
                if writing.looks_back_on(ending, statement):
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
            if correction.is_in_a_banner(known.word) and self._writing.is_later(ending, correction):
                return True
        return False
