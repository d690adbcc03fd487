"""`check-index` and `check-facts` share one course: repair, find, compare with the baseline, print."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click
import orjson

from dream.checks.check_index import find_warnings, index_findings, open_store
from dream.checks.findings import BASELINE, Baseline, Compared, Finding, GateName, in_order
from dream.cli.options import find_workspace, suggesting_own_store
from dream.cli.terminal import Terminal, is_attended, short_path, show, show_encoded_json, show_json
from dream.proof.git.checkout import Checkout
from dream.proof.git.repository import UNREADABLE_HINT
from dream.redact.redactor import Redactor
from dream.store.layout import INDEX
from dream.store.store import Store
from dream.util.errors import DreamError
from dream.util.paths import is_within, resolved
from dream.util.shell import place_options, quoted
from dream.util.text import count
from dream.workspace.project import Project, find_project, own_instruction_files, read_instructions
from dream.workspace.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from dream.changes.change import Change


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
    files: tuple[Path, ...] = ()
    """These instruction files were named."""
    instructions: bool | None = None

    @property
    def checks_own_instructions(self) -> bool:
        return not (self.named_folders or self.files) if self.instructions is None else self.instructions

    @property
    def format(self) -> str:
        usual = "github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text"
        return "json" if self.as_json else self.style or usual

    @property
    def named_folders(self) -> list[Path]:
        return [*self.folders, *filter(None, [self.store])]

    @cached_property
    def found_project(self) -> Project:
        return find_project(self.project)

    @cached_property
    def own_workspace(self) -> Workspace:
        """Return the workspace of the project's own store, which is checked where none is named."""
        return find_workspace(self.project, None, found=self.found_project)

    def reaching(self, store: Path) -> str:
        """Return the options, each after a space, with which another command reaches this project and store."""
        return place_options(self.project, None) + f" --store {quoted(short_path(store))}" * bool(self.named_folders)


def run_gate(name: GateName, options: GateOptions) -> int:
    folders = _folders(name, options)
    if len(folders) <= 1:
        status, result = _check(name, folders[0], options, is_alone=True) if folders else _check_files(options)
        if options.as_json:
            show_json(result)
        return status
    worst, results = 0, {}
    for folder in folders:
        try:
            status, results[str(folder)] = _check(name, folder, options, is_alone=False)
            options = replace(options, files=(), instructions=False)  # They have been checked with this store.
        except DreamError as error:
            show(f"Error: {error}\n{error.hint}".rstrip(), err=True)
            status, results[str(folder)] = 2, {"error": str(error)}
        worst = max(worst, status)
    if options.as_json:
        show_json({"stores": results})
    return worst


class _IndexGate:
    name: GateName = "index"

    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._workspace, self._store = workspace, store

    def findings(self, *, with_warnings: bool) -> list[Finding]:
        budget, patterns = self._workspace.budget, self._workspace.settings.redact
        warnings = find_warnings(self._store, budget, patterns) if with_warnings else []
        return in_order(index_findings(self._store) + warnings)

    def repairs(self) -> "list[Change]":
        from dream.decide.fix import safe_index_repairs

        return safe_index_repairs(self._store, Checkout(self._workspace.project.root))

    def as_json(self, faults: list[Finding]) -> dict[str, object]:
        codes = ("unindexed", "dead", "duplicate")
        return {code: sorted({fault.path for fault in faults if fault.code == code}) for code in codes}

    def scope(self) -> str:
        return count(len(self._store.notes()), "note")

    def all_clear(self) -> str:
        return f"The index is sound: {self.scope()}, none missing or listed twice, and no dead link."

    def advice(self, where: str) -> str:
        return f"`dream run --backend rules{where}` proposes repairs for you to review."


