"""Defines a turn, which is one thing said or done in a source, and tells which of its words are the owner's own."""

import re
from dataclasses import dataclass
from typing import Literal

import msgspec

from dream.util.markdown import sentences
from dream.util.text import lazy_pattern, one_line

REQUEST_MARK = "This is a request from dream, the memory tool."
"""This opens every prompt, so that a transcript of dream's own call is known for one."""

Speaker = Literal[
    "owner",  # the person, in their own turn
    "output",  # what a command or tool returned
    "report",  # a run report
    "issue",  # what the issue tracker says, which is a lead and no proof
    "script",  # the prompt of an unattended run, which a program may have written
    "agent",  # the agent's prose, a brief to a subagent, a subagent's answer or a summary
    "call",  # a command as the agent wrote it; only a quote has this speaker
    "note",  # the store as it stands
    "outside",  # fetched text, a dependency's files, the store read back, dream's own output
    "abandoned",  # a turn that the owner rewound
    "probe",  # git's answer to a question; only evidence has this speaker
]
PROVES_NOTHING: frozenset[Speaker] = frozenset({"note", "outside", "abandoned"})
"""These speakers cannot even show what another quote refers to."""
ToolKind = Literal["shell", "read", "edit", "search", "fetch", "delegate", "plan", "todo", "other"]

_PASSING = lazy_pattern(
    r"\b(?:this time|for now|just (?:this|for)|right now|for the moment|for the time being|until|"
    r"(?:for|in|during|on) this (?:one|session|task|pr|branch|change|run|chat|ticket|commit|test|file|function)|"
    r"maybe|perhaps|might|i think|i guess|not sure|kidding|lol)\b",
    re.I,
)
_TAKES_BACK = lazy_pattern(
    r"\b(?:forget|scratch|ignore|never ?mind|drop|undo|take back|changed my mind|no longer|any ?more|no need to)\b",
    re.I,
)
_SET_OFF = lazy_pattern(
    r"```.*?(?:```|\Z)|^[ \t]*~~~.*?(?:~~~|\Z)|^[ \t]*>.*?$|<(\w[\w-]*)[^<>]*>.{0,20000}?</\1>", re.S | re.M
)
_QUOTED = lazy_pattern(rf"{_SET_OFF.pattern}|[\"“][^\"“”]{{25,}}[\"”]", re.S | re.M)
_INTRODUCES_A_PASTE = lazy_pattern(
    r"\b(?:says?|said|wrote|reads?|e-?mail|message|docs?|readme|log|output|pasted?|draft|text|example|prompt|"
    r"translate|proofread|summari[sz]e|review|got this|from (?:a|an|my|the))\b[^\n]*:[ \t]*$"
    r"|\b(?:got|copied|received|found) this\b",
    re.I | re.M,
)
_LONGEST_TURN = 2_000


class Call(msgspec.Struct, gc=False):
    """A call describes a tool's use in terms that are the same for every harness."""

    kind: ToolKind
    name: str
    target: str
    """The target is the command, the path, or the arguments."""
    folder: str = ""
    place: str = ""
    """The place is the file or folder to which a search is limited."""


class Turn(msgspec.Struct, gc=False):
    speaker: Speaker
    time: str
    text: str
    id: str = ""
    """The id is the same in every file that holds a copy of this turn."""
    branch: str = ""
    call: Call | None = None
    failed: bool = False


@dataclass(slots=True)
class Passage:
    """A passage is a turn as the corpus holds it: redacted, clipped, and headed by its command if it had one."""

    speaker: Speaker
    time: str
    text: str
    command: str = ""
    failed: bool = False
    branch: str = ""
    source: str = ""
    number: int = 0


def own_sentences(passage: Passage) -> list[str]:
    """Return a turn's sentences, without what the owner quotes or pastes."""
    text = _QUOTED.sub(lambda quoted: "\n\n\0\n\n" if quoted[0][0] not in '"“' else "\0", passage.text)
    paste = _INTRODUCES_A_PASTE.search(text)
    text = text[: paste.start()] if paste else text
    return [one_line(s) for s in sentences(text) if "\0" not in s] if len(text) <= _LONGEST_TURN else []


def without_pastes(text: str) -> str:
    """Return the turn with a gap for each paste that can be told by its form: a fence, a quotation or a tag."""

    def gap(found: re.Match[str]) -> str:
        is_inline = "\n" not in found[0] and text[text.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
        return found[0] if is_inline and not found[0].startswith("<") else "\0"

    return _SET_OFF.sub(gap, text)


def is_passing(sentence: str) -> bool:
    return _PASSING.search(sentence) is not None


def takes_back(sentence: str) -> bool:
    return _TAKES_BACK.search(sentence) is not None
