"""Each of these commands exits 1 when it finds a fault."""

from pathlib import Path
from typing import Any

import click

from dream.cli import options
from dream.cli.terminal import show, show_json
from dream.util.text import count

_store_gate = options.together(
    click.option("--strict", is_flag=True, help="Fail on warnings too."),
    click.option("--fix", is_flag=True, help="Make the safe repairs; `dream undo` takes them back."),
    click.option("--write-baseline", is_flag=True, help="Accept what is found now, so that only new faults fail."),
    click.option(
        "--baseline",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help="The baseline; by default .dream-baseline.json in the store.",
    ),
    click.option("--no-baseline", is_flag=True, help="Also report what the baseline accepts."),
    click.option(
        "--format",
        "style",
        type=click.Choice(["text", "github", "jsonl"]),
        help="By default text, or github (annotations) in GitHub Actions.",
    ),
    options.yes,
    options.as_json,
    options.place,
)


@click.command("check-index")
@click.argument("folders", metavar="[STORE]...", type=options.FOLDER, nargs=-1)
@_store_gate
def check_index(**given: Any) -> int:
    """Find unindexed notes, dead links and double entries.

    Warns of entries past what the harness loads, an index over its budget, a note linked twice, dead links inside
    notes, and secrets.
    """
    from dream.cli.store_checks import GateOptions, run_gate

    return run_gate("index", GateOptions(**given))


@click.command("check-facts")
@click.argument("paths", metavar="[STORE|FILE]...", type=options.FOLDER, nargs=-1)
@click.option(
    "--instructions/--no-instructions",
    default=None,
    help="Warn of the project's own instruction files too; the default if nothing is named.",
)
@_store_gate
def check_facts(paths: tuple[Path, ...], **given: Any) -> int:
    """Find paths, names, values and commands that git shows stale.

    Checks stores, and instruction files such as AGENTS.md. A stale path fails; the other kinds are warnings. Probes the
    checkout, uncommitted changes included, and needs its whole history.
    """
    from dream.cli.store_checks import GateOptions, run_gate
    from dream.store.layout import INDEX

    files = tuple(p for p in paths if p.name != INDEX and (p.is_file() or (p.suffix == ".md" and not p.is_dir())))
    folders = tuple(path for path in paths if path not in files)
    return run_gate("facts", GateOptions(folders=folders, files=files, **given))


@click.command()
@click.argument("folder", metavar="RUN", type=options.FOLDER)
@options.as_json
@options.place
def verify(folder: Path, as_json: bool, project: Path | None, store: Path | None) -> int:
    """Check that every source of RUN has an answer worth reading."""
    from dream.checks.verify import verify
    from dream.schema.corpus import describe_problems
    from dream.util.paths import resolved
    from dream.workspace.run import Run

    run = Run(resolved(folder))
    if project or store:
        run.workspace(project, store)
    gaps, manifest = verify(run), run.manifest
    partial = [source.label for source in manifest.sources if not source.whole]
    if as_json:
        show_json({"ok": not gaps, "gaps": gaps, "partial": partial})
    elif gaps:
        unread = [source for source in manifest.sources if source.unread]
        paths = {source.path for source in unread}
        missing = [gap for gap in gaps if gap.subject not in paths]
        for gap in missing:
            show(f"{gap.subject}: {gap.problem}")
        for line in describe_problems(unread):
            show(line)
        advice = f"`dream run --out {run.argument}` does only what is missing."
        show(f"{count(len(gaps), 'gap')}. {advice if missing else 'Every unit has an answer.'}")
    else:
        sizes = f"{count(len(manifest.units), 'unit')} from {count(len(manifest.sources), 'source')}"
        show(f"Every unit has an answer: {sizes}, {len(partial)} of them read in part.")
    return int(bool(gaps))
