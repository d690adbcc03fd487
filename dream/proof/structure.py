"""Refuses model text that would change a file's structure, or that must not be stored at all."""

import posixpath
import re

from dream.base.dates import DATE
from dream.base.fences import has_open_fence
from dream.base.relative_dates import relative_date_in
from dream.base.secrets import PLACEHOLDER, Redactor
from dream.base.text import printable
from dream.data.changes import Change
from dream.proof.refusal import Refusal
from dream.store.folder import Store
from dream.store.links import find_links
from dream.store.page import resolve

_LONGEST_LABEL = 300
_LONGEST_TEXT = 6_000
_IN_TEXT = {
    r"(?m)^\s*(?:---+|\.\.\.|===+)\s*$": "a front-matter delimiter",
    r"(?mi)^\s*#+\s*History\b": "a History heading",
    r"<!--|-->": "a comment mark",
    r"(?m)^\s*\[[^\]]+\]:": "a link definition",
    r"!\[|<(?i:script|iframe|img|style)\b": "an image or markup",
    "[\u200b\u2060\ufeff\U000e0000-\U000e007f]": "invisible characters",
}
_IN_LABEL = {r"[\r\n]": "a line break", r"\]\(|\]\[|\[\[|<[a-z]+:": "a link", r"```|~~~": "a code fence"}
_PRIVATE = re.compile(
    r"\b(?:chemo\w*|cancer|pregnan\w+|miscarr\w+|divorc\w+|rehab|diagnosed with|surgery|in (?:the )?hospital|"
    r"funeral|bereave\w+|burn-?out|depress(?:ed|ion)|(?:sick|medical|maternity|paternity) leave|off sick|"
    r"(?:his|her|their) (?:wife|husband|salary|health|illness|visa)|home address|lives at|being fired)\b"
    r"|(?<![\w.,-])(?:\+\d{1,3}[ -]?\d|\(\d{3}\) ?|0\d{2,4}[ -]|\d{3}-(?=\d{3}-))[\d -]{5,12}\d(?![\w.-]\w)",
    re.I,
)


def check_structure(change: Change, store: Store, redactor: Redactor) -> None:
    for name, edit in change.labels.items():
        check_label(name, edit.new, redactor)
    if change.title and re.search(r"[\[\]|\\]", change.title.new):
        raise Refusal("the title holds a bracket or a bar")
    if any(redactor.clean(same.new) != same.new for same in change.covered):
        raise Refusal("`covered` holds a secret")
    if change.heading:
        check_label("heading", change.heading, redactor)
    for old, new in [("", change.body), *((edit.old, edit.new) for edit in change.edits)]:
        _check_text("the new text", old, new, redactor)
        if has_open_fence(new) != has_open_fence(old) or new.count("```") % 2 != old.count("```") % 2:
            raise Refusal("the new text leaves a code fence open")
        if len(new) > len(old) + _LONGEST_TEXT:
            raise Refusal(f"the new text is over {_LONGEST_TEXT:,} characters; a note holds one fact")
        _check_links(change.edited_note, old, new, store)


def check_label(name: str, text: str, redactor: Redactor) -> None:
    for pattern, what in _IN_LABEL.items():
        if re.search(pattern, text):
            raise Refusal(f"the {name} holds {what}")
    if text.count("`") % 2:
        raise Refusal(f"the {name} leaves a code span open")
    if not text.strip() or len(text) > _LONGEST_LABEL:
        raise Refusal(f"the {name} must be 1 to {_LONGEST_LABEL} characters long")
    _check_text(f"the {name}", "", text, redactor)


def private_detail_in(text: str) -> bool:
    return _PRIVATE.search(DATE.sub(" ", text)) is not None


def _check_text(name: str, old: str, new: str, redactor: Redactor) -> None:
    """What the old text had already is not the model's doing."""
    for pattern, what in _IN_TEXT.items():
        if len(re.findall(pattern, new)) > len(re.findall(pattern, old)):
            raise Refusal(f"{name} holds {what}")
    if printable(new) != new.replace("\r\n", "\n") and printable(old) == old.replace("\r\n", "\n"):
        raise Refusal(f"{name} holds control characters")
    if PLACEHOLDER.search(new) or redactor.clean(new) != new:
        raise Refusal(f"{name} holds a secret or its placeholder; say where the secret is kept, or nothing")
    if (phrase := relative_date_in(new)) and phrase not in old:
        raise Refusal(f"{name} says “{phrase}”; give the date, worked out from the turn's day")


def _check_links(note: str, old: str, new: str, store: Store) -> None:
    for link in (link for line in new.splitlines() for link in find_links(line, frozenset())):
        path = resolve(posixpath.dirname(note), link.target) if link.form == "inline" else ""
        if path and link.target not in old and not store.has_file(path):
            raise Refusal(f"the new text links to {link.target}, which is not in the store")
