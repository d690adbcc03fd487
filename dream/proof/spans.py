"""Finds the text that a model's edit names, and narrows the edit to the sentences that really change."""

import re
import unicodedata

from dream.base.secrets import Redactor
from dream.base.sentences import Span, sentence_spans
from dream.base.text import common_ends, nfc, one_line, with_newlines
from dream.data.changes import Edit
from dream.proof.refusal import Refusal
from dream.store.note import Note
from dream.store.note_edits import locate

_LOOSE_MARKS = dict.fromkeys("'‘’", "['‘’]") | dict.fromkeys('"“”', '["“”]') | dict.fromkeys("-–—‑", "[-–—‑]")


def exact_edits(note: Note, edits: list[Edit], redactor: Redactor) -> list[Edit]:
    """Each edit as the whole sentences that it touches, so that it is found again after other edits."""
    live, spans = note.live, sentence_spans(note.live)
    groups: list[tuple[int, int, list[tuple[Span, str]]]] = []
    for (start, end), new in sorted(_place(note, edit) for edit in edits if edit.old.strip()):
        touched = [span for span in spans if span[0] < end and start < span[1]]
        first, last = min([start, *(a for a, _ in touched)]), max([end, *(b for _, b in touched)])
        if redactor.clean(live[first:last]) != live[first:last]:
            first, last = start, end  # The rest of the sentence holds a secret, which no plan may.
        if groups and start < groups[-1][2][-1][0][1]:
            raise Refusal("two of its edits overlap")
        if groups and first < groups[-1][1]:
            groups[-1] = (groups[-1][0], max(last, groups[-1][1]), [*groups[-1][2], ((start, end), new)])
        else:
            groups.append((first, last, [((start, end), new)]))
    exact = []
    for first, last, parts in groups:
        text = live[first:last]
        for (start, end), new in reversed(parts):
            text = text[: start - first] + new + text[end - first :]
        whole = Edit(with_newlines(live[first:last]), with_newlines(text).strip())
        narrowed, copies = _smallest(whole.old, whole.new), len(locate(live, whole.old))
        # What stands around a sentence may be all that tells it from its twin.
        exact += [whole] if any(len(locate(live, edit.old)) > copies for edit in narrowed) else narrowed
    additions = [Edit("", with_newlines(edit.new).strip()) for edit in edits if not edit.old.strip()]
    return list(dict.fromkeys(exact + [edit for edit in additions if one_line(edit.new) not in one_line(live)]))


def covered_sentences(source: Note, survivor: Note, covered: list[Edit]) -> list[Edit]:
    """Pair whole sentences of the two notes. What is named wrongly is left out, and so is carried over."""
    pairs = (
        Edit(old, new)
        for same in covered
        for new in _sentences_named(survivor, same.new)[-1:]
        for old in _sentences_named(source, same.old)
    )
    return list(dict.fromkeys(pairs))


def _sentences_named(note: Note, words: str) -> list[str]:
    try:
        (start, end), _ = _place(note, Edit(words, "")) if words.strip() else ((0, 0), "")
    except Refusal:
        return []
    return [one_line(note.live[a:b]) for a, b in sentence_spans(note.live) if a < end and start < b]


def _place(note: Note, edit: Edit) -> tuple[Span, str]:
    words = ["".join(map(_any_spelling, word)) for word in nfc(edit.old).split()]
    old = edit.old.strip()
    pattern = r"(?<![A-Za-z0-9_])" * old[0].isalnum() + r"\s+".join(words) + r"(?![A-Za-z0-9_])" * old[-1].isalnum()
    matches = list(re.finditer(pattern, note.live))
    whole = [match for match in matches if match.span() in sentence_spans(note.live)]
    if not matches:
        raise Refusal(f"{note.path} does not say “{one_line(edit.old, 80)}”; copy `old` from the note's text")
    if len(matches) > 1 and not whole:
        raise Refusal(f"{note.path} says “{one_line(edit.old, 80)}” more than once; give the whole sentence")
    match = (whole or matches)[0]
    return match.span(), _keep_wrapping(match[0], edit.new.strip())


def _any_spelling(letter: str) -> str:
    if (decomposed := unicodedata.normalize("NFD", letter)) != letter:
        return f"(?:{letter}|{decomposed})"
    return _LOOSE_MARKS.get(letter) or re.escape(letter)


def _smallest(old: str, new: str) -> list[Edit]:
    """Leaves out the sentences that an edit names and does not change."""
    before, after = sentence_spans(old), sentence_spans(new)
    if len(before) == len(after) > 1 and _between(old, before) == _between(new, after):
        pairs = (Edit(old[a:b], new[c:d]) for (a, b), (c, d) in zip(before, after, strict=True))
        return [edit for edit in pairs if one_line(edit.old) != one_line(edit.new)]
    while len(before) > 1 and after and old[: before[1][0]].rstrip() == new[: after[0][1]]:
        old, new = old[before[1][0] :], new[after[1][0] :] if len(after) > 1 else ""
        before, after = sentence_spans(old), sentence_spans(new)
    while len(before) > 1 and after and old[before[-1][0] :] == new[after[-1][0] :]:
        old, new = old[: before[-2][1]], new[: after[-2][1]] if len(after) > 1 else ""
        before, after = sentence_spans(old), sentence_spans(new)
    return [Edit(old, new)] if one_line(old) != one_line(new) else []


def _between(text: str, spans: list[Span]) -> list[str]:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return [text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _keep_wrapping(old: str, new: str) -> str:
    """`new`, with the white space of `old` wherever their leading and trailing words agree."""
    before, after = re.findall(r"\S+\s*", old), re.findall(r"\S+\s*", new)
    head, tail = common_ends(old.split(), new.split())
    if head and (head == len(before) or head == len(after)):
        head -= 1
    middle = after[head : len(after) - tail]
    if middle and tail and head < len(before) - tail:
        last = before[len(before) - tail - 1]
        middle[-1] = middle[-1].rstrip() + last[len(last.rstrip()) :]
    return "".join(before[:head] + middle + before[len(before) - tail :])
