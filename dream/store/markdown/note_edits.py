"""Edits spans inside one note, and writes and reads the lines under its History heading. Every other byte stays."""

import posixpath
import re

import orjson

from dream.redact.redactor import redact
from dream.schema.answers import Edit, Probe
from dream.schema.evidence import Evidence, ProbeResult
from dream.store.markdown.index_edits import link_target
from dream.store.markdown.note import DREAMS_WORDING, HISTORY, MARK, QUOTED, Note, parse_note
from dream.store.store import Conflict
from dream.util.markdown import Span, has_open_fence, parse_front_matter, sentence_spans, sentences, yaml_scalar
from dream.util.text import newline_of, one_line, split_lines, with_newlines
from dream.util.words import specifics, stands_in

LIST_ITEM = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) ", re.M)
FROM_THE_INDEX = "From the index: "
_EMPTY_ITEM = re.compile(r"[ \t>]*(?:(?:[-*+•]|\d+[.)]|#{1,6})(?:[ \t]+\[[ xX]\])?)?[ \t]*")
_HAS_LAYOUT = re.compile(r"(?m)^(?:[ \t]*(?:```|~~~|\|)|[ \t]+(?:[-*+]|\d+[.)]) |    |\t)")
_ENTRY = re.compile(rf"(?<=[\r\n])- \d{{4}}-\d\d-\d\d: [^\r\n]*(?:(?:\r\n?|\n){QUOTED}[^\r\n]*)*(?:\r\n?|\n)")
_GIVES_A_VALUE = re.compile(r"""\b\d|[:=] *(?:["']|\w+[,;]?$)""")
_CHECK = re.compile(r"<!-- dream check 1: (\{.*\}) -->\s*")


def locate(live: str, old: str) -> list[Span]:
    """Return where `old` stands as whole sentences, or else its one occurrence. Line wrapping is ignored."""
    words = r"\s+".join(map(re.escape, old.split()))
    found = [match.span() for match in re.finditer(rf"(?a:\b|(?=\W)){words}(?a:\b|(?<=\W))", live)]
    spans = sentence_spans(live)
    whole = [place for place in found if not sentences_cut_by(place, spans)]
    return whole or (found if len(found) == 1 else [])


