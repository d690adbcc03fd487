"""Runs a store gate over its stores: repair, find, sift through the baseline, print."""

import os
from dataclasses import dataclass
from pathlib import Path

import click

from dream.base.errors import DreamError
from dream.base.git import git_root
from dream.base.paths import resolved
from dream.base.secrets import Redactor
from dream.base.shell import quoted
from dream.base.text import count
from dream.cli.findings import Printer, near
from dream.cli.places import find_workspace, recovered
from dream.cli.store_gates import StoreGate
from dream.cli.terminal import Terminal, is_attended, show, show_json
from dream.gates.baseline import BASELINE, Baseline, Sifted, load_baseline, sift, write_baseline
from dream.gates.check_index import open_store
from dream.store.folder import Store
from dream.store.layout import INDEX
from dream.workspace.workspace import Workspace, open_workspace


@dataclass(frozen=True)
class GateOptions:
    folders: tuple[Path, ...]
    strict: bool
    fix: bool
    write_baseline: bool
    baseline: Path | None
    no_baseline: bool
    style: str | None
    yes: bool
    as_json: bool
    project: Path | None
    store: Path | None

    @property
    def format(self) -> str:
        usual = "github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text"
        return "json" if self.as_json else self.style or usual


def run_gate(kind: type[StoreGate], options: GateOptions) -> int:
    folders = _folders(options)
    if len(folders) == 1:
        status, result = _check(kind, folders[0], options, is_alone=True)
        if options.as_json:
            show_json(result)
        return status
    worst, results = 0, {}
    for folder in folders:
        try:
            status, results[str(folder)] = _check(kind, folder, options, is_alone=False)
        except DreamError as error:
            show(f"Error: {error}\n{error.hint}".rstrip(), err=True)
            status, results[str(folder)] = 2, {"error": str(error)}
        worst = max(worst, status)
    if options.as_json:
        show_json({"stores": results})
    return worst


def _folders(options: GateOptions) -> list[Path]:
    named = [*options.folders, *filter(None, [options.store])] or [find_workspace(options.project, None).store_path]
    folders: dict[Path, Path] = {}
    for path in named:
        folder = path.parent if path.name == INDEX and path.is_file() else path
        folders.setdefault(resolved(folder), folder)
    if options.as_json and options.style:
        raise click.UsageError("Give --json or --format, not both.")
    if options.no_baseline and (options.baseline or options.write_baseline):
        raise click.UsageError("--no-baseline cannot go with --baseline or --write-baseline.")
    if options.baseline and len(folders) > 1:
        raise click.UsageError(f"--baseline serves one store. Leave it out, and each uses its own {BASELINE}.")
    return list(folders.values())


def _check(kind: type[StoreGate], folder: Path, options: GateOptions, is_alone: bool) -> tuple[int, dict[str, object]]:
    workspace = recovered(open_workspace(options.project or _settings_home(kind, folder), folder))
    store = open_store(folder)
    path = options.baseline or folder / BASELINE
    is_used = path.exists() or (options.baseline and not options.write_baseline)
    baseline = load_baseline(path) if is_used and not options.no_baseline else Baseline()
    if options.fix:
        store = _fix(kind, workspace, options)
    gate = kind(workspace, store)
    # One store's plain JSON has no place for warnings, so no note is read for them.
    with_warnings = not (options.as_json and is_alone) or options.strict or options.write_baseline
    findings = gate.findings(with_warnings)
    if options.write_baseline:
        write_baseline(path, gate.name, findings)
        baseline = load_baseline(path)
        show(f"Wrote {count(len(findings), 'finding')} to {near(path)}. Commit it, and only new ones fail.", err=True)
    sifted = sift(findings, baseline, gate.name)
    printer = Printer(folder, options.strict, Redactor(workspace.settings.redact))
    warnings = [finding for finding in sifted.new if finding.is_warning]
    result = gate.as_json([finding for finding in sifted.new if not finding.is_warning])
    if options.format == "json" and is_alone:
        printer.as_text(warnings, err=True)
    elif options.format == "json":
        result["warnings"] = list(map(printer.as_record, warnings))
    elif options.format == "jsonl":
        printer.as_json_lines(sifted.new)
    else:
        (printer.as_annotations if options.format == "github" else printer.as_text)(sifted.new)
        show(("" if is_alone else f"{near(folder)}: ") + _summary(gate, store, sifted, options))
    return int(len(sifted.new) > (0 if options.strict else len(warnings))), result


def _settings_home(kind: type[StoreGate], folder: Path) -> Path | None:
    """An index is held to the dream.toml of the repository that holds it, wherever the command runs."""
    root = git_root(folder) if kind.name == "index" else None
    return root if root and (root / "dream.toml").is_file() else None


def _fix(kind: type[StoreGate], workspace: Workspace, options: GateOptions) -> Store:
    from dream.apply.fix import fix

    # Where nobody can be asked, as in a commit hook, --fix is itself the yes.
    terminal = Terminal(options.yes or not is_attended(), keeps_stdout_free=options.format != "text")
    store = workspace.open_store()
    if made := fix(workspace, store, kind(workspace, store).repairs(), terminal):
        where = f" --store {quoted(near(workspace.store_path))}" if options.folders or options.store else ""
        terminal.say(f"Made {count(len(made), 'repair')}. `dream undo{where}` takes that back.")
    return workspace.open_store()


def _summary(gate: StoreGate, store: Store, sifted: Sifted, options: GateOptions) -> str:
    warnings = sum(finding.is_warning for finding in sifted.new)
    faults, notes = len(sifted.new) - warnings, count(len(store.notes()), "note")
    if faults:
        parts = [f"{count(faults, 'problem')} in {notes}."]
        parts += ["None of these has a safe repair." if options.fix else "`--fix` makes the safe repairs.", gate.advice]
    else:
        parts = [f"No new problem in {notes}." if sifted.known else gate.all_clear()]
    if warnings:
        parts.append(count(warnings, "warning") + (", which --strict makes a failure." if options.strict else "."))
    if sifted.known:
        parts.append(f"The baseline accepts {count(sifted.known, 'older finding')}.")
    if sifted.mended:
        parts.append(f"{count(sifted.mended, 'entry', 'entries')} of the baseline can go; --write-baseline does that.")
    return " ".join(parts)
