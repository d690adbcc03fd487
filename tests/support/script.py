"""What a scripted model answers."""

import json
import re

OWNERS_UNIT = "all that the owner said"


def op(action, note, *quotes, edit=None, probe=None, **fields):
    """`edit` is (old, new); `probe` is a path, or (path, text)."""
    probes = (
        [] if not probe else [{"path": probe}] if isinstance(probe, str) else [{"path": probe[0], "text": probe[1]}]
    )
    edits = [{"old": edit[0], "new": edit[1]}] if edit else []
    quoted = [{"turn": 0, "text": text} for text in quotes]
    return {
        "action": action,
        "note": note,
        "reason": "Scripted.",
        "quotes": quoted,
        "probes": probes,
        "edits": edits,
    } | fields


def remark(kind, subject, *quotes):
    return {"kind": kind, "subject": subject, "detail": "", "quotes": [{"turn": 0, "text": text} for text in quotes]}


def source_of(prompt):
    return prompt.partition("# The source")[2].rpartition("# Your task")[0]


def session_of(prompt):
    """The source, unless it is the second copy of the owner's turns."""
    return "" if OWNERS_UNIT in source_of(prompt) else source_of(prompt)


def cases_in(prompt):
    """What the second reader is shown, by the id of the change."""
    pieces = re.split(r"(?m)^# Change (\w+)$", prompt.rpartition("# Your task")[0])[1:]
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def evidence_id(prompt, words):
    return re.search(rf"\[(e\w+)\] [^\n]*{re.escape(words)}", prompt)[1]


def proposal_id(prompt, words):
    return next(block.split()[0] for block in prompt.split("PROPOSAL ")[1:] if words in block.partition("\n\n")[0])


class Script:
    """Answers each analyzer with the operations whose cue stands in its source, and nothing otherwise."""

    def __init__(self):
        self.cued = []
        self.organizer = lambda prompt: {}
        self.trimmer = lambda prompt: {}
        self.repairer = lambda prompt: []
        self.reader = lambda case: "supported"
        """The second reader's verdict, or fields of its answer, given all that it is shown of one change."""

    def on(self, cue, *items):
        self.cued.append((cue, items))

    def on_store(self, *items):
        self.on("the store's own notes", *items)

    def answer(self, stage, prompt):
        if stage == "organize":
            return {"summary": "Organized.", "drop": [], "operations": [], "groups": []} | self.organizer(prompt)
        if stage == "trim":
            return {"moves": [], "entries": [], "groups": []} | self.trimmer(prompt)
        if stage == "repair":
            return {"repairs": self.repairer(prompt)}
        if stage == "second-reading":
            cases = cases_in(prompt).items()
            return {"readings": [_reading(n, self.reader(c)) for n, c in cases]}
        items = [item for cue, cued in self.cued if cue in source_of(prompt) for item in cued]
        operations, remarks = ([item for item in items if key in item] for key in ("action", "kind"))
        return {"summary": "Read it all.", "health": [], "operations": operations, "thin": remarks}


def schema_in(prompt):
    return json.loads(prompt.rpartition("of this schema:\n")[2])


def stage_of(schema):
    marks = {"drop": "organize", "moves": "trim", "repairs": "repair", "readings": "second-reading"}
    return next((stage for key, stage in marks.items() if key in schema["required"]), "analyze")


def _reading(change, answer):
    fields = answer if isinstance(answer, dict) else {"verdict": answer}
    return {"change": change, "why": "As scripted.", "shown": ""} | fields