def sentences_cut_by(place: Span, spans: list[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if start < place[0] < end or start < place[1] < end]


def apply_edits(note: Note, edits: list[Edit]) -> Note:
    return parse_note(note.path, note.text[: note.front.end] + live_text_after(note, edits) + note.history)


def live_text_after(note: Note, edits: list[Edit]) -> str:
    live, newline = note.live, newline_of(note.text)
    places: list[tuple[Span, str]] = []
    for edit in edits:
        if edit.old:
            spans = locate(live, edit.old)
            if not spans:
                raise Conflict(f"{note.path} no longer says “{one_line(redact(edit.old), 80)}”")
            places += [(span, with_newlines(edit.new, newline)) for span in spans]
    limit = len(live)
    for (start, end), new in sorted(places, reverse=True):
        if end > limit:
            raise Conflict(f"two edits of {note.path} overlap")
        live, limit = (live[:start] + new + live[end:] if new else _without(live, start, end)), start
    for edit in edits:
        if not edit.old and one_line(edit.new) not in one_line(live):
            live = _appended(live, with_newlines(edit.new, newline), newline)
    return live


def without_added(note: Note, text: str) -> Note:
    """Return the note without the lines of a text that was added, and without the History entry for that."""
    words = r"\s+".join(map(re.escape, text.split()))
    if not (found := re.search(rf"(?<![^\r\n]){words}(?=[ \t]*(?:[\r\n]|\Z))", note.live)):
        raise Conflict(f"{note.path} has been edited since, in the same place")
    entry = replaced_line("", "", text).removeprefix("- ")
    history = [line for line in split_lines(note.history) if not line.rstrip().endswith(entry)]
    head, rest = note.text[: note.front.end] + _without(note.live, *found.span()), "".join(history)
    if rest.strip() == HISTORY:
        return parse_note(note.path, head.rstrip("\r\n") + newline_of(note.text))
    return parse_note(note.path, head + rest)


def set_description(note: Note, edit: Edit) -> Note:
    field = note.front.field("description")
    if not field or field.value == edit.new:
        return note
    if redact(field.value) != edit.old:
        raise Conflict(f"the description of {note.path} has changed")
    return set_field(note, "description", edit.new)


def set_field(note: Note, name: str, value: str) -> Note:
    """Return the note with this value in its front matter: in the field's own place and quotes, or else last."""
    text, newline = note.text, newline_of(note.text)
    if field := note.front.field(name):
        gap = "" if text[field.start - 1] in " \t" else " "
        scalar = yaml_scalar(value, quoted=text[field.start : field.end].startswith(("'", '"')))
        return parse_note(note.path, text[: field.start] + gap + scalar + text[field.end :])
    front, rest = text[: note.front.end] or f"---{newline}---{newline}", text[note.front.end :]
    closing = len(front.rstrip()) - len("---") if front.rstrip().endswith(("\n---", "\n...")) else len(front)
    return parse_note(note.path, f"{front[:closing]}{name}: {yaml_scalar(value)}{newline}{front[closing:]}{rest}")


def replaced_line(day: str, old: str, new: str) -> str:
    """Return the History line for an edit. Its first new sentence dates the fact without the state directory."""
    kept = set(map(one_line, sentences(old)))
    now = _inert(next((sentence for sentence in sentences(new) if one_line(sentence) not in kept), ""))
    if not old:
        return f"- {day}: added “{now or _inert(new)}”"
    return f"- {day}: was “{_inert(old)}”" + (f" (now “{now}”)" if now else "") + _as_laid_out(old)


def event_line(day: str, text: str) -> str:
    return f"- {day}: {_inert(text)}"


def link_to(path: str, *, on: str) -> str:
    """Return a link for the History of the file `on`."""
    return f"[{posixpath.basename(path)[:-3]}]({link_target(on, path)})"


def marked(text: str, remark: str) -> str:
    """Return a note's text for the shelf, with a line under its front matter that says that it is not current."""
    end, newline = parse_front_matter(text).end, newline_of(text)
    front = text[:end].rstrip("\r\n") + newline * 2 if end else ""
    return f"{front}{MARK} {remark}{newline * 2}" + text[end:].lstrip("\r\n")


def check_lines(evidence: list[Evidence], note: Note) -> list[str]:
    """Return a line for each probe that shows a value in the note's live text, for `check-facts` to ask again.

    It finds paths and names by itself, and the agent pays for each of these lines whenever it opens the note.
    """
    results = (item.probe for item in evidence if item.probe and item.probe.is_a_line)
    valued = (result for result in results if _GIVES_A_VALUE.search(result.text) and is_named_by(result, note.live))
    return list(map(_check_line, valued))


def recorded_checks(note: Note) -> list[tuple[int, Probe]]:
    """Return the probes that were true of the live text when it was written, with their line numbers."""
    if "dream check" not in note.history:
        return []
    found = ((number, _check_on(line)) for number, line in enumerate(split_lines(note.text), 1))
    return [(number, probe) for number, probe in found if probe]


def is_named_by(probe: Probe | ProbeResult, live: str) -> bool:
    """Return whether the live text still says what this probe checks."""
    if not probe.text:
        return stands_in(probe.path, live)
    return all(stands_in(specific, live) for specific in specifics(probe.text) or [probe.text])


def dated_words(note: Note) -> list[tuple[str, str, str]]:
    """Return the day, the old text and the first new sentence of each change that a dream made."""
    found = []
    for line in split_lines(note.whole_history):
        was, _, now = line.rstrip().removesuffix("”)").partition("” (now “")
        match = re.match(r"- (\d{4}-\d\d-\d\d): (was|added) “(.*?)”?$", was)
        if match:
            found.append((match[1], match[3], now) if match[2] == "was" else (match[1], "", match[3]))
    return found


def was_carried_over(path: str, line: str, note: Note) -> bool:
    """Return whether dream moved this line or reworded it around the path, so that its date is not the path's."""
    if line.startswith(FROM_THE_INDEX):
        return True
    replaced = (entry.partition("” (now “")[0] for entry in split_lines(note.whole_history) if " was “" in entry)
    return any(path in text for text in replaced) or any(
        old and new and new in line and path not in new for _, old, new in dated_words(note)
    )


def with_history(note: Note, lines: list[str]) -> str:
    """Return the note's text with these lines added, and without checks that its live text has outgrown."""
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


def dreams_entries(note: Note) -> list[str]:
    """Return each dated entry that dream wrote in the note's History, with its quotation and its line ends."""
    return [entry for entry in _ENTRY.findall(note.history) if DREAMS_WORDING.search(entry)]


def _without(live: str, start: int, end: int) -> str:
    """Cut a span, with the space, bullet or blank line that would be left dangling."""
    line_start = max(live.rfind("\n", 0, start), live.rfind("\r", 0, start)) + 1
    rest = re.compile(r"[ \t]*(\r\n|\r|\n|\Z)?").match(live, end)
    after = rest.end() if rest else end
    if not rest or rest[1] is None:
        return live[:start] + live[after:]
    if not _EMPTY_ITEM.fullmatch(live, line_start, start):
        return live[:start].rstrip(" \t") + live[end:]
    head, tail = live[:line_start], live[after:]
    if re.search(r"(?:\A|\n)\r?\n\Z", head) and not tail.partition("\n")[0].strip():
        head = re.sub(r"\r?\n\Z", "", head)
    return head + tail


def _appended(live: str, new: str, newline: str) -> str:
    body = live.rstrip("\r\n")
    if not body.strip():
        return live + new + newline
    continues_list = LIST_ITEM.match(new) and LIST_ITEM.match(body.splitlines()[-1])
    return body + newline * (1 if continues_list else 2) + new + live[len(body) :]


def _as_laid_out(old: str) -> str:
    """Return code, a table or a nested list as a quotation, since it means little on one line."""
    lines = with_newlines(redact(old)).strip("\n").replace("<!--", "<\\!--").split("\n")
    if len(lines) == 1 or not _HAS_LAYOUT.search("\n".join(lines)) or has_open_fence("\n".join(lines)):
        return ""
    return "".join(f"\n{QUOTED} {line}" if line else f"\n{QUOTED}" for line in lines)


def _check_line(result: ProbeResult) -> str:
    probe = {"path": result.path} | ({"text": result.text} if result.text else {})
    return "<!-- dream check 1: " + orjson.dumps(probe).decode().replace(">", "\\u003e") + " -->"


def _check_on(line: str) -> Probe | None:
    match = _CHECK.fullmatch(line)
    try:
        content = orjson.loads(match[1]) if match else {}
    except orjson.JSONDecodeError:
        return None
    path, text = content.get("path"), content.get("text") or ""
    return Probe(path, one_line(text)) if path and isinstance(path, str) and isinstance(text, str) else None


def _inert(text: str) -> str:
    """Return the text on one line, with no secret and nothing that opens a comment."""
    return one_line(redact(text)).replace("<!--", "<\\!--")
