"""Shortens commands and their output. A line in brackets stands for whatever is left out."""

import re
from itertools import groupby

from dream.redact.redactor import Finder, narrowed
from dream.util.text import count, one_line, utf8_size

WHOLE_BELOW = 2_000
_HEAD, _TAIL, _ERRORS, _LONGEST_ERROR_LINE = 350, 450, 600, 200
_FAILURE_SCALE = 20
"""A failure gets this many times the room of other output."""
_ERROR_WORDS = Finder("error fail fatal panic exception traceback denied refused warning deprecat".split())
_PASSING_TEST = re.compile(
    r"\s*(?:=== (?:RUN|PAUSE|CONT) |--- PASS: |ok\s|PASS |[✓✔√] |\(pass\) |\S+ PASSED(?: +\[ *\d+%\])?$|test .* ok$)"
)
_NUMBERED_CODE = re.compile(r" {0,12}\d+(?: +\d+)? +[│|](?:[^│|]|\|\|)*")
"""A linter or a formatter quotes the project's file like this. A table's row has more bars."""
_LONGEST_LISTING = 12
_VERDICT_OF_FAILURE = re.compile(
    r"(?=[EFPefp])(?:"  # This turns most places away in one step.
    r"(?i:(?<!\b0 )(?<!\bno )(?<![\w/\"-])(?:errors?|fail(?:ed|ures?|ing)?|fatal|panic)(?![\w/-]|\.\w|[:= ]+0\b))"
    r"|\B(?:Error|Exception)\b|\bERR\b|\bexit\D{1,16}[1-9]\d*$)",
    re.M,
)
"""This finds a word of failure that is neither counted as none nor part of a path, a flag or a JSON key."""
_COMMIT_BODY = re.compile(
    r"git commit [^\n&|;]{0,200}<<-? ?['\"]?(\w+)['\"]?\n[^\n]*\n(?P<body>.{0,9000}?)\n\s*\1\b", re.S
)
_SHORTEST_RUN = 80
"""Lines with fewer characters than this between them are not worth a line that stands for them."""
_LAST_LINES = 3


def clip(text: str, scale: int = 1) -> tuple[str, int]:
    """Shorten long output to its start, its error lines and its end. Also return how many bytes that leaves out."""
    if len(text) < WHOLE_BELOW * scale:
        return text, 0
    head, tail = _HEAD * scale, _TAIL * scale
    head_end = text.rfind("\n", head // 2, head) + 1 or head
    tail_start = text.find("\n", len(text) - tail, len(text) - tail // 2) + 1 or len(text) - tail
    middle = text[head_end:tail_start]
    errors = _error_lines(middle, _ERRORS * scale)
    missing = utf8_size(middle) - sum(utf8_size(line) for line in errors)
    marker = f"[… {missing:,} bytes clipped" + ("; the error lines among them:]" if errors else "]")
    kept = [text[:head_end].rstrip("\n"), marker, *errors, *(["[…]"] if errors else []), text[tail_start:]]
    return "\n".join(kept), missing


def ends_in_failure(text: str) -> bool:
    """Return whether an output's last lines report a failure, whose exit status a pipe such as `| tail` can hide."""
    return _VERDICT_OF_FAILURE.search("\n".join(text[-_TAIL:].split("\n")[-_LAST_LINES - 1 :])) is not None


def clip_failure(text: str) -> tuple[str, int]:
    """Shorten a failure by its repeats, passing tests and long listings of code. Only a huge one loses another line."""
    lines, seen, listed = text.split("\n"), set(), 0
    labels: list[str] = []
    for line in lines:
        listed = listed + 1 if _NUMBERED_CODE.fullmatch(line) else 0
        if listed > _LONGEST_LISTING:
            labels.append("of code")
        elif _PASSING_TEST.match(line):
            labels.append("of passing tests")
        else:
            labels.append("repeated" if line in seen else "")
        seen.add(line)
    shorter, missing = _without_runs(lines, labels)
    shorter, clipped = clip(shorter, _FAILURE_SCALE)
    return shorter, missing + clipped


def without_commit_body(command: str) -> str:
    """Leave only the subject of a commit's message. Git has the rest, and no word of it is run."""
    body = _COMMIT_BODY.search(command) if "<<" in command else None
    if not body or len(body["body"]) < _SHORTEST_RUN:
        return command
    return f"{command[: body.start('body')]} […] {command[body.end('body') :]}"


def clip_command(command: str, longest: int) -> tuple[str, int]:
    """Put a command on one line of bounded length. Its end stays, since that often runs what the rest sets up."""
    shorter = without_commit_body(command)
    missing, command = utf8_size(command) - utf8_size(shorter), one_line(shorter)
    if len(command) <= longest:
        return command, missing
    head = command[: longest * 2 // 3]
    head, tail = head.rpartition(" ")[0] or head, command[-longest // 3 :].partition(" ")[2]
    cut = utf8_size(command) - utf8_size(head + tail)
    return f"{head} [… {cut:,} bytes clipped] {tail}".rstrip(), missing + cut


class ShownOutput:
    """This remembers the output in one unit, so that its reader does not pay for the same lines twice."""

    def __init__(self) -> None:
        self._turn_of_text: dict[str, int] = {}
        self._turn_of_line: dict[str, int] = {}

    def without_repeats(self, text: str, number: int) -> str:
        """Return the output of turn `number`, with a reference for what an earlier turn has shown."""
        if len(text) < _SHORTEST_RUN:
            return text
        if (first := self._turn_of_text.setdefault(text, number)) != number:
            return f"[the same output as turn {first}]"
        lines = text.split("\n")
        turns = [self._turn_of_line.setdefault(line, number) for line in lines]
        # The end of an output says how it went, which has to be quotable from this turn.
        labels = ["" if turn == number else f"as in turn {turn}" for turn in turns[:-_LAST_LINES]]
        return _without_runs(lines, labels + [""] * (len(lines) - len(labels)))[0] if any(labels) else text


def _without_runs(lines: list[str], labels: list[str]) -> tuple[str, int]:
    """Give each long run of lines with one label a line that says so. Also return how many bytes that leaves out."""
    for place in range(1, len(lines)):
        if not lines[place].strip():  # A blank line does not end a run.
            labels[place] = labels[place - 1]
    kept, missing = [], 0
    for label, group in groupby(zip(labels, lines, strict=True), key=lambda pair: pair[0]):
        run = "\n".join(line for _, line in group)
        if label and len(run) >= _SHORTEST_RUN:
            missing += utf8_size(run)
            run = f"[… {count(len(run.splitlines()), 'line')} {label}]"
        kept.append(run)
    return "\n".join(kept), missing


def _error_lines(text: str, room: int) -> list[str]:
    lines: dict[str, None] = {}
    line_end = 0
    for _, at, _ in _ERROR_WORDS.find(narrowed(text).lower()):
        if at < line_end:
            continue
        line_start, line_end = text.rfind("\n", 0, at) + 1, text.find("\n", at) % (len(text) + 1)
        start = max(line_start, at - _LONGEST_ERROR_LINE // 2)
        line = text[start : min(line_end, start + _LONGEST_ERROR_LINE)]
        if line not in lines and not line.endswith(("PASSED", " ok")):
            lines[line] = None
            if (room := room - len(line)) <= 0:
                break
    return list(lines)
