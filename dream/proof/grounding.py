"""Nothing is invented: the numbers, paths and code in new text stand in its evidence or in the old note."""

import re
from collections.abc import Iterator

from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.base.words import specifics, stands_in
from dream.data.evidence import Evidence
from dream.proof.backing import Backing, words_of
from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.proof.timeline import check_not_reviving

_ACTIONABLE = re.compile(r"[a-z]+://[^\s`)>\"']*[^\s`)>\"'.,;]|(?<![\w-])--[A-Za-z][\w-]+|\b[A-Z][A-Z0-9_]{2,}(?==)")
_COMMAND_IN_CODE = re.compile(r"\./.*|[a-z/][\w./-]* +[\w./<$|&-](?!.*[:=] ).*")
_PROSE = re.compile(r"(?i)\.(?:mdx?|txt|rst|adoc|html)$|readme")
_TOLD_TO_RUN = re.compile(
    r"(?:(?:^|[.!] )Run|(?:[,:]|then|first) run) (?!(?:the|an?|it|them|all)\b)([a-z]+(?: [\w-]+){1,2})", re.M
)
_BARE_COMMAND = re.compile(
    r"\b(?i:run|execute) +`?([\w./-]*[./_-][\w./-]*\w|(?<=`)\w+)|\b(?i:set|export) +`?([A-Z]+_[A-Z0-9_]+)\b"
    r"|\b(curl|wget|sudo|rm -\w+)\b"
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
    vouchers = [
        *(line for text in (old, *context.instructions.values()) for line in text.splitlines()),
        *(item.command for item in backing.witnesses + backing.calls),
        *map(words_of, stated + backing.answered),
    ]
    asked = [name for name in instructions_in(new) if not any(_is_its_error(name, item) for item in backing.quotes)]
    if name := next((name for name in asked if not any(spells_out(name, text) for text in vouchers)), ""):
        whose = "only output or pasted text vouches for and no cited command runs"
        yield doubt("unvouched", f"it names “{name}”, which {whose}")


def instructions_in(text: str) -> list[str]:
    spans = [code for code in re.findall(r"`([^`\n]+)`", text) if _COMMAND_IN_CODE.fullmatch(code)]
    lines = [line.strip() for block in re.findall(r"```.*?\n(.*?)```", text, re.S) for line in block.splitlines()]
    bare = map("".join, _BARE_COMMAND.findall(text))
    return list(
        dict.fromkeys(filter(None, [*_ACTIONABLE.findall(text), *spans, *lines, *bare, *_TOLD_TO_RUN.findall(text)]))
    )


def spells_out(instruction: str, text: str) -> bool:
    """Whether the text has each word of the command. Its numbers and <placeholders> may differ."""
    return all(word[0].isdigit() or stands_in(word, text) for word in specifics(f"`{instruction}`"))


def _is_its_error(code: str, output: Evidence) -> bool:
    """An error's whole message, as in "error: …" or "cat: …", only looks like a command when it is quoted as code."""
    label = re.search(rf"(\w+): {re.escape(code)}\.?$", output.text)
    is_labelled = label and (re.search(r"(?i)error|fatal|fail", label[1]) or stands_in(label[1], output.command))
    return bool(is_labelled) and not re.search(r"^[./]|[|;&$]|://|--\w", code)
