"""Nothing is invented: the numbers, paths and code in new text stand in its evidence or in the old note."""

import re

from dream.base.secrets import redact
from dream.base.words import invented_in, specifics, stands_in
from dream.data.changes import Change
from dream.data.evidence import Evidence
from dream.proof.backing import Backing, words_of
from dream.proof.refusal import Refusal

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


def check_grounded(new: str, old: str, backing: Backing) -> None:
    if missing := backing.lacks(new, old):
        listing = ", ".join(f"“{name}”" for name in missing[:6])
        raise Refusal(
            f"{listing} stands in no cited turn, probe or old text; cite the turn that has it, or leave it out"
        )


def check_labels(change: Change, known: str) -> None:
    """`known` is the note's text after the change, and whatever else its title, hook and description may draw on."""
    for name, edit in change.labels.items():
        if missing := invented_in(edit.new, f"{known}\n\n{edit.old}"):
            raise Refusal(f"the {name} says “{missing[0]}”, and the note does not")


def check_labels_follow(change: Change, current: dict[str, str], before: str, after: str) -> None:
    """Refuses an update that would leave a replaced value standing in a label."""
    replaced = [specific for specific in invented_in(before, after) if len(specific) > 1]
    for name, label in current.items():
        stale = [specific for specific in replaced if stands_in(specific, label)]
        if stale and name not in change.labels and redact(label) == label:
            raise Refusal(f"the {name} would still say “{stale[0]}”; give a new {name} too")


def doubt_about_instructions(new: str, known: list[str], backing: Backing) -> str:
    """A command, flag, URL or variable that only output vouches for could have been planted.

    `known` is what the agent is told already: the old note and the instruction files.
    """
    stated = [item for item in backing.witnesses if item.speaker == "report" or item.is_owners_own]
    stated += [
        item for item in backing.witnesses if item.probe and not (item.probe.text and _PROSE.search(item.probe.path))
    ]
    vouchers = [
        *(line for text in known for line in text.splitlines()),
        *(item.command for item in backing.witnesses + backing.calls),
        *map(words_of, stated + backing.answered),
    ]
    asked = [name for name in instructions_in(new) if not any(_is_its_error(name, item) for item in backing.quotes)]
    name = next((name for name in asked if not any(spells_out(name, text) for text in vouchers)), "")
    return name and f"it names “{name}”, which only output or pasted text vouches for and no cited command runs"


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
