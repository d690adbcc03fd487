"""The lines that dream writes under a note's History heading, and reads back."""

import posixpath
import re

import orjson

from dream.base.fences import has_open_fence
from dream.base.secrets import redact
from dream.base.text import newline_of, one_line, split_lines, with_newlines
from dream.base.words import specifics, stands_in
from dream.data.answers import Probe
from dream.data.evidence import Evidence, ProbeResult
from dream.store.conflict import Conflict
from dream.store.index_edits import link_target
from dream.store.note import HISTORY, QUOTED, Note, parse_note

_HAS_LAYOUT = re.compile(r"(?m)^(?:[ \t]*(?:```|~~~|\|)|[ \t]+(?:[-*+]|\d+[.)]) |    |\t)")
_CHECK = re.compile(r"<!-- dream check 1: (\{.*\}) -->\s*")


def replaced_line(day: str, old: str, new: str) -> str:
    """Names the first new words too, so that the fact's date can be told without the state directory."""
    before, after = one_line(old).split(), one_line(new).split()
    fresh = next((at for at, word in enumerate(after) if word not in before), None)
    last = max((at for at, word in enumerate(after) if word not in before), default=0)
    now = "" if fresh is None else _words(after, fresh, min(last + 1, fresh + 6))
    if not old:
        return f"- {day}: added “{_inert(_words(after, 0, 6))}”"
    return f"- {day}: was “{_inert(old)}”" + (f" (now “{_inert(now)}”)" if now else "") + _as_laid_out(old)


def _as_laid_out(old: str) -> str:
    """Code, a table or a nested list means little on one line, so it follows as a quotation too."""
    lines = with_newlines(redact(old)).strip("\n").replace("<!--", "<\\!--").split("\n")
    if len(lines) == 1 or not _HAS_LAYOUT.search("\n".join(lines)) or has_open_fence("\n".join(lines)):
        return ""
    return "".join(f"\n{QUOTED} {line}" if line else f"\n{QUOTED}" for line in lines)


def event_line(day: str, text: str) -> str:
    return f"- {day}: {_inert(text)}"


def link_to(path: str, *, on: str) -> str:
    """Return a link for the History of the file `on`."""
    return f"[{posixpath.basename(path)[:-3]}]({link_target(on, path)})"


def check_lines(evidence: list[Evidence], note: Note) -> list[str]:
    """Return a line for each probe that bears out the note's live text, for `check-facts` to ask again."""
    results = (item.probe for item in evidence if item.probe and item.probe.outcome in ("exists", "contains"))
    return [_check_line(result) for result in results if is_named_by(result, note.live)]


def _check_line(result: ProbeResult) -> str:
    probe = {"path": result.path} | ({"text": result.text} if result.text else {})
    return "<!-- dream check 1: " + orjson.dumps(probe).decode().replace(">", "\\u003e") + " -->"


def recorded_checks(note: Note) -> list[tuple[int, Probe]]:
    """The probes that were true of the live text when it was written, with their line numbers."""
    if "dream check" not in note.history:
        return []
    found = ((number, _check_on(line)) for number, line in enumerate(split_lines(note.text), 1))
    return [(number, probe) for number, probe in found if probe]


def is_named_by(probe: Probe | ProbeResult, live: str) -> bool:
    """Whether the live text still says what this probe checks."""
    if not probe.text:
        return stands_in(probe.path, live)
    return all(stands_in(specific, live) for specific in specifics(probe.text) or [probe.text])


def dated_words(note: Note) -> list[tuple[str, str, str]]:
    """For each change that a dream made: its day, the old text, and the first new words."""
    found = []
    for line in split_lines(note.history):
        was, _, now = line.rstrip().removesuffix("”)").partition("” (now “")
        match = re.match(r"- (\d{4}-\d\d-\d\d): (was|added) “(.*?)”?$", was)
        if match:
            found.append((match[1], match[3], now) if match[2] == "was" else (match[1], "", match[3]))
    return found


def was_carried_over(path: str, line: str, note: Note) -> bool:
    """Whether dream reworded this line around the path, so that the line's date is not the path's."""
    replaced = (entry.partition("” (now “")[0] for entry in split_lines(note.history) if " was “" in entry)
    return any(path in text for text in replaced) or any(
        old and new and new in line and path not in new for _, old, new in dated_words(note)
    )


def with_history(note: Note, lines: list[str]) -> str:
    """The note's text with these lines added, and without checks that its live text has outgrown."""
    newline = newline_of(note.text)
    if has_open_fence(note.text[note.front.end :]):
        raise Conflict(f"{note.path} ends inside an open code fence")
    kept = [
        line for line in split_lines(note.history) if not (probe := _check_on(line)) or is_named_by(probe, note.live)
    ]
    lines = [line for line in lines if not (_check_on(line) and line + newline in kept)]
    text = note.text[: note.live_end] + "".join(kept)
    if not lines:
        return text
    if text and not text.endswith(("\n", "\r")):
        text += newline
    if not note.history:
        text += ("" if text.endswith(newline * 2) else newline) + HISTORY + newline * 2
    result = text + with_newlines("".join(line + "\n" for line in lines), newline)
    if not parse_note(note.path, result).history:
        raise Conflict(f"{note.path} has no place for a History section")
    return result


def _words(words: list[str], start: int, end: int) -> str:
    """Widened so that it cuts no code span, which may be a path with a space in it."""
    while start and "".join(words[:start]).count("`") % 2:
        start -= 1
    while end < len(words) and "".join(words[:end]).count("`") % 2:
        end += 1
    return " ".join(words[start:end])


def _check_on(line: str) -> Probe | None:
    match = _CHECK.fullmatch(line)
    try:
        content = orjson.loads(match[1]) if match else {}
    except orjson.JSONDecodeError:
        return None
    path, text = content.get("path"), content.get("text") or ""
    return Probe(path, one_line(text)) if path and isinstance(path, str) and isinstance(text, str) else None


def _inert(text: str) -> str:
    """One line, with no secret and nothing that opens a comment."""
    return one_line(redact(text)).replace("<!--", "<\\!--")
