"""Checks new text against its evidence: nothing in it is invented, planted, or known to have ended."""

import re
from collections.abc import Iterator

from dream.proof.backing import Backing, words_of
from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.proof.quotes import says_verbatim
from dream.schema.answers import Edit
from dream.schema.evidence import Evidence
from dream.store.layout import is_shelved
from dream.store.markdown.note import note_of
from dream.store.markdown.note_edits import dated_words
from dream.store.store import Store
from dream.util.dates import (
    find_dates,
    is_before,
    local_time,
    speaks_of_a_date,
)
from dream.util.markdown import sentences
from dream.util.text import one_line
from dream.util.words import specifics, stands_in

_RETIRED = re.compile(r"^- (\d{4}-\d\d-\d\d): retired(?: on evidence of (\d{4}-\d\d-\d\d))?", re.M)
_ACTIONABLE = re.compile(r"[a-z]+://[^\s`)>\"']*[^\s`)>\"'.,;]|(?<![\w-])--[A-Za-z][\w-]+|\b[A-Z][A-Z0-9_]{2,}(?==)")
_COMMAND_IN_CODE = re.compile(r"\./.*|[a-z/][\w./-]* +[\w./<$|&-](?!.*[:=] ).*")
_PROSE = re.compile(r"(?i)\.(?:mdx?|txt|rst|adoc|html)$|readme")
# A command in prose ends where the sentence goes on, and after an article "run" is a noun.
_COMMAND_WORD = r"(?!(?:the|an?|it|them|all|and|or|before|after|if|when|in|on|to|for|from|with)(?![\w-]))[\w-]+"
_NO_NOUN = r"(?i:(?<!\bthe )(?<!\ba )(?<!\beach )(?<!\bevery ))"
_TOLD_TO_RUN = re.compile(
    rf"(?:(?:^|[.!] )Run|(?:[,:]|then|{_NO_NOUN}first) run) "
    rf"(?=[a-z]+ [\w-])({_COMMAND_WORD}(?: {_COMMAND_WORD}){{,2}})",
    re.M,
)
_BARE_COMMAND = re.compile(
    rf"\b{_NO_NOUN}(?i:run|execute) +`?([\w./-]*[./_-][\w./-]*\w|(?<=`)\w+)"
    r"|\b(?i:set|export) +`?([A-Z]+_[A-Z0-9_]+)\b|\b(curl|wget|sudo|rm -\w+)\b"
)


def check_new_text(new: str, old: str, backing: Backing, context: Context) -> Iterator[Objection]:
    if missing := backing.lacks(new, old):
        listing = ", ".join(f"“{name}”" for name in missing[:6])
        remedy = "cite the turn that has it, or leave it out"
        yield Objection("invented", f"{listing} stands in no cited turn, probe or old text; {remedy}")
    fresh = "\n\n".join(sentence for sentence in sentences(new) if one_line(sentence) not in one_line(old))
    yield from check_not_reviving(fresh, backing.said_at, context.store)


def check_instructions(new: str, old: str, backing: Backing, context: Context) -> Iterator[Objection]:
    """A command, flag, URL or variable that only output vouches for could have been planted."""
    stated = [item for item in backing.witnesses if item.speaker == "report" or item.is_owners_own]
    stated += [
        item for item in backing.witnesses if item.probe and not (item.probe.text and _PROSE.search(item.probe.path))
    ]
    trusted = [
        *(line for text in (old, *context.instructions.values()) for line in text.splitlines()),
        *(item.command for item in backing.witnesses + backing.calls),
        *map(words_of, stated + backing.answered),
    ]
    asked = [name for name in instructions_in(new) if not any(_is_its_error(name, item) for item in backing.quotes)]
    untrusted = (name for name in asked if not any(spells_out(name, text) for text in trusted))
    if name := next((name for name in untrusted if not _is_in_the_code(name, context)), ""):
        whose = "only output or pasted text vouches for and no cited command runs"
        yield doubt("unvouched", f"it names “{name}”, which {whose}")


def _is_in_the_code(instruction: str, context: Context) -> bool:
    """What the project's own scripts run, such as a commit hook's flags, was not planted in their output."""
    files = context.source_files
    holders = (path for path in files.holding(instruction) if not _PROSE.search(path))
    return any(stands_in(instruction, line) for path in holders for line in files.lines_of(path) if instruction in line)


def instructions_in(text: str) -> list[str]:
    spans = [code for code in re.findall(r"`([^`\n]+)`", text) if _COMMAND_IN_CODE.fullmatch(code)]
    lines = [line.strip() for block in re.findall(r"```.*?\n(.*?)```", text, re.S) for line in block.splitlines()]
    bare = map("".join, _BARE_COMMAND.findall(text))
    return list(
        dict.fromkeys(filter(None, [*_ACTIONABLE.findall(text), *spans, *lines, *bare, *_TOLD_TO_RUN.findall(text)]))
    )


def spells_out(instruction: str, text: str) -> bool:
    """Return whether the text has each word of the command. Its numbers and <placeholders> may differ."""
    return all(word[0].isdigit() or stands_in(word, text) for word in specifics(f"`{instruction}`"))


def _is_its_error(code: str, output: Evidence) -> bool:
    """Return whether the code span is a whole message, as in "error: …" or "cat: …", and so is no command."""
    label = re.search(rf"(\w+): {re.escape(code)}\.?$", output.text)
    is_labelled = label and (re.search(r"(?i)error|fatal|fail", label[1]) or stands_in(label[1], output.command))
    return bool(is_labelled) and not re.search(r"^[./]|[|;&$]|://|--\w", code)


def check_not_reviving(new: str, said: str, store: Store) -> Iterator[Objection]:
    """Code knows an ended fact by its very words. The second reader is shown those that are only like it."""
    claims = [sentence for sentence in sentences(new) if len(sentence.split()) > 3]
    for day, where, ended in ended_since(said, store):
        if any(says_verbatim(ended, claim) for claim in claims):
            yield Objection("ended", f"{where} shows that this ended on {day}, after the evidence of {said[:10]}")


def check_moved_date(edit: Edit, backing: Backing) -> Iterator[Objection]:
    """A date need not be quoted, since it is worked out. One that replaces another needs a word to work from."""
    old, new = ({day for day, _ in find_dates(text)} for text in (edit.old, edit.new))
    unexplained = new - old - {local_time(item.time)[:10] for item in backing.witnesses}
    if old - new and unexplained and not speaks_of_a_date(backing.grounds):
        yield doubt("moved-date", f"it moves a date to {min(unexplained)}, and the evidence speaks of no date")


def ended_since(time: str, store: Store) -> list[tuple[str, str, str]]:
    """Return the day, the file and the text of each fact that was replaced or retired on later evidence."""
    return [fact for fact in store.derived(_ended_facts) if time and is_before(time, fact[0])]


def _ended_facts(store: Store) -> list[tuple[str, str, str]]:
    ended = []
    for path in store.paths():
        if not store.is_skipped(path) and "## History" in store.text(path):
            note = note_of(store, path)
            if not is_shelved(path):
                ended += [(day, path, old) for day, old, _ in dated_words(note) if old]
            elif retired := _RETIRED.search(note.history):
                ended.append((retired[2] or retired[1], path, note.live))
    return ended
