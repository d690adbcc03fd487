"""Edits inside one note. Every byte outside the named span stays."""

import re

from dream.base.frontmatter import yaml_scalar
from dream.base.secrets import redact
from dream.base.sentences import Span, sentence_spans
from dream.base.text import newline_of, one_line, with_newlines
from dream.data.answers import Edit
from dream.store.conflict import Conflict
from dream.store.note import Note, parse_note

LIST_ITEM = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) ", re.M)
_EMPTY_ITEM = re.compile(r"[ \t>]*(?:(?:[-*+•]|\d+[.)]|#{1,6})(?:[ \t]+\[[ xX]\])?)?[ \t]*")


def locate(live: str, old: str) -> list[Span]:
    """Where `old` stands as whole sentences, or else its one occurrence. Line wrapping is ignored."""
    words = r"\s+".join(map(re.escape, old.split()))
    found = [match.span() for match in re.finditer(rf"(?a:\b|(?=\W)){words}(?a:\b|(?<=\W))", live)]
    spans = sentence_spans(live)
    whole = [place for place in found if not sentences_cut_by(place, spans)]
    return whole or (found if len(found) == 1 else [])


def sentences_cut_by(place: Span, spans: list[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if any(start < edge < end for edge in place)]


def apply_edits(note: Note, edits: list[Edit]) -> Note:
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
    return parse_note(note.path, note.text[: note.front.end] + live + note.history)


def set_description(note: Note, edit: Edit) -> Note:
    field = note.front.field("description")
    if not field or field.value == edit.new:
        return note
    if redact(field.value) != edit.old:
        raise Conflict(f"the description of {note.path} has changed")
    written = note.text[field.start : field.end]
    gap = "" if note.text[field.start - 1] in " \t" else " "
    value = gap + yaml_scalar(edit.new, quoted=written.startswith(("'", '"')))
    return parse_note(note.path, note.text[: field.start] + value + note.text[field.end :])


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
