"""Edits of an agent's settings files: shown first, and never over a change made meanwhile."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dream.base.console import Console
from dream.base.encodings import Encoding, decode
from dream.base.errors import DreamError
from dream.base.files import PRIVATE_FILE, mode_of, replace_file
from dream.base.paths import resolved
from dream.base.secrets import Redactor
from dream.gates.hook import dsh_plugin
from dream.gates.hook.agents import DSH, Agent
from dream.store.diffs import text_diff


@dataclass(frozen=True)
class SettingsEdit:
    agent: Agent
    path: Path
    before: str
    after: str
    """Empty means no file."""


def read_settings(path: Path) -> tuple[str, Encoding]:
    return decode(path.read_bytes()) if path.exists() else ("", Encoding())


def plan_edit(agent: Agent, path: Path, change: Callable[..., str], *arguments: object) -> SettingsEdit:
    before = read_settings(path)[0]
    try:
        return SettingsEdit(agent, path, before, change(before, *arguments))
    except (ValueError, RecursionError) as error:
        raise DreamError(
            f"{path} cannot be edited: {error}. Nothing was written.",
            "Correct that file and run this again, or name only the other agents.",
        ) from None


def carry_out(edits: list[SettingsEdit], scope: str, console: Console, dry_run: bool) -> set[Agent]:
    edits = [edit for edit in edits if edit.after != edit.before]
    for edit in edits:
        if edit.path.name == dsh_plugin.FILE:
            console.say(f"The plugin is to be {'written to' if edit.after else 'removed from'} {edit.path}.")
        else:
            console.show_diff(_diff(edit))
    for edit in [] if dry_run else edits:
        target, (text, encoding) = resolved(edit.path), read_settings(edit.path)
        if text != edit.before:
            raise DreamError(f"{edit.path} changed meanwhile, and was left alone.", "Run this again.")
        if edit.after or edit.path.is_symlink():
            target.parent.mkdir(parents=True, exist_ok=True)
            mode = mode_of(target) or (None if scope == "project" else PRIVATE_FILE)
            replace_file(target, encoding.encode(edit.after or ("[]\n" if edit.agent is DSH else "{}\n")), mode)
        else:
            target.unlink()
            console.say(f"{edit.path} held nothing else, and was deleted.")
    return {edit.agent for edit in edits}


def _diff(edit: SettingsEdit) -> str:
    """Settings hold keys, and an agent may be the one who reads this."""
    name = edit.path.as_posix().lstrip("/")
    return text_diff(edit.before, edit.after, (name, name), Redactor())
