"""Following a rename is the one edit of a note that needs no reader, unless the note may be about another place."""

import re

from dream.proof.context import Context
from dream.schema.answers import Edit
from dream.schema.evidence import ProbeResult, after_moves
from dream.store.markdown.note import Note, labels_of
from dream.store.markdown.note_edits import locate
from dream.util.markdown import sentence_spans
from dream.util.text import one_line
from dream.util.words import stands_in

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
