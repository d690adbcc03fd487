"""Lists the findings for the organizer, in slices by time where one call cannot hold them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dream.changes.change import Change
from dream.changes.wording import describe_change, describe_signal
from dream.proof.context import Context
from dream.proof.stale.find import removed_paths
from dream.schema.evidence import Signal, weightiest
from dream.util.words import terms

_LOOK_UPS_A_REMARK, _FOUND_A_REMARK = 3, 1_200
_QUOTES_A_PROPOSAL = 2


@dataclass(frozen=True)
class Item:
    """An item is a proposal or a remark, with the text that the organizer is shown."""

    finding: Change | Signal
    text: str

    @classmethod
    def of(cls, finding: Change | Signal, context: Context, room: int = _FOUND_A_REMARK) -> "Item":
        """`room` is for what a remark's look-ups find."""
        if isinstance(finding, Change):
            gone = (f"git: {path.describe()}" for path in removed_paths(finding.wording.text, context.repository))
            # Code has checked the evidence, and the second reader will see all of it.
            in_brief = finding.but(evidence=weightiest(finding.evidence, _QUOTES_A_PROPOSAL))
            lines = [f"PROPOSAL {finding.id}", *describe_change(in_brief, with_ids=True), *gone]
            lines += _not_on_default_branch(finding, context)
        else:
            lookups = finding.lookups[:_LOOK_UPS_A_REMARK] if context.shows_source else []
            found = (context.source_files.look_up(lookup, room // len(lookups)) for lookup in lookups)
            lines = ["REMARK", *describe_signal(finding, with_ids=True), *"\n".join(found).splitlines()]
        return cls(finding, "\n  ".join(lines))

    @classmethod
    def earlier(cls, finding: Change | Signal) -> "Item":
        """Return an item for what an earlier call kept or left open. A kept change is shown without its evidence."""
        if isinstance(finding, Change):
            lines = [f"PROPOSAL {finding.id} (kept so far)", *describe_change(finding.but(evidence=[], reason=""))]
        else:
            lines = ["REMARK from an earlier dream or stretch", *describe_signal(finding, with_ids=True)]
        return cls(finding, "\n  ".join(lines))


def _not_on_default_branch(change: Change, context: Context) -> Iterator[str]:
    """Name the code that a change learnt on a branch, if that was never merged and the default branch lacks it."""
    repository, branches = context.repository, sorted({item.branch for item in change.evidence})
    unmerged = [branch for branch in branches if context.branches.standing(branch) != "merged"]
    spans = dict.fromkeys(re.findall(r"`([^`\n]+)`", change.wording.text) if unmerged and not change.any_branch else ())
    if absent := [span for span in spans if not repository.has(span) and not repository.mentions(span)]:
        yield f"git: no merge of {', '.join(unmerged)}, and {repository.branch} nowhere has `{'`, `'.join(absent)}`"


def listing(items: Iterable[Item]) -> str:
    return "\n\n".join(item.text for item in sorted(items, key=lambda item: item.finding.time)) or "Nothing."


def size_of(items: Iterable[Item]) -> int:
    return sum(len(item.text) + 2 for item in items)


def by_time(items: list[Item], room: int) -> Iterator[list[Item]]:
    """Yield all the items at once if they fit, or else in slices that leave room for what came before each."""
    room = room if size_of(items) <= room * 9 // 10 else room * 3 // 5
    part, size = list[Item](), 0
    for item in sorted(items, key=lambda item: item.finding.time):
        if part and size + size_of([item]) > room:
            yield part
            part, size = [], 0
        part.append(item)
        size += size_of([item])
    yield part


def closest(items: Iterable[Item], text: str, room: int) -> list[Item]:
    """Return as many items as fit, those first whose words the text shares most."""
    words, chosen = terms(text), []
    for item in sorted(items, key=lambda item: -len(terms(item.text) & words) / (len(terms(item.text)) + 1)):
        if size_of([item]) <= room:
            chosen.append(item)
            room -= size_of([item])
    return chosen
