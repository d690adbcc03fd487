"""`dream hook install` puts the hooks into each agent's settings, and `uninstall` takes them out again."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from dream.hooks import settings_text
from dream.hooks.stop import TRIAL_EVENT
from dream.redact.redactor import Redactor
from dream.sources.protocol import harness_home
from dream.store.diffs import text_diff
from dream.util import records
from dream.util.encodings import Encoding, decode
from dream.util.errors import Console, DreamError
from dream.util.files import PRIVATE_FILE, mode_of, replace_file
from dream.util.paths import is_within, resolved, state_home
from dream.util.shell import command_line, is_throwaway, launcher
from dream.util.text import one_line

_TRIAL_SECONDS = 60
_FOUND_FILE = "hook-installs.json"


@dataclass(frozen=True, eq=False)
class _Agent:
    name: str
    title: str
    program: str
    home_variable: str
    user_file: str
    project_files: dict[str, str]
    """These paths are relative to the project, and keyed by scope."""
    next_step: str

    @property
    def home(self) -> Path:
        return harness_home(self.home_variable, f".{self.program}").absolute()

    @property
    def is_present(self) -> bool:
        return self.home.is_dir() or shutil.which(self.program) is not None

    def files(self, project: Path) -> dict[str, Path]:
        return {"user": self.home / self.user_file} | {scope: project / at for scope, at in self.project_files.items()}


_CLAUDE_CODE = _Agent(
    name="claude-code",
    title="Claude Code",
    program="claude",
    home_variable="CLAUDE_CONFIG_DIR",
    user_file="settings.json",
    project_files={"local": ".claude/settings.local.json", "project": ".claude/settings.json"},
    next_step="start a new session. Hooks run only in folders that you have approved in its trust dialog.",
)
_CODEX = _Agent(
    name="codex",
    title="Codex",
    program="codex",
    home_variable="CODEX_HOME",
    user_file="hooks.json",
    project_files={"project": ".codex/hooks.json"},
    next_step="start `codex` and approve the hooks when it asks you to trust them. "
    "Until then it skips them without a word.",
)
_DSH = _Agent("dsh", "DeepSeek Harness", "dsh", "DSH_HOME", "cordis.patch.yml", {}, "restart it. It needs no approval.")
_AGENTS = (_CLAUDE_CODE, _CODEX, _DSH)


@dataclass(frozen=True)
class Installed:
    agent: str
    scope: str
    file: str
    problem: str = ""


@dataclass(frozen=True)
class _Edit:
    agent: _Agent
    path: Path
    before: str
    after: str
    """An empty text means that there is to be no file."""


@dataclass
class _Found:
    """Records what each settings file had when dream first edited it, so that `uninstall` leaves that in place."""

    VERSION: ClassVar[int] = 1

    parts: dict[str, list[str] | None] = field(default_factory=dict)
    """None means that dream made the file."""


def installed_hooks(project: Path) -> list[Installed]:
    """Find where the hook is installed, and whether it can still run."""
    found: dict[str, Installed] = {}
    for hook in [*(hook for agent in _AGENTS for hook in _in_settings(agent, project)), *_as_plugin()]:
        found.setdefault(hook.file + ("plugin" if hook.scope == "plugin" else ""), hook)
    return list(found.values())


def _in_settings(agent: _Agent, project: Path) -> Iterator[Installed]:
    for scope, path in agent.files(project).items():
        text = ""
        try:
            text = _read_settings(path)[0]
            if agent is _DSH and settings_text.lists_plugin(text):
                programs = [settings_text.plugin_program(_read_settings(path.with_name(settings_text.PLUGIN_FILE))[0])]
            else:
                programs = [] if agent is _DSH else [shlex.split(line)[0] for line in settings_text.hook_commands(text)]
        except (OSError, ValueError):
            if "hook stop" in text:
                yield Installed(agent.name, scope, str(path), "the file is damaged, so no hook in it runs")
            continue
        for program in programs[:1]:
            is_gone = not program or (Path(program).is_absolute() and not shutil.which(program))
            problem = f"{program or 'its plugin'} is gone; run `dream hook install` again" if is_gone else ""
            yield Installed(agent.name, scope, str(path), problem)


def _as_plugin() -> Iterator[Installed]:
    for agent, name, is_on in (
        (_CLAUDE_CODE, "settings.json", r'"dream@[^"]+"\s*:\s*true'),
        (_CODEX, "config.toml", r'\[plugins\."dream@[^"]+"\](?!\s*enabled\s*=\s*false)'),
    ):
        with suppress(OSError):
            if re.search(is_on, _read_settings(agent.home / name)[0]):
                yield Installed(agent.name, "plugin", str(agent.home / name))


def install(names: tuple[str, ...], *, scope: str, project: Path, console: Console, dry_run: bool) -> list[str]:
    """Return what to tell the user. Nothing is written unless every file can be edited and the hook answers."""
    words = launcher()
    command = f"{command_line(words)} hook stop"
    if is_throwaway(words[0]):
        console.say(f"{words[0]} lies in a cache and may vanish. Install dream for good, and then the hook again.")
    files = _chosen_files(names, scope, project)
    if not names:
        present = {agent: path for agent, path in files.items() if agent.is_present}
        if not present:
            console.say("No agent was found on this machine, so the hook is set up for Claude Code.")
        files = present or {_CLAUDE_CODE: files[_CLAUDE_CODE]}
    edits = []
    for agent, path in files.items():
        if agent is _DSH:
            plugin = path.with_name(settings_text.PLUGIN_FILE)
            edits.append(_Edit(agent, plugin, _read_settings(plugin)[0], settings_text.plugin_source(words)))
            edits.append(_plan_edit(agent, path, settings_text.with_plugin, plugin))
        else:
            edits.append(
                _plan_edit(agent, path, settings_text.with_hooks, "" if scope == "project" else command_line(words))
            )
    answer = _run_trial(command, project)
    if not dry_run:
        _record_found([edit for edit in edits if edit.path in files.values()])
    changed = _write_edits(edits, scope, console, dry_run=dry_run)
    if dry_run:
        return ["Nothing was written."]
    lines = [
        f"{a.title}: {'installed' if a in changed else 'already installed'} in {path}." for a, path in files.items()
    ]
    lines.append(f"The hook ran once as proof, and answered: {answer}")
    lines.append("As a session starts, resumes or is compacted, `dream prime` briefs an agent that lacks the store.")
    if scope == "project" and not shutil.which("dream"):
        lines.append("This entry looks for `dream` on PATH and in ~/.local/bin, and is silent where it finds none.")
    return lines + [f"Still to do in {agent.title}: {agent.next_step}" for agent in files]


def uninstall(names: tuple[str, ...], *, scope: str, project: Path, console: Console, dry_run: bool) -> list[str]:
    files, edits = _chosen_files(names, scope, project), []
    for agent, path in files.items():
        if "dream" in _read_settings(path)[0]:
            edits.append(_plan_edit(agent, path, _without_dream, agent, _load_found().parts.get(str(path), [])))
        if agent is _DSH:
            plugin = path.with_name(settings_text.PLUGIN_FILE)
            edits.append(_Edit(agent, plugin, _read_settings(plugin)[0], ""))
    changed = _write_edits(edits, scope, console, dry_run=dry_run)
    if dry_run:
        return ["Nothing was written."]
    lines = [f"{agent.title}: removed from {path}." for agent, path in files.items() if agent in changed]
    if _CODEX in changed and re.search('"(?:Stop|SessionStart)"', _read_settings(files[_CODEX])[0]):
        lines.append("Codex may ask you to trust the hooks that came after it again, since they moved up.")
    return (lines or [f"No hook of dream's is in the {scope} settings."]) + [
        f"One is still in {hook.file}; "
        + ("remove the plugin in that agent." if hook.scope == "plugin" else f"--scope {hook.scope} removes it.")
        for hook in installed_hooks(project)
        if hook.scope != scope
    ]


def _without_dream(text: str, agent: _Agent, found: list[str] | None) -> str:
    """Return the settings without dream's entries, or nothing if dream made the file and it holds no more."""
    empty = "[]" if agent is _DSH else "{}"
    rest = settings_text.without_plugin(text) if agent is _DSH else settings_text.without_hooks(text, found or ())
    if found is None and rest.strip() in ("", empty):
        return ""
    return rest or empty + "\n"