class _FactsGate:
    name: GateName = "facts"

    def __init__(self, workspace: Workspace, store: Store | None, options: GateOptions) -> None:
        from dream.checks.check_facts import open_checkout

        self._workspace, self._store, root = workspace, store, workspace.project.root
        self._checkout = open_checkout(workspace.project, store)
        self._named = read_instructions(root, options.files, workspace.store_path)
        self._instructions = self._named | (workspace.instruction_files() if options.checks_own_instructions else {})

    def findings(self, *, with_warnings: bool) -> list[Finding]:
        from dream.checks.check_facts import check_facts

        store, checkout = self._store, self._checkout
        found = check_facts(store, checkout, self._instructions, named=self._named, paths_only=not with_warnings)
        if not checkout.is_readable:
            show(f"Git cannot read all of the history, so some warnings may be missing. {UNREADABLE_HINT}", err=True)
        return [finding for finding in found if with_warnings or not finding.is_warning]

    def repairs(self) -> "list[Change]":
        from dream.decide.fix import safe_fact_repairs

        found = [finding for finding in self.findings(with_warnings=False) if not finding.in_instructions]
        redactor = Redactor(self._workspace.settings.redact)
        return safe_fact_repairs(self._store, self._checkout, found, redactor) if self._store else []

    def as_json(self, faults: list[Finding]) -> dict[str, object]:
        places = dict.fromkeys(
            (fault.file, fault.line, fault.path, fault.probe.renamed_to.rstrip("/") or None)
            for fault in faults
            if fault.probe
        )
        return {"stale": [dict(zip(("note", "line", "path", "renamed_to"), place, strict=True)) for place in places]}

    def scope(self) -> str:
        notes = [count(len(self._store.notes()), "note")] if self._store else []
        return " and ".join(notes + [count(len(self._instructions), "instruction file")] * bool(self._instructions))

    def all_clear(self) -> str:
        return f"Git shows nothing stale in {self.scope()}."

    def advice(self, where: str) -> str:
        if self._store:
            return f"`dream run{where}` proposes corrections."
        return "Correct the text, or use --write-baseline."


def _folders(name: GateName, options: GateOptions) -> list[Path]:
    """Return the stores to check. There are none where instruction files are all that is named, or all that exists."""
    for file in options.files:
        _require_instruction_file(file, options.found_project)
    named = options.named_folders
    if not named and not options.files:
        own, root = options.own_workspace, options.found_project.root
        may_do_without = name == "facts" and options.checks_own_instructions and own_instruction_files(root)
        named = [] if may_do_without and INDEX not in own.open_store() else [own.store_path]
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


def _require_instruction_file(file: Path, project: Project) -> None:
    if not file.is_file():
        raise DreamError(
            f"There is no file {file}.", "Name an instruction file, such as AGENTS.md, or a store's folder."
        )
    if not is_within(file, project.root):
        raise DreamError(f"{file} lies outside the project {project.root}.", "Name its project with --project DIR.")


def _check(name: GateName, folder: Path, options: GateOptions, *, is_alone: bool) -> tuple[int, dict[str, object]]:
    """Check one store and print what was found. Return the exit status and the store's JSON."""
    # The dream.toml of the repository that holds an index counts wherever the command runs.
    takes_its_settings = name == "index" and not options.project
    holder = _repository_of(folder, options.found_project) if takes_its_settings or options.format == "github" else None
    if takes_its_settings and holder and holder != options.found_project and (holder.root / "dream.toml").is_file():
        workspace = find_workspace(holder.root, folder, found=holder)
    elif options.named_folders:
        workspace = find_workspace(options.project, folder, found=options.found_project)
    else:
        workspace = options.own_workspace

    def gate_of(store: Store) -> _IndexGate | _FactsGate:
        return _IndexGate(workspace, store) if name == "index" else _FactsGate(workspace, store, options)

    with suggesting_own_store(workspace):
        store = open_store(folder)
    baseline = _baseline(folder, options)
    if options.fix:
        store = workspace.open_store()
        _fix(gate_of(store).repairs(), workspace, store, options)
        store = workspace.open_store()
    printer = _Printer(folder, holder, workspace, options.strict)
    return _report(gate_of(store), baseline, printer, options, is_alone=is_alone)


