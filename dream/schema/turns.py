"""Defines a turn, which is one thing said or done in a source."""

from dataclasses import dataclass
from typing import Literal

import msgspec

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
