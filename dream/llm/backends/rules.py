"""The `rules` back end proposes only what git shows, and needs no model."""

import posixpath
from dataclasses import replace

from dream.llm.protocol import BackendOptions, Material, Reply, Request, Traits
from dream.proof.context import Context
from dream.schema.answers import Analysis, Arrangement, Edit, Operation, Probe, Remark
from dream.schema.evidence import ProbeResult, StaleClaim, after_moves, moves_as_reason
from dream.store.layout import IN_PROJECT
from dream.store.markdown.index import index_of
from dream.store.markdown.note import note_of
from dream.util.records import plain
from dream.util.text import count
from dream.util.words import specifics


class RulesBackend:
    def __init__(self, options: BackendOptions) -> None:
        self.traits = Traits("rules", is_model=False)

    def answer(self, request: Request) -> Reply:
        if request.stage == "analyze" and request.material:
            return Reply(plain(_analyze(request.material)))
        # Code settles the conflicts and fits the index for every back end.
        summary = "No model read the sources: these changes come from fixed rules."
        return Reply(plain(Arrangement(summary, [], [], [])))


def _analyze(material: Material) -> Analysis:
    analysis = Analysis("", [], [], [])
    in_unit = {passage.source for passage in material.passages if passage.speaker == "note"}
    # A name with no folder, which git knows only from a subfolder, may mean another file.
    paths = [s for s in material.context.stale if s.kind == "path" and (s.is_certain or not s.result.place)]
    for path in sorted(in_unit & {stale.note for stale in paths}):
        found = [stale for stale in paths if stale.note == path]
        if path.startswith(IN_PROJECT):
            analysis.operations += _following_moves("amend", path, found)
        else:
            _follow_git(path, material.context, found, analysis)
    changes, turns = count(len(analysis.operations), "change"), count(len(material.passages), "turn")
    analysis.summary = f"Fixed rules found {changes} in {turns}; no model read them."
    return analysis


def _follow_git(path: str, context: Context, found: list[StaleClaim], analysis: Analysis) -> None:
    note = note_of(context.store, path)
    labels = list(map(context.redactor.clean_printable, (index_of(context.store).blurb_of(path), note.description)))
    results = list(dict.fromkeys(stale.result for stale in found))
    deleted = [result for result in results if result.outcome == "deleted"]
    subject = next((result for result in deleted if _is_subject(result, labels)), None)
    if subject and not note.is_rule:
        reason = f"It is about {subject.path}, which git shows deleted."
        analysis.operations.append(Operation("retire", path, reason, probes=[Probe(subject.path)]))
        return
    analysis.thin += [
        Remark("unclear", path, f"It names a path that is gone: {result.describe()}.") for result in deleted
    ]
    hook, description = (after_moves(label, results) for label in labels)
    analysis.operations += [
        replace(operation, hook=hook, description=description) for operation in _following_moves("update", path, found)
    ]


def _following_moves(action: str, path: str, found: list[StaleClaim]) -> list[Operation]:
    moved = [stale for stale in found if stale.result.renamed_to]
    moves = sorted(dict.fromkeys(stale.result for stale in moved), key=lambda result: -len(result.path))
    named = dict.fromkeys(stale.sentence for stale in moved if stale.sentence)
    edits, probes = [Edit(text, after_moves(text, moves)) for text in named], [Probe(move.path) for move in moves]
    return [Operation(action, path, moves_as_reason(moves), edits=edits, probes=probes)] if moves else []


def _is_subject(result: ProbeResult, labels: list[str]) -> bool:
    """Return whether the blurb or description names this file, and no other that may still be there."""
    named = {name.removeprefix("./").rstrip("/") for name in specifics("\n".join(labels))}
    files = {name for name in named if "/" in name or posixpath.splitext(name)[1][1:].isalpha()}
    own = {result.path, posixpath.basename(result.path)}
    return bool(named & own) and files <= own