def _check_files(options: GateOptions) -> tuple[int, dict[str, object]]:
    """Check instruction files with no store. The project's root stands in for its folder."""
    project = options.found_project
    workspace = open_workspace(options.project, project.root, found=project)
    gate, printer = _FactsGate(workspace, None, options), _Printer(project.root, project, workspace, options.strict)
    return _report(gate, _baseline(project.root, options), printer, options, is_alone=True)


def _baseline(folder: Path, options: GateOptions) -> Baseline:
    path = options.baseline or folder / BASELINE
    is_used = path.exists() or (options.baseline and not options.write_baseline)
    return Baseline.load(path) if is_used and not options.no_baseline else Baseline()


def _report(
    gate: _IndexGate | _FactsGate, baseline: Baseline, printer: "_Printer", options: GateOptions, *, is_alone: bool
) -> tuple[int, dict[str, object]]:
    # One store's plain JSON has no place for warnings, so no note is read for them.
    with_warnings = not (options.as_json and is_alone) or options.strict or options.write_baseline
    findings = gate.findings(with_warnings=with_warnings)
    if options.write_baseline:
        path = options.baseline or printer.store / BASELINE
        baseline = _baseline(printer.store, options)  # The other gate may have written its part meanwhile.
        baseline.accept(findings, gate.name)
        baseline.save(path)
        written = count(len(findings), "finding")
        show(f"Wrote {written} to {short_path(path)}. Commit it, and only new ones fail.", err=True)
    compared = baseline.compare(findings, gate.name)
    warnings = [finding for finding in compared.new if finding.is_warning]
    result = gate.as_json([finding for finding in compared.new if not finding.is_warning])
    if options.format == "json" and is_alone:
        printer.as_text(warnings, err=True)
    elif options.format == "json":
        result["warnings"] = list(map(printer.as_record, warnings))
    elif options.format == "jsonl":
        printer.as_json_lines(compared.new)
    else:
        (printer.as_annotations if options.format == "github" else printer.as_text)(compared.new)
        show(("" if is_alone else f"{short_path(printer.store)}: ") + _summary(gate, compared, printer.store, options))
    return int(len(compared.new) > (0 if options.strict else len(warnings))), result


def _repository_of(folder: Path, known: Project) -> Project | None:
    """Return the checkout that holds the folder. Git is not asked again if that is the known one."""
    real = resolved(folder)
    nearest = next((above for above in (real, *real.parents) if os.path.lexists(above / ".git")), None)
    if not nearest or not real.is_dir():
        return None
    holder = known if nearest == known.root else find_project(real)
    return holder if holder.has_git else None


def _fix(repairs: "list[Change]", workspace: Workspace, store: Store, options: GateOptions) -> None:
    from dream.decide.fix import fix

    # Where nobody can be asked, as in a commit hook, --fix is itself the yes.
    terminal = Terminal(options.yes or not is_attended(), keeps_stdout_free=options.format != "text")
    if made := fix(workspace, store, repairs, terminal):
        where = options.reaching(workspace.store_path)
        terminal.say(f"Made {count(len(made), 'repair')}. `dream undo{where}` takes that back.")