def _record_found(edits: list[_Edit]) -> None:
    found = _load_found()
    for edit in edits:
        is_dsh = edit.agent is _DSH
        if not (settings_text.lists_plugin if is_dsh else settings_text.hook_commands)(edit.before):
            parts = [] if is_dsh else settings_text.parts_of(edit.before)
            found.parts[str(edit.path)] = parts if os.path.lexists(edit.path) else None
    with suppress(OSError):  # Without the record, `uninstall` keeps the file.
        records.save(state_home() / _FOUND_FILE, found)


def _load_found() -> _Found:
    try:
        return records.load(state_home() / _FOUND_FILE, _Found, "")
    except (DreamError, OSError):
        return _Found()


def _chosen_files(names: tuple[str, ...], scope: str, project: Path) -> dict[_Agent, Path]:
    files = {}
    for agent in _AGENTS:
        path = agent.files(project).get(scope)
        is_named = agent.name in names or agent.program in names
        if is_named and path is None:
            raise DreamError(f"{agent.title} has no {scope} settings for hooks.", "Leave out --scope.")
        if path and (is_named or not names):
            if scope != "user" and not is_within(path, project):
                raise DreamError(f"{path} is a symlink out of the project. Nothing was written.", "Leave out --scope.")
            files[agent] = path
    return files


