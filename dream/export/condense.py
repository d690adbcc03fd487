"""Turns what a source holds into what the corpus may hold: classed by origin, redacted, and only then shortened."""

import fnmatch
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

import msgspec

from dream.export.shorten import WHOLE_BELOW, clip, clip_command, clip_failure, ends_in_failure, without_commit_body
from dream.proof.git.repository import Repository
from dream.redact.redactor import Redactor
from dream.schema.turns import REQUEST_MARK, Call, Speaker, Turn
from dream.sources.provenance import Places, Provenance, files_saved_by, is_a_search
from dream.util.text import printable, utf8_size

LONGEST_COMMAND = 600
_LONGEST_BRIEF = 100
_WORTH_LEAVING_OUT = 200
_MOST_CALLS_REMEMBERED = 20_000
_MAY_HOLD_SECRETS = re.compile(r"env|secret|credential|config|settings|rc$|\.(?:ya?ml|toml|json|ini|cfg|conf|pem|key)$")

_TAKES_A_PATTERN = frozenset("grep egrep fgrep rg ag ack sed awk jq".split())
_READERS = _TAKES_A_PATTERN | frozenset("ls tree find cat bat nl head tail wc sort uniq cut diff".split())
_GIT_READERS = frozenset("diff show log shortlog blame grep ls-files ls-tree cat-file status".split())
_NEUTRAL = frozenset({"cd", "echo", "true"})
_PROGRAMS = frozenset({"git", *_READERS, *_NEUTRAL})
_LOOKS_ELSEWHERE = re.compile(r"\$[({A-Za-z_]|`|\s(?:-exec|-ok|-delete|--no-index|--git-dir)")
_SILENCED_ERRORS = re.compile(r"\s2>(?:&1|\s?/dev/null)")
_TOKEN = re.compile(r"""(?:[^\s;&|<>()'"\\]|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)+|\|\||&&|\S|\n""", re.S)
_SEPARATORS = frozenset({"&&", "||", ";", "|", "\n"})
_LONGEST_PARSED = 2_000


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
    is_named_only: bool = False
    """A read, an edit or a to-do list that went well has no text, so that a run of them can share a line."""


class _CallSummary(NamedTuple):
    """A summary holds what a call alone decides. Agents repeat their calls, so it is worked out once."""

    speaker: Speaker
    command: str
    delivered: int
    clipped: int
    is_named_only: bool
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
        speaker, clipped, is_named_only = shown.speaker, 0, shown.is_named_only and not turn.failed
        # Files are most of all text, so theirs is not encoded to be measured. The difference counts as dropped.
        total = len(text) if is_named_only else utf8_size(text)
        if is_named_only:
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
                has_failed = turn.failed or (call.kind in ("shell", "other") and ends_in_failure(text))
                text, clipped = clip_failure(text) if has_failed else clip(text)
        delivered, clipped = max(0, total - clipped) + shown.delivered, clipped + shown.clipped
        speaker = "outside" if self._is_own_call else speaker
        return CondensedTurn(
            turn.id, speaker, turn.time, text, shown.command, turn.failed, branch, delivered, clipped, is_named_only
        )

    def _left_out(self, text: str, size: int) -> str:
        """Return the line that stands for a text. Its secrets are still learnt, since the agent may repeat one."""
        self.redactor.notice(text)
        return f"[… {size:,} bytes left out]"

    def _redacted(self, text: str) -> str:
        return self.redactor.redact_printable(text).strip("\n")

    def _summarize(self, call: Call) -> _CallSummary:
        speaker = self._provenance.speaker_of(msgspec.structs.replace(call, target=without_commit_body(call.target)))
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
            is_named_only=call.kind in ("edit", "todo") or bool(path and speaker == "output"),
            is_dispensable=speaker == "outside" or call.kind == "delegate" or self._repository_calls.includes(call),
            may_hold_secrets=bool(path and _MAY_HOLD_SECRETS.search(path.lower())),
        )
        if len(self._calls) >= _MOST_CALLS_REMEMBERED:
            self._calls.clear()
        if speaker != "outside" and not cut and "[REDACTED:" not in command:
            self._calls[call.name, call.target, call.folder] = shown
        return shown


class RepositoryCalls:
    """This tells the calls whose output the repository can give again: searches, listings, diffs and reads.

    A call that is not understood in every part counts as something else, and its output is delivered.
    """

    def __init__(self, root: Path, provenance: Provenance) -> None:
        self._repository, self._provenance = Repository(root), provenance
        self._holds = lru_cache(maxsize=4096)(self._look_up)

    def includes(self, call: Call) -> bool:
        if call.kind == "search":
            return self._holds(call.folder, call.place or ".")
        return call.kind == "shell" and len(call.target) <= _LONGEST_PARSED and self._only_reads(call)

    def _only_reads(self, call: Call) -> bool:
        opening = call.target.split(maxsplit=2)
        if "".join(opening[:1]).rstrip(";") not in _PROGRAMS and opening[1:2] != ["git"]:
            return False  # Most commands need no parsing.
        folder, has_read = call.folder, False
        for is_piped, (program, *arguments) in _commands(_SILENCED_ERRORS.sub("", call.target)):
            if program not in _PROGRAMS and arguments[:1] == ["git"]:  # A wrapper runs git, as in `time git log`.
                program, *arguments = arguments
            if program not in _PROGRAMS:
                return False
            operands = [word for word in arguments if not word.startswith("-") and not word.lstrip("+").isdigit()]
            if program == "cd":
                folder = os.path.join(folder, operands[0] if operands else "~")
            elif program not in _NEUTRAL:
                paths = _paths_read(program, arguments, operands, is_piped=is_piped)
                if paths is None or not all(self._holds(folder, path) for path in paths):
                    return False
                has_read = True
        return has_read and not _LOOKS_ELSEWHERE.search(call.target)

    def _look_up(self, folder: str, path: str) -> bool:
        place = self._provenance.project_path(folder, path)
        if place == "." or self._repository.has(place):
            return bool(self._repository.files)
        return "*" in place and any(map(re.compile(fnmatch.translate(place)).match, self._repository.files))


def _paths_read(program: str, arguments: list[str], operands: list[str], *, is_piped: bool) -> list[str] | None:
    """Return the files and folders that a program reads, or None if it may do more than read."""
    if program == "git":
        folder = operands.pop(0) if arguments[:1] == ["-C"] and operands else "."
        return [folder] if operands and operands[0] in _GIT_READERS else None
    if program == "find":
        operands = list(takewhile(lambda word: word[:1] not in "-(!", arguments))
    paths = operands[1:] if program in _TAKES_A_PATTERN else operands
    return paths or ([] if is_piped else ["."])


def _commands(line: str) -> Iterator[tuple[bool, list[str]]]:
    """Yield each simple command's words, and whether a pipe feeds it. Any other syntax comes as a program's name."""
    words: list[str] = []
    is_piped = False
    for token in chain((found[0] for found in _TOKEN.finditer(line)), ";"):
        if token in _SEPARATORS:
            if words:
                yield is_piped, words
            words, is_piped = [], token == "|"
        elif len(token) == 1 and token in "&<>()'\"\\":
            yield False, [token]
        else:
            words.append(token.strip("'\""))


@lru_cache(maxsize=1)
def _shared(
    places: Places, patterns: tuple[str, ...]
) -> tuple[Provenance, RepositoryCalls, dict[tuple[str, str, str], _CallSummary]]:
    """Return what a process's sources share. The last is a cache of calls that tell nothing of their source."""
    provenance = Provenance(places)
    return provenance, RepositoryCalls(places.checkouts[0], provenance), {}