def _summary(gate: _IndexGate | _FactsGate, compared: Compared, store: Path, options: GateOptions) -> str:
    faults = [finding for finding in compared.new if not finding.is_warning]
    warnings = len(compared.new) - len(faults)
    if faults:
        also = f" and {count(warnings, 'warning')}" if warnings else ""
        parts = [f"{count(len(faults), 'problem')}{also} in {gate.scope()}."]
        if all(fault.in_instructions for fault in faults):
            parts.append("`--fix` never edits an instruction file.")
        else:
            parts.append("None of these has a safe repair." if options.fix else "`--fix` makes the safe repairs.")
        parts.append(gate.advice(options.reaching(store)))
    elif warnings and options.strict:
        parts = [f"Failed on {count(warnings, 'warning')} in {gate.scope()}, because of --strict."]
        parts.append("Mend what is listed, or accept it with --write-baseline.")
    elif compared.known or (warnings and gate.name == "facts"):
        parts = [f"No {'new ' * bool(compared.known)}problem in {gate.scope()}."]
    else:
        parts = [gate.all_clear()]
    if warnings and faults and options.strict:
        parts.append("With --strict, warnings fail too.")
    elif warnings and not (faults or options.strict):
        parts.append(f"{count(warnings, 'warning')}; only --strict fails on warnings.")
    if compared.known:
        parts.append(f"The baseline accepts {count(compared.known, 'older finding')}.")
    if compared.mended:
        entries = count(compared.mended, "entry", "entries")
        parts.append(f"{entries} of the baseline can go; --write-baseline does that.")
    return " ".join(parts)


class _Printer:
    """The printer shows a gate's findings to a person, a script or GitHub. The `repository` holds the store."""

    def __init__(self, store: Path, repository: Project | None, workspace: Workspace, strict: bool) -> None:
        self.store, self._repository, self._strict = store, repository, strict
        self._project, self._redactor = workspace.project, Redactor(workspace.settings.redact)

    def as_text(self, findings: list[Finding], *, err: bool = False) -> None:
        """Print the findings grouped by cause, the cause that explains most first."""
        groups: dict[str, list[Finding]] = {}
        for finding in findings:
            groups.setdefault(finding.cause, []).append(finding)
        for cause, group in sorted(groups.items(), key=lambda item: (bool(item[0]), -len(item[1]))):
            if cause:
                show(self._safe(f"{cause}: {count(len(group), 'place')}"), err=err, bold=True)
            for finding in group:
                kind = "warning: " if finding.is_warning else ""
                place = f"{short_path(self._folder_of(finding) / finding.file)}:{finding.line}"
                show("  " * bool(cause) + self._safe(f"{place}: {kind}{finding.problem}; {finding.remedy}"), err=err)

    def as_annotations(self, findings: list[Finding]) -> None:
        """Print GitHub annotations, whose paths start at the repository's root wherever the command ran."""
        store, root = resolved(self.store), self._repository.root if self._repository else resolved(Path.cwd())
        for finding in findings:
            file = (
                finding.file
                if finding.in_instructions
                else Path(os.path.relpath(store / finding.file, root)).as_posix()
            )
            cause = f" Cause: {finding.cause}." if finding.cause else ""
            message = self._safe(f"{file}:{finding.line}: {finding.problem}; {finding.remedy}.{cause}")
            name = _escaped(file).replace(":", "%3A").replace(",", "%2C")
            properties = f"file={name},line={finding.line},title=dream {finding.code}"
            show(f"::{self._level(finding)} {properties}::{_escaped(message)}")

    def as_json_lines(self, findings: list[Finding]) -> None:
        for finding in findings:
            show_encoded_json(orjson.dumps(self.as_record(finding)) + b"\n")

    def as_record(self, finding: Finding) -> dict[str, object]:
        texts = {name: getattr(finding, name) for name in ("code", "file", "path", "problem", "remedy", "cause")}
        fields = {"store": str(self._folder_of(finding)), "level": self._level(finding), **texts}
        return {name: self._safe(text) for name, text in fields.items()} | {"line": finding.line}

    def _folder_of(self, finding: Finding) -> Path:
        return self._project.root if finding.in_instructions else self.store

    def _level(self, finding: Finding) -> str:
        return "warning" if finding.is_warning and not self._strict else "error"

    def _safe(self, text: str) -> str:
        return self._redactor.clean_printable(text).replace("\n", " ")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
