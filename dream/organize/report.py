"""Sums up a plan for its readers: in the terminal, in report.md and in report.html."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dream.changes.change import Change
from dream.changes.describe import attribution, describe_change, describe_reading, worth_showing
from dream.changes.replay import replay
from dream.proof.context import Context
from dream.redact.redactor import Redactor
from dream.schema.corpus import SourceAccount
from dream.store.diffs import FileDiff, change_diffs
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.loaded import describe_loading, describe_size, measure
from dream.store.store import Store
from dream.util.dates import is_before
from dream.util.files import write_private
from dream.util.text import count, one_line, printable, with_newlines
from dream.workspace.run import Plan, Run
from dream.workspace.workspace import Workspace

_COLD_START_BUDGET = 20_000


@dataclass(frozen=True)
class ReviewGroup:
    name: str
    title: str
    explanation: str
    takes_one_yes: bool = False
    """Its changes may be on hold only because they need a yes, and one yes may cover them all."""


_REVIEW_GROUPS = (
    ReviewGroup("question", "Questions for you", "Only you can settle these. Nothing changes until you choose."),
    ReviewGroup(
        "ask",
        "Needs your yes",
        "Code or the second reader has a doubt. They are applied only if you accept them one by one.",
    ),
    ReviewGroup(
        "unread",
        "On hold, since no model has read them",
        "Judge each by its evidence yourself. The likeliest rules come first.",
    ),
    ReviewGroup("retire", "No longer true", "Each note moves to .closed/, with the date and the reason."),
    ReviewGroup("repeated", "You had to say it again", "The store held these, and the agent missed them."),
    ReviewGroup("update", "Corrected by later evidence", "The old text stays under the note's History."),
    ReviewGroup("said", "New, from your own words", ""),
    ReviewGroup("seen", "New, from output and reports", ""),
    ReviewGroup("merge", "Merged or split", "Every number, path and identifier is kept."),
    ReviewGroup("hook", "Hooks and headings", ""),
    ReviewGroup("moved", "Files that git shows moved", ""),
    ReviewGroup("repair", "Index repairs", "Dead, missing and double entries."),
    # Causes come before their consequences: what is added and ended above decides how much must go below.
    ReviewGroup("shelve", "Taken off the index earlier", "They move to the shelf whole.", takes_one_yes=True),
    ReviewGroup("condense", "Condensed", "The originals move to the shelf whole.", takes_one_yes=True),
    ReviewGroup("shorten", "Shorter entries", "What only the old words said is added to the note."),
    ReviewGroup("move", "From the index into notes", "The text moves word for word.", takes_one_yes=True),
    ReviewGroup("room", "Waiting for room in the index", "Each is written once it fits.", takes_one_yes=True),
    ReviewGroup("spill", "To a sub-index, as the last resort", "The oldest entries go first.", takes_one_yes=True),
    ReviewGroup("wait", "Waiting for a merge", "True only on a branch so far. A later dream looks again."),
)


def by_review_group(changes: Iterable[Change]) -> dict[ReviewGroup, list[Change]]:
    grouped: dict[str, list[Change]] = {group.name: [] for group in _REVIEW_GROUPS}
    for change in changes:
        grouped[_group_of(change)].append(change)  # An unknown group fails here, rather than hide its changes.
    return {group: grouped[group.name] for group in _REVIEW_GROUPS if grouped[group.name]}


def _group_of(change: Change) -> str:
    if change.question:
        return "question"
    takes_one_yes = any(group.takes_one_yes for group in _REVIEW_GROUPS if group.name == change.review_group())
    if takes_one_yes and {"needs-yes", "unread"}.issuperset(change.hold_codes):
        return change.review_group()
    if change.hold_codes in (["unread"], ["no-room"]):
        return change.hold_codes[0].removeprefix("no-")
    is_repeated = change.repeated and change.review_group() != "retire"
    return change.hold or ("repeated" if is_repeated else change.review_group())


class Overview:
    def __init__(self, workspace: Workspace, run: Run, plan: Plan, context: Context) -> None:
        self.workspace, self.run, self.plan = workspace, run, plan
        self.budget, self.spending = workspace.budget, run.spending()
        # A question is put in one dream's report. After that it waits in `review`.
        asked_before = [c for c in plan.changes if c.question and is_before(c.proved_at, run.manifest.created)]
        self.groups = by_review_group(change for change in plan.changes if change not in asked_before)
        self.after, self.diffs = preview(context.store, plan.changes, context)
        self.size_before, self.size_after = measure(context.store), measure(self.after)
        self.loading = describe_loading(context.store, self.after)
        self.with_every_yes = replay(context.store, [change for change in plan.changes if change.hold != "wait"]).store
        if measure(self.with_every_yes) != self.size_after:
            self.loading.append(f"With a yes to all that is on hold: {describe_size(self.with_every_yes)}.")
        self.entries_before, self.entries_after = _entries(context.store), _entries(self.after)
        self.instructions = context.instructions
        self.instruction_characters = sum(len(with_newlines(text)) for text in self.instructions.values())
        self.instruction_lines = sum(len(text.splitlines()) for text in self.instructions.values())

    @property
    def partial_sources(self) -> list[SourceAccount]:
        """Return the sources that lost more than long output, which nearly every session does and the table counts."""
        return [source for source in self.sources if source.problems or source.bad_lines]

    @property
    def sources(self) -> list[SourceAccount]:
        """Return the sources as exported, except that one with a unit left out was not read whole."""
        left_out = self.run.left_out()

        def as_read(source: SourceAccount) -> SourceAccount:
            missed = [f"{name} was not read" for name in source.units if name in left_out]
            return replace(source, whole=False, problems=source.problems + missed) if missed else source

        return list(map(as_read, self.run.manifest.sources))

    @property
    def lanes(self) -> dict[str, list[SourceAccount]]:
        names = {"sessions": "Sessions", "runs": "Run reports", "issues": "Issues", "store": "Notes"}
        sources = self.sources
        return {name: found for lane, name in names.items() if (found := [s for s in sources if s.lane == lane])}

    def cost(self) -> str:
        if self.plan.backend == "agent" and self.run.manifest.units and not self.spending.charges:
            return "dream sent nothing itself, and cannot see what the answering agents used"
        return self.spending.describe(self.plan.backend == "anthropic")

    def tally(self) -> str:
        ready = [change for change in self.plan.changes if not change.hold]
        if not ready:
            return "No change is ready" if self.plan.changes else "Nothing to apply"
        kinds = Counter(change.COUNTED_AS for change in ready)
        by_kind = ", ".join(f"{number} {kind}" for kind, number in kinds.most_common())
        if len(kinds) == 1:
            return f"{count(len(ready), 'change')} ({next(iter(kinds))})"
        return f"{count(len(ready), 'change')}: {by_kind}"


def preview(store: Store, changes: list[Change], context: Context) -> tuple[Store, dict[str, list[FileDiff]]]:
    """Return the store with every change that is not on hold, and each change's own diff."""
    result = replay(store, [change for change in changes if not change.hold])
    made = result.made + [alone for change in changes if change.hold for alone in replay(store, [change]).made]
    return result.store, {change.id: change_diffs(patches, context.redactor) for change, patches in made}