def _run_trial(command: str, project: Path) -> str:
    """Run the hook through a shell, as an agent does, and return its answer."""
    payload = json.dumps({"hook_event_name": TRIAL_EVENT, "cwd": str(project)}).encode()
    said = ""
    try:
        result = subprocess.run(command, shell=True, input=payload, capture_output=True, timeout=_TRIAL_SECONDS)
        said = one_line(decode(result.stderr)[0], 300)
        return str(json.loads(result.stdout)["systemMessage"])
    except (subprocess.TimeoutExpired, ValueError, KeyError):
        raise DreamError(
            f"`{command}` did not answer a trial{f' ({said})' if said else ''}. Nothing was written.",
            "`dream status` shows the hook's last error. If it shows none, install dream again.",
        ) from None


def _read_settings(path: Path) -> tuple[str, Encoding]:
    return decode(path.read_bytes()) if path.exists() else ("", Encoding())


def _plan_edit(agent: _Agent, path: Path, change: Callable[..., str], *arguments: object) -> _Edit:
    before = _read_settings(path)[0]
    try:
        return _Edit(agent, path, before, change(before, *arguments))
    except (ValueError, RecursionError) as error:
        raise DreamError(
            f"{path} cannot be edited: {error}. Nothing was written.",
            "Correct that file and run this again, or name only the other agents.",
        ) from None


def _write_edits(edits: list[_Edit], scope: str, console: Console, *, dry_run: bool) -> set[_Agent]:
    """Show the edits, then write them, but never over a change made meanwhile. Return the agents affected."""
    edits = [edit for edit in edits if edit.after != edit.before]
    for edit in edits:
        _read_settings(edit.path)[1].require_exact(edit.path)
        if edit.path.name == settings_text.PLUGIN_FILE:
            console.say(f"The plugin is to be {'written to' if edit.after else 'removed from'} {edit.path}.")
        else:
            console.show_diff(_diff(edit))
    for edit in [] if dry_run else edits:
        target, (text, encoding) = resolved(edit.path), _read_settings(edit.path)
        if text != edit.before:
            raise DreamError(f"{edit.path} changed meanwhile, and was left alone.", "Run this again.")
        if edit.after or edit.path.is_symlink():
            target.parent.mkdir(parents=True, exist_ok=True)
            mode = mode_of(target) or (None if scope == "project" else PRIVATE_FILE)
            replace_file(target, encoding.encode(edit.after or ("[]\n" if edit.agent is _DSH else "{}\n")), mode)
        else:
            target.unlink()
            console.say(f"{edit.path} held nothing else, and was deleted.")
    return {edit.agent for edit in edits}


def _diff(edit: _Edit) -> str:
    """Return the edit as a redacted diff, since settings hold keys and an agent may be the one who reads it."""
    name = edit.path.as_posix().lstrip("/")
    return text_diff(edit.before, edit.after, (name, name), Redactor())
