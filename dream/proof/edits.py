"""Finds the sentences that a model's edit names, and checks that they are still as they were read.

Following a rename is the one edit that needs no reader, unless the note may be about another place.
"""

import re
import unicodedata
from collections.abc import Iterator

from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.redact.redactor import Redactor
from dream.schema.answers import Edit
from dream.schema.evidence import ProbeResult, after_moves
from dream.store.markdown.note import Note, labels_of
from dream.store.markdown.note_edits import apply_edits, locate, sentences_cut_by
from dream.util.markdown import Span, sentence_spans
from dream.util.text import common_ends, nfc, one_line, with_newlines
from dream.util.words import stands_in

_OPENS_A_SECTION = re.compile(r"(?m)^#{1,6} |[:：][*_]*[ \t]*\r?$")
_LOOSE_MARKS = dict.fromkeys("'‘’", "['‘’]") | dict.fromkeys('"“”', '["“”]') | dict.fromkeys("-–—‑", "[-–—‑]")
# These only ever send a change to a reader, so a match too many costs no more than a yes.
_ELSEWHERE = re.compile(
    r"(?<![\w-])(?!(?:the|this|our|an?|each|every|main|master|default|git) )[\w`'’./-]+ (?:branch|repo|repository)\b"
    r"|\b(?:branch|repo|repository|tag) +[`\"“]|\b(?:upstream|fork|machine|laptop|vm|ssh|scp)\b"
    r"|\b(?:on|at|inside) (?:\S+ ){0,3}?(?:server|host|box|node|cluster|container|image|runner)s?\b"
    r"|\b(?:production|prod|staging|remote|deployed|their)\b|\b(?:other|another|sibling) \w+"
    r"|\b(?:release|version) v?\d|^\W*(?:on|in|at) (?!this )(?:\S+(?: \S+){0,2},|(?!the )\S+ (?:the|it)\b)"
    r"|[a-z]://|\w@\w|服务器|分支|仓库|サーバー|ブランチ|リポジトリ",
    re.I | re.M,
)


def exact_edits(note: Note, edits: list[Edit], redactor: Redactor) -> list[Edit]:
    """Return each edit as the whole sentences that it touches, so that it is found again after other edits."""
    live, spans = note.live, sentence_spans(note.live)
    groups: list[tuple[int, int, list[tuple[Span, str]]]] = []
    for (start, end), new in sorted(place_of(note, edit) for edit in edits if edit.old.strip()):
        touched = [span for span in spans if span[0] < end and start < span[1]]
        first, last = min([start, *(a for a, _ in touched)]), max([end, *(b for _, b in touched)])
        if redactor.clean(live[first:last]) != live[first:last]:
            first, last = start, end  # The rest of the sentence holds a secret, which no plan may.
        if groups and start < groups[-1][2][-1][0][1]:
            raise Objection("overlap", "two of its edits overlap")
        if groups and first < groups[-1][1]:
            groups[-1] = (groups[-1][0], max(last, groups[-1][1]), [*groups[-1][2], ((start, end), new)])
        else:
            groups.append((first, last, [((start, end), new)]))
    exact = []
    for first, last, parts in groups:
        text = live[first:last]
        for (start, end), new in reversed(parts):
            head, tail = text[: start - first], text[end - first :]
            leaves_a_gap = not new and head.strip() and re.match(r" |[,;:.!?](?!\w)", tail)
            text = (head.rstrip(" ") if leaves_a_gap else head) + new + tail
        whole = Edit(with_newlines(live[first:last]), with_newlines(text).strip())
        narrowed, copies = _smallest(whole.old, whole.new), len(locate(live, whole.old))
        # What stands around a sentence may be all that tells it from its twin.
        exact += [whole] if any(len(locate(live, edit.old)) > copies for edit in narrowed) else narrowed
    additions = [Edit("", with_newlines(edit.new).strip()) for edit in edits if not edit.old.strip()]
    return list(dict.fromkeys(exact + [edit for edit in additions if one_line(edit.new) not in one_line(live)]))


def edited(note: Note, edits: list[Edit], redactor: Redactor) -> Note:
    """Return the note after the edits. Raise if they no longer fit it, or would break it."""
    spans = sentence_spans(note.live)
    for edit in (edit for edit in edits if edit.old):
        for place in locate(note.live, edit.old):
            # An edit names whole sentences, unless the rest holds a secret. If it cuts one now, that one has changed.
            cut = " ".join(note.live[start:end] for start, end in sentences_cut_by(place, spans))
            if cut and redactor.clean(cut) == cut:
                raise Objection("note-changed", f"{note.path} no longer says just “{one_line(edit.old, 80)}”")
    after = apply_edits(note, edits)
    if after.history != note.history or after.front.end != note.front.end:
        raise Objection("markup", "the edit would change where the note's front matter or History begins")
    if not after.live.strip() and note.live.strip():
        raise Objection("left-empty", "the edit would leave the note empty; retire it instead")
    return after


