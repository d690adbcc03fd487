"""Reads what several programs write alike in their chats: prompts, tool names, fences and signs of failure."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from dream.schema.turns import Call, Turn
from dream.sources.protocol import Tally
from dream.sources.turns import describe_call, said
from dream.util.text import lazy_pattern

FENCE_LINE = lazy_pattern(r"^ {0,3}(?:`{3,}|~{3,})[\w-]*[ \t]*$\n?", re.M)

_FAILED = lazy_pattern(
    r"^\W?(?:(?:process |command |error: )?exit(?:ed with)?(?: code| status)?:? ?-?[1-9]\d*)\b", re.I | re.M
)
_NOT_TYPED = lazy_pattern(
    r'@agent (?:Try Again|[\w ]{1,30}: ".*")\Z|/[\w:-]+\Z|\[Request interrupted by user|Caveat: The messages below'
    r"|Base directory for this skill:|Stop hook feedback:|# AGENTS\.md instructions for"
    r"|Unknown (?:(?:slash )?command|skill): \S+\Z"
)
_WRITTEN_BY_THE_AGENT = lazy_pattern(
    r"Implement the following plan:|This session is being continued from a previous|PLEASE IMPLEMENT THIS PLAN:"
    r"|(?:.*\n\s*|.*\s)?Implement the plan as specified, it is attached"
)
_TAG = lazy_pattern(r"<([a-z]+(?:[_-][a-z]+)+|timestamp|rules|think)(?: [^<>]*)?>")
_HARNESS_TAGS = ("system", "ide_", "command-", "local-command", "bash-", "task-", "environment_", "attached_")
_CLOSING_TAG = lazy_pattern(r"</([a-z_-]+)>")
_USUAL_NAMES = {
    "shell": "runterminalcmd runterminalcommand runinterminal",
    "read": "readfile",
    "edit": "update searchreplace strreplace editfile createfile delete deletefile replacestring multireplacestring "
    "replacestringinfile multireplacestringinfile",
    "grep": "search listdir filesearch globfilesearch findfiles findtextinfiles listdirectory codebasesearch "
    "searchcodebase semanticsearch",
    "task": "runsubagent managetodolist createplan updatetodos explore plan",
}
_USUAL_NAME = {name: usual for usual, names in _USUAL_NAMES.items() for name in names.split()}


def prompt(text: str, tally: Tally) -> list[Turn]:
    """Return the turns of a message in the owner's role, without what a button or the harness put there."""
    pieces = list(tagged(text.splitlines()))
    if typed := [span for tag, span in pieces if tag in ("user_query", "command-args")]:
        kept = [span.partition(">")[2].rpartition("</")[0] for span in typed]
    else:
        # Beside words of the owner's, a tag that no harness is known for is their own markup.
        has_words = any(span.strip() for tag, span in pieces if not tag)
        kept = [span for tag, span in pieces if has_words and not tag.startswith(_HARNESS_TAGS)]
    text = "\n".join(kept).strip()
    # A message with nothing but other tags may hold the owner's words in one that is unknown here.
    tally.is_prompted |= bool(text) or any(tag.startswith(("command-", "bash-")) for tag, _ in pieces)
    return [] if _NOT_TYPED.match(text) else said("agent" if _WRITTEN_BY_THE_AGENT.match(text) else "owner", text)


def reply(text: str) -> list[Turn]:
    """Return the agent's turn, without the empty fences that a copy holds in place of its edits."""
    text = re.sub(r"(?m)^(````?)\n+\1$", "", text)
    return said("agent", re.sub(r"\n{3,}", "\n\n", text).strip()) if text.strip("`\n ") else []


def tagged(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each span in a tag such as harnesses use, with the tag's name, and each other line with none."""
    last_closed = {tag: place for place, line in enumerate(lines) for tag in _CLOSING_TAG.findall(line)}
    place, is_fenced = 0, False
    while place < len(lines):
        opened, start = _TAG.match(lines[place].lstrip()), place
        if opened and not is_fenced and last_closed.get(opened[1], -1) >= place:
            while f"</{opened[1]}>" not in lines[place]:
                place += 1
            span, end, after = "\n".join(lines[start : place + 1]).partition(f"</{opened[1]}>")
            yield opened[1], span + end
            if after:
                yield "", after
        else:
            is_fenced ^= lines[place].lstrip().startswith("```")
            yield "", lines[place]
        place += 1


def call_of(name: str, arguments: dict[str, str] | str) -> Call:
    """Describe a call under the name that an editor gives its tool. A string is the command, the path or the query."""
    usual = _USUAL_NAME.get(re.sub(r"^copilot_|_v\d$|[_ ]", "", name.lower()), name)
    call = describe_call(usual, {} if isinstance(arguments, str) else arguments)
    return msgspec.structs.replace(call, name=name, target=arguments if isinstance(arguments, str) else call.target)


def output_of(call: Call, text: str = "", *, failed: bool = False) -> Turn:
    return Turn("output", "", text, call=call, failed=failed or bool(_FAILED.search(f"{text[:80]}\n{text[-80:]}")))


def at(time: str, turns: Iterable[Turn]) -> Iterator[Turn]:
    for turn in turns:
        turn.time = time
        yield turn