def _entries(store: Store) -> int:
    index = index_of(store)
    return sum(
        store.has_note(entry.link.path) or entry.link.path not in store
        for page in index.pages
        for entry in index.entries_in(page)
    )


def write_reports(overview: Overview, redactor: Redactor) -> None:
    folder = overview.run.folder
    for name in ("report.md", "report.html"):
        template = _environment().get_template(f"{name}.j2")
        page = template.render(
            o=overview, plan=overview.plan, manifest=overview.run.manifest, cold_budget=_COLD_START_BUDGET
        )
        write_private(folder / name, printable(redactor.sweep(page)), durable=False)
    write_private(folder / "MEMORY.new.md", redactor.clean(overview.after.text(INDEX)), durable=False)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=lambda name: ".html" in (name or ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"number": "{:,}".format, "counted": count, "text": _as_markdown_text, "marked": _marked}
    environment.globals |= {
        "attribution": attribution,
        "worth_showing": worth_showing,
        "describe_change": describe_change,
        "describe_reading": describe_reading,
    }
    return environment


def _as_markdown_text(text: str) -> str:
    """Keep users' text from becoming a link, an image or markup where the report is rendered."""
    pieces = re.split(r"((?<![`\\])`[^`\\]+`(?!`))", one_line(text))
    return "".join(
        piece if at % 2 else re.sub(r"[\\`<]|(?<=\])[(\[]", r"\\\g<0>", piece) for at, piece in enumerate(pieces)
    )


def _marked(lines: list[str]) -> list[tuple[str, Markup]]:
    """Return each diff line's sign and HTML, with the changed words marked where one line became another."""
    marked = [(line[0], Markup.escape(line[1:])) for line in lines]
    for at in range(len(lines) - 1):
        if (lines[at][0], lines[at + 1][0]) != ("-", "+"):
            continue
        old, new = (re.findall(r"\w+|\W", line[1:]) for line in lines[at : at + 2])
        matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
        if max(len(old), len(new)) < 1_000 and matcher.ratio() > 0.5:
            opcodes = matcher.get_opcodes()
            marked[at] = "-", _with_marks(old, [(tag, start, end) for tag, start, end, _, _ in opcodes])
            marked[at + 1] = "+", _with_marks(new, [(tag, start, end) for tag, _, _, start, end in opcodes])
    return marked


def _with_marks(words: list[str], parts: list[tuple[str, int, int]]) -> Markup:
    pieces = ((tag, "".join(words[start:end])) for tag, start, end in parts if end > start)
    return Markup().join(text if tag == "equal" else Markup("<mark>{}</mark>").format(text) for tag, text in pieces)
