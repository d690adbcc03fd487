"""Objects to text that would change a file's structure, or that must not be stored at all."""

import posixpath
import re
from collections.abc import Iterator

from dream.proof.objection import Objection
from dream.redact.redactor import PLACEHOLDER, Redactor
from dream.schema.answers import Edit
from dream.store.markdown.note import note_of
from dream.store.markdown.note_edits import locate
from dream.store.markdown.page import find_links, resolve
from dream.store.store import Store
from dream.util.dates import DATE, relative_date_in
from dream.util.markdown import has_open_fence, outside_fences
from dream.util.text import printable

_LONGEST_LABEL = 300
_OUTSIDE_FENCES = {
    r"(?m)^\s*(?:---+|\.\.\.|===+)\s*$": "a front-matter delimiter",
    r"(?mi)^\s*#+\s*History\b": "a History heading",
    r"(?m)^\s*\[[^\]]+\]:": "a link definition",
}
_INVISIBLE = re.compile("[\u200b\u2060\ufeff\U000e0000-\U000e007f]")
_OUTSIDE_CODE = {r"<!--|-->": "a comment mark", r"!\[|<(?i:script|iframe|img|style)\b": "an image or markup"}
_IN_LABEL = {
    r"[\r\n]": "a line break",
    r"\]\(|\]\[|\[\[|<[a-z]+:": "a link",
    r"```|~~~": "a code fence",
    r"<!--|-->": "a comment mark",
}
_CODE_SPAN = re.compile(r"(?<![`\\])`[^`\r\n]+`(?!`)")
_PRIVATE = re.compile(
    r"\b(?:chemo\w*|cancer|pregnan\w+|miscarr\w+|divorc\w+|rehab|diagnosed with|surgery|in (?:the )?hospital|"
    r"funeral|bereave\w+|burn-?out|depress(?:ed|ion)|(?:sick|medical|maternity|paternity) leave|off sick|"
    r"(?:his|her|their) (?:wife|husband|salary|health|illness|visa)|home address|lives at \d+ \w+|being fired)\b"
    r"|(?<![\w.,-])(?:\+\d{1,3}[ -]?\d|\(\d{3}\) ?|0\d{2,4}[ -]|\d{3}-(?=\d{3}-))[\d -]{5,12}\d(?![\w.-]\w)",
    re.I,
)


def check_safe(text: str, redactor: Redactor, *, name: str = "the text", old: str = "") -> Iterator[Objection]:
    """Check any text that is to be stored. What the `old` text had already is not objected to."""
    if PLACEHOLDER.search(text) or redactor.clean(text) != text:
        yield Objection("secret", f"{name} holds a secret or its placeholder; say where the secret is kept, or nothing")
    if printable(text) != text.replace("\r\n", "\n") and printable(old) == old.replace("\r\n", "\n"):
        yield Objection("control", f"{name} holds control characters")
    if has_open_fence(text) != has_open_fence(old):
        yield Objection("open-fence", f"{name} leaves a code fence open")


def check_edit(edit: Edit, note: str, store: Store, redactor: Redactor, quotes: str) -> Iterator[Objection]:
    live = note_of(store, note).live if edit.old else ""
    # Where an edit lands tells which of its lines are code, and so no structure.
    for start, _ in (live and locate(live, edit.old)) or [(0, 0)]:
        old, new = (outside_fences(text, after=live[:start]) for text in (edit.old, edit.new))
        yield from _check_markup("the new text", old, new)
    yield from _check_text("the new text", edit.old, edit.new, redactor, quotes)
    if edit.new.count("```") % 2 != edit.old.count("```") % 2:
        yield Objection("open-fence", "the new text leaves a code fence open")
    for link in (link for line in new.splitlines() for link in find_links(line, frozenset())):
        path = resolve(posixpath.dirname(note), link.target) if link.form == "inline" else ""
        if path and link.target not in edit.old and not store.has_file(path):
            yield Objection("dead-link", f"the new text links to {link.target}, which is not in the store")


def check_label(name: str, text: str, redactor: Redactor, quotes: str = "") -> Iterator[Objection]:
    for pattern, what in _IN_LABEL.items():
        if re.search(pattern, text):
            yield Objection("markup", f"the {name} holds {what}")
    if name == "title" and re.search(r"[\[\]|\\]", text):
        yield Objection("markup", "the title holds a bracket or a bar")
    if text.count("`") % 2:
        yield Objection("markup", f"the {name} leaves a code span open")
    if not text.strip() or len(text) > _LONGEST_LABEL:
        yield Objection("label-length", f"the {name} must be 1 to {_LONGEST_LABEL} characters long")
    yield from _check_markup(f"the {name}", "", text)
    yield from _check_text(f"the {name}", "", text, redactor, quotes)


def private_detail_in(text: str) -> bool:
    return _PRIVATE.search(DATE.sub(" ", text)) is not None


def _check_markup(name: str, old: str, new: str) -> Iterator[Objection]:
    """What the old text had already is not the model's doing."""
    for pattern, what in _OUTSIDE_FENCES.items():
        if len(re.findall(pattern, new)) > len(re.findall(pattern, old)):
            yield Objection("markup", f"{name} holds {what}")
    for pattern, what in _OUTSIDE_CODE.items():
        if len(re.findall(pattern, _without_code(new))) > len(re.findall(pattern, _without_code(old))):
            yield Objection("markup", f"{name} holds {what} outside a code span")


def _check_text(name: str, old: str, new: str, redactor: Redactor, quotes: str) -> Iterator[Objection]:
    if len(_INVISIBLE.findall(new)) > len(_INVISIBLE.findall(old)):
        yield Objection("markup", f"{name} holds invisible characters")
    yield from check_safe(new, redactor, name=name, old=old)
    if (phrase := relative_date_in(new, quotes)) and phrase not in old:
        yield Objection("relative-date", f"{name} says “{phrase}”; give the date, worked out from the turn's day")


def _without_code(text: str) -> str:
    """Return the text less its code spans. A stray backtick could pair them otherwise, so then none counts as one."""
    prose = _CODE_SPAN.sub(" ", text)
    return text if "`" in prose else prose
