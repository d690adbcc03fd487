"""Makes a proposal of an answer, and saves it both as data and as a page to read."""

from dataclasses import replace

from dream.base import records
from dream.base.files import write_private
from dream.base.text import one_line, printable
from dream.changes.drafting import Drafted, find_quote
from dream.changes.wording import describe_change, describe_signal
from dream.data.answers import Analysis, parse_answer, scrubbed
from dream.data.evidence import Signal
from dream.data.manifest import Unit
from dream.data.turns import PROVES_NOTHING
from dream.models.protocol import Traits
from dream.proof.context import Context
from dream.proof.quotes import QuoteBook
from dream.workspace.proposal import Proposal, Sections
from dream.workspace.run import Run


def make_proposal(
    unit: Unit, answer: Analysis, verdicts: list[Drafted], book: QuoteBook, traits: Traits, context: Context
) -> Proposal:
    answer = parse_answer(scrubbed(answer, context.redactor), Analysis)
    proposal = Proposal(unit.id, unit.sha256, traits.name, traits.model, Sections.of(answer))
    proposal.changes = [verdict.change for verdict in verdicts if verdict.change]
    proposal.unproven = [verdict.setback(unit.label, context) for verdict in verdicts if not verdict.change]
    for remark in answer.thin:
        found = (find_quote(quote, book, context.store) for quote in remark.quotes)
        evidence = [item for item in found if item and item.speaker not in PROVES_NOTHING]
        signal = Signal(remark.kind.lower(), one_line(remark.subject, 200), one_line(remark.detail, 500), evidence)
        proposal.signals.append(signal if evidence else replace(signal, kind="unclear"))
    return proposal


def save_proposal(run: Run, unit: Unit, proposal: Proposal) -> None:
    write_private(run.proposal_path(unit).with_suffix(".md"), _as_page(unit, proposal), durable=False)
    records.save(run.proposal_path(unit), proposal, durable=False)


def _as_page(unit: Unit, proposal: Proposal) -> str:
    updated, retired, added = list[str](), list[str](), list[str]()
    for change in proposal.changes:
        section = updated if change.footprint().edits else retired if change.footprint().removes else added
        section.append("\n  ".join(describe_change(change)))
    sections = {
        "Store health": [one_line(remark) for remark in proposal.answer.health],
        "Entries to update": updated,
        "Entries to retire": retired,
        "Facts missing from the store": added,
        "Where the evidence was too thin": [
            *("\n  ".join(describe_signal(signal)) for signal in proposal.signals),
            *(f"Unproven: {setback.action} {setback.note}: {setback.why}" for setback in proposal.unproven),
        ],
    }
    parts = [f"# {unit.label}", one_line(proposal.answer.summary)]
    for title, items in sections.items():
        parts += [f"## {title}", "\n".join(f"- {item}" for item in items) or "Nothing."]
    return printable("\n\n".join(parts)) + "\n"