def check_twins(note: Note, edits: list[Edit]) -> Iterator[Objection]:
    """Every copy of a sentence changes, but under another heading it may be about another thing."""
    for edit in (edit for edit in edits if edit.old):
        places = locate(note.live, edit.old)
        if len(places) > 1 and _OPENS_A_SECTION.search(note.live, places[0][1], places[-1][0]):
            said = f"{note.path} says “{one_line(edit.old, 60)}”"
            yield doubt("twin-sentences", f"{said} in several sections, and each would change")


def place_of(note: Note, edit: Edit) -> tuple[Span, str]:
    words = ["".join(map(_any_spelling, word)) for word in nfc(edit.old).split()]
    old = edit.old.strip()
    pattern = r"(?<![A-Za-z0-9_])" * old[0].isalnum() + r"\s+".join(words) + r"(?![A-Za-z0-9_])" * old[-1].isalnum()
    matches = list(re.finditer(pattern, note.live))
    whole = [match for match in matches if match.span() in sentence_spans(note.live)]
    if not matches:
        raise Objection(
            "old-text-missing", f"{note.path} does not say “{one_line(edit.old, 80)}”; copy `old` from the note's text"
        )
    if len(matches) > 1 and not whole:
        raise Objection(
            "old-text-ambiguous", f"{note.path} says “{one_line(edit.old, 80)}” more than once; give the whole sentence"
        )
    match = (whole or matches)[0]
    return match.span(), _keep_wrapping(match[0], edit.new.strip())


def _any_spelling(letter: str) -> str:
    if (decomposed := unicodedata.normalize("NFD", letter)) != letter:
        return f"(?:{letter}|{decomposed})"
    return _LOOSE_MARKS.get(letter) or re.escape(letter)


def _smallest(old: str, new: str) -> list[Edit]:
    """Leave out the sentences that an edit names and does not change."""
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
    """Return `new`, with the white space of `old` wherever their leading and trailing words agree."""
    before, after = re.findall(r"\S+\s*", old), re.findall(r"\S+\s*", new)
    head, tail = common_ends(old.split(), new.split())
    if head and (head == len(before) or head == len(after)):
        head -= 1
    middle = after[head : len(after) - tail]
    if middle and tail and head < len(before) - tail:
        last = before[len(before) - tail - 1]
        middle[-1] = middle[-1].rstrip() + last[len(last.rstrip()) :]
    return "".join(before[:head] + middle + before[len(before) - tail :])


def only_follows(moves: list[ProbeResult], edits: list[Edit]) -> bool:
    """Return whether every edit is just the old text with the new names that git shows."""
    return bool(moves and edits) and all(_follows(edit, moves) for edit in edits)


def sign_of_elsewhere(note: Note, edits: list[Edit], moves: list[ProbeResult], context: Context) -> str:
    """Return words of the note which suggest that its paths are another branch's, repository's or machine's."""
    around = [text for edit in edits for text in _surroundings(note, edit.old)]
    text, repository = "\n".join([*around, note.opening, labels_of(context.store, note.path)]), context.repository
    for move in moves:
        text = text.replace(move.path, " ")
    whole = f"{text}\n{note.live}"
    named = (name for name in repository.other_refs if name in whole and stands_in(name, whole))
    ref = next((name for name in named if any(repository.has_on(name, move.path) for move in moves)), "")
    found = _ELSEWHERE.search(text)
    return ref or (one_line(found[0]).strip("*-, ") if found else "")


def _follows(edit: Edit, moves: list[ProbeResult]) -> bool:
    # A name such as "deploy" is also a word of prose, and only a reader can tell the two apart.
    words = re.findall(r"(?<![\w/.`])[a-z]+(?![\w/`]|\.\w)", edit.old)
    moves = [move for move in moves if move.path not in words]
    followed = [move for move in moves if move.follow_in(edit.new) == edit.new]
    return one_line(edit.new) in (one_line(after_moves(edit.old, chosen)) for chosen in (moves, followed))


def _surroundings(note: Note, sentence: str) -> list[str]:
    """Return the sentence, the three before it, and the last heading and lead-in above it."""
    found = [sentence]
    for start, _ in locate(note.live, sentence):
        above = note.live[:start]
        found += [above[begin:end] for begin, end in sentence_spans(above)[-3:]]
        found += [*re.findall(r"(?m)^#+ .*", above)[-1:], *re.findall(r"(?m)^.*[:：][*_]*\s*$", above)[-1:]]
    return found
