"""Reads the picture of the terminal that Claude Code's `/export` saves.

A sign at the margin opens each block: ❯ or > a prompt, ● or ⏺ a reply or a tool call, and ! the owner's own command.
What a tool printed follows ⎿ and is indented, so it cannot open a block.
"""

import re
from collections.abc import Iterable, Iterator

from dream.schema.turns import Call, Turn
from dream.sources.plain_text.common import call_of, output_of, prompt
from dream.sources.protocol import Tally
from dream.sources.turns import dialog, said
from dream.util.text import lazy_pattern, one_line

SIGN = lazy_pattern(r"[●⏺]\ufe0f?\s|❯\s|\s{0,4}[▐▛╭│].{0,80}Claude Code")

_OPENER = lazy_pattern(r"([❯>!●⏺✻])\ufe0f?(?:\s|$)|([✽✶✳✢※∴╭]| ?▐▛|[─╌]{20})")
_CHOICE = lazy_pattern(r"❯ \d\. ")
_CALL = lazy_pattern(r"([\w:.-]+(?: [A-Z]\w+)?|[\w:. -]+ \(MCP\))(?:\((.*)\))?(?: timeout: [\w ]+)?", re.S)
_FOLDED_CALLS = lazy_pattern(
    r"\n\n {0,2}(?:Read|Ran|Listed|Searched for|Wrote|Edited|Recalled) \d+ [a-z ]+(?:,\s{1,3}[a-z][\w ]+)*$"
    r"|\n {0,2}(?:[A-Z].*)?\(ctrl\+o\s+to\s+expand\)$",
    re.M,
)
"""These lines only count calls, as "Read 3 files (ctrl+o to expand)" does."""


def read(lines: Iterable[str], tally: Tally) -> Iterator[Turn]:
    for sign, block in _blocks(lines):
        text = _FOLDED_CALLS.sub("", "\n".join(block))
        # A prompt may hold a paste of this very picture, which is then indented further.
        head, *results = re.split(r"(?m)(?:^ {0,2}|(?<=\S) *)⎿" if sign in "❯>" else "⎿", text)
        head, results = _dedented(head, 2), [_dedented(result, 5) for result in results]
        if sign == "✻":
            tally.is_prompted |= head.startswith("Conversation compacted")  # The prompt is off the screen.
        elif sign in "❯>":
            yield from prompt(head, tally)
        elif sign == "!":
            yield output_of(Call("shell", "shell", head), "\n".join(results))
        elif results and head.startswith("User answered Claude's questions"):
            for item in re.split(r"(?m)^· ", results[0]):
                question, _, answer = one_line(item).rpartition("→")
                yield from dialog(question.strip(), answer.strip() if question else "")
        else:
            yield from _reply(head, results)


def _blocks(lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each block's sign and lines. Banners, reasoning, dialogs and the input box are left out."""
    sign, block, prompt_signs, follows_gap, is_under_rule = "", list[str](), "❯>", True, False
    for line in lines:
        line = line.replace("\xa0", " ").rstrip()
        opener = _OPENER.match(line)
        if opener and opener[1] and opener[1] in "❯>!":
            # A rule opens a dialog or the input box, where the sign points at a choice or at words not yet sent.
            is_sent = follows_gap and not _CHOICE.match(line) if is_under_rule else follows_gap or sign in ("", "✻")
            # A release has one sign for prompts. The other is a quotation.
            opener = opener if is_sent and opener[1] in f"{prompt_signs}!" else None
            prompt_signs = opener[1] if opener and opener[1] != "!" else prompt_signs
        if opener:
            if sign:
                yield sign, block
            sign, block, is_under_rule = opener[1] or "", [line[opener.end() :]], line[0] in "─╌"
        elif sign:
            block.append(line)
        follows_gap = not line
    if sign:
        yield sign, block


def _dedented(text: str, margin: int) -> str:
    return re.sub(rf"(?m)^ {{1,{margin}}}", "", text).strip()


def _reply(head: str, results: list[str]) -> list[Turn]:
    """Return a tool's output, or else the agent's words. What follows ⎿ under those is the harness's notice."""
    named = _CALL.fullmatch(head)
    if not named or not (results or (named[2] and call_of(named[1], "").kind != "other")):
        return said("agent", head)
    call, text = call_of(named[1], _dedented(named[2] or "", 4)), "\n".join(results)
    if re.match(r"Done \(\d+ tool use|Backgrounded agent", text):
        call.kind = "delegate"
    return [output_of(call, text, failed=any(result.startswith("Error") for result in results))]
