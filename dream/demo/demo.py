"""Builds the fictional project in a temporary folder and really dreams it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dream.decide.apply import Selection, apply
from dream.decide.pending import open_pending
from dream.demo.fiction import build_project, write_sessions, write_store
from dream.llm.choice import ModelChoice
from dream.organize.overview import Overview
from dream.pipeline import dream
from dream.schema.corpus import ExportOptions
from dream.sources import claude_code
from dream.util.errors import Console, DreamError
from dream.util.paths import resolved
from dream.util.text import count
from dream.workspace.workspace import open_workspace

_KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "NO_COLOR", "COLUMNS", "TMPDIR")


def run_demo(console: Console, show_plan: Callable[[Overview], None]) -> Overview:
    if not shutil.which("git"):
        raise DreamError("The demo builds a git history, and git is not installed.", "Install git, then try again.")
    folder = resolved(tempfile.mkdtemp(prefix="dream-demo-"))
    project = folder / "seedbank"
    with _home_at(folder / "home"):
        build_project(project)
        write_sessions(project, claude_code.project_folder(project))
        write_store(claude_code.project_folder(project) / "memory")
        console.say(f"Built a fictional project with a stale memory store in {folder}.")
        workspace = open_workspace(project)
        overview = dream(workspace, ExportOptions(), ModelChoice("rules"), console, folder / "run")
        show_plan(overview)
        changes = overview.plan.changes
        offers = count(sum(bool(change.hold) for change in changes), "offer")
        console.say(f"No model is at hand, so the demo says yes to the {offers}, as you would in `dream review`.\n")
        apply(open_pending(workspace, overview.run), Selection(only=tuple(change.id for change in changes)), console)
    return overview


@contextmanager
def _home_at(home: Path) -> Iterator[None]:
    """Keep the demo away from the user's own settings, transcripts and state."""
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update({name: saved[name] for name in _KEPT_VARIABLES if name in saved})
    os.environ.update(HOME=str(home), USERPROFILE=str(home), GIT_CONFIG_NOSYSTEM="1")
    os.environ.update(XDG_STATE_HOME=str(home / "state"), XDG_CONFIG_HOME=str(home / "config"))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)
