"""Turns what a source holds into what the corpus may hold: classed by origin, redacted, and only then shortened."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec

from dream.export.repository_calls import RepositoryCalls
from dream.export.shorten import WHOLE_BELOW, clip, clip_command, clip_failure, ends_in_failure
from dream.redact.redactor import Redactor
from dream.schema.turns import REQUEST_MARK, Call, Speaker, Turn
from dream.sources.provenance import Places, Provenance, files_saved_by, is_a_search
from dream.util.text import printable, utf8_size

LONGEST_COMMAND = 600
_LONGEST_BRIEF = 100
_WORTH_LEAVING_OUT = 200
_MOST_CALLS_REMEMBERED = 20_000
_MAY_HOLD_SECRETS = re.compile(r"env|secret|credential|config|settings|rc$|\.(?:ya?ml|toml|json|ini|cfg|conf|pem|key)$")

_PRIORITY = {"owner": 2, "script": 2, "agent": 1}
_MARKER_OVERHEAD = 130
"""A kept turn also costs its own marker, and that of a gap beside it."""


class CondensedTurn(msgspec.Struct, array_like=True, gc=False):
    """A condensed turn is ready for the corpus, and counts its bytes that were delivered or clipped."""

    id: str
    speaker: Speaker
    time: str
    text: str
    command: str
    failed: bool
    branch: str
    delivered: int
    clipped: int
    is_file_call: bool = False
    """A read, an edit or a to-do list that went well has no text, so that a run of them can share a line."""


class _CallSummary(NamedTuple):
    """A summary holds what a call alone decides. Agents repeat their calls, so it is worked out once."""

    speaker: Speaker
    command: str
    delivered: int
    clipped: int
    is_file_call: bool
    is_dispensable: bool
    """The repository can give its output again, or that output can support no change."""
    may_hold_secrets: bool


class Condenser:
    """A condenser takes the turns of one source, in order."""

    def __init__(self, places: Places, patterns: tuple[str, ...], *, is_child: bool) -> None:
        self.redactor = Redactor(patterns)
        self.opened: set[str] = set()
        self._provenance, self._repository_calls, self._calls = _shared(places, patterns)
        self._is_child = is_child
        self._downloads: set[str] = set()
        self._has_spoken = self._is_own_call = False

    def condense(self, turn: Turn) -> CondensedTurn:
        text, call = turn.text, turn.call
        branch = turn.branch if turn.branch.isprintable() else printable(turn.branch)
        if call is None:
            total = utf8_size(text)
            if not self._has_spoken:
                self._has_spoken, self._is_own_call = True, text.startswith(REQUEST_MARK)
            speaker = "outside" if self._is_own_call else turn.speaker
            # A subagent speaks to its parent, and never to the owner.
            is_left_out = self._is_child and turn.speaker == "agent" and total > _WORTH_LEAVING_OUT
            text, clipped = (self._left_out(text, total), total) if is_left_out else (self._redacted(text), 0)
            return CondensedTurn(turn.id, speaker, turn.time, text, "", False, branch, total - clipped, clipped)
        shown = self._calls.get((call.name, call.target, call.folder)) or self._summarize(call)
        speaker, clipped, is_file_call = shown.speaker, 0, shown.is_file_call and not turn.failed
        # Files are most of all text, so theirs is not encoded to be measured. The difference counts as dropped.
        total = len(text) if is_file_call else utf8_size(text)
        if is_file_call:
            if shown.may_hold_secrets:
                self.redactor.notice(text)
            text, clipped = "", total
        elif shown.is_dispensable and total > _WORTH_LEAVING_OUT and not turn.failed:
            text, clipped = self._left_out(text, total), total
        else:
            if REQUEST_MARK in text or (is_a_search(call) and self._provenance.has_hits_outside(text)):
                speaker = "outside"
            text = self._redacted(text)
            if len(text) >= WHOLE_BELOW and speaker != "agent":
                has_failed = turn.failed or (call.kind == "shell" and ends_in_failure(text))
                text, clipped = clip_failure(text) if has_failed else clip(text)
        delivered, clipped = max(0, total - clipped) + shown.delivered, clipped + shown.clipped
        speaker = "outside" if self._is_own_call else speaker
        return CondensedTurn(
            turn.id, speaker, turn.time, text, shown.command, turn.failed, branch, delivered, clipped, is_file_call
        )

    def _left_out(self, text: str, size: int) -> str:
        """Return the line that stands for a text. Its secrets are still learnt, since the agent may repeat one."""
        self.redactor.notice(text)
        return f"[… {size:,} bytes left out]"

    def _redacted(self, text: str) -> str:
        return self.redactor.redact_printable(text).strip("\n")

    def _summarize(self, call: Call) -> _CallSummary:
        speaker = self._provenance.speaker_of(call)
        if self._downloads and speaker == "output" and any(name in call.target for name in self._downloads):
            speaker = "outside"
        if speaker == "outside":
            self.opened.update(self._provenance.notes_opened_by(call))
            if saved := set(files_saved_by(call)) - self._downloads:
                self._downloads |= saved
                self._calls = {}
        # The repository can be probed, so its files are not paid for again.
        path = self._provenance.project_path(call.folder, call.target) if call.kind in ("read", "edit") else ""
        target = "" if call.kind == "todo" else path or call.target
        longest = _LONGEST_BRIEF if call.kind == "delegate" else LONGEST_COMMAND
        command = self._redacted(target if call.kind == "shell" else f"{call.name} {target}")
        command, cut = clip_command(command, longest)
        shown = _CallSummary(
            speaker,
            command,
            delivered=max(0, utf8_size(target) - cut),
            clipped=cut,
            is_file_call=call.kind in ("edit", "todo") or bool(path and speaker == "output"),
            is_dispensable=speaker == "outside" or call.kind == "delegate" or self._repository_calls.includes(call),
            may_hold_secrets=bool(path and _MAY_HOLD_SECRETS.search(path.lower())),
        )
        if len(self._calls) >= _MOST_CALLS_REMEMBERED:
            self._calls.clear()
        if speaker != "outside" and not cut and "[REDACTED:" not in command:
            self._calls[call.name, call.target, call.folder] = shown
        return shown


def turns_over_the_cap(turns: Iterable[CondensedTurn], first: int, cap: int) -> set[int]:
    """Return the positions of the turns that a session loses to --max-chars.

    Output goes first, then the agent's words, and the owner's last. Among equals, the later turn stays.
    """
    sizes = [
        (_PRIORITY.get(turn.speaker, 0), place, len(turn.text) + len(turn.command))
        for place, turn in enumerate(turns)
        if place >= first
    ]
    if sum(length for _, _, length in sizes) <= cap:
        return set()
    left_out, room = set(), cap
    for _, place, length in sorted(sizes, reverse=True):
        if length + _MARKER_OVERHEAD <= room:
            room -= length + _MARKER_OVERHEAD
        else:
            left_out.add(place)
    return left_out


@lru_cache(maxsize=1)
def _shared(
    places: Places, patterns: tuple[str, ...]
) -> tuple[Provenance, RepositoryCalls, dict[tuple[str, str, str], _CallSummary]]:
    """Return what a process's sources share. The last is a cache of calls that tell nothing of their source."""
    provenance = Provenance(places)
    return provenance, RepositoryCalls(places.checkouts[0], provenance.project_path), {}
