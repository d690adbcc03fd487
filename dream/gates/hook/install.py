"""Puts the hook into each agent's settings, takes it out again, and finds where it is."""

import difflib
import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dream.base.console import Console
from dream.base.errors import DreamError
from dream.base.files import PRIVATE_FILE, is_within, mode_of, replace_file, resolved
from dream.base.secrets import Redactor
from dream.base.shell import command_line
from dream.base.text import Encoding, decode, one_line
from dream.gates.hook import dsh_plugin, hooks_json
from dream.gates.hook.agents import AGENTS, CLAUDE_CODE, CODEX, DSH, Agent
from dream.gates.hook.launcher import is_throwaway, launcher
from dream.gates.hook.stop import PROOF

_PROOF_SECONDS = 60


@dataclass(frozen=True)
class Installed:
    agent: str
    scope: str
    file: str
    problem: str = ""


@dataclass(frozen=True)
class _Edit:
    agent: Agent
    path: Path
    before: str
    after: str
    """Empty means no file."""


def install(names: tuple[str, ...], scope: str, project: Path, console: Console, dry_run: bool) -> list[str]:
    """Returns what to tell the user. Nothing is written unless every file can be edited and the hook answers."""
    words = launcher()
    command = f"{command_line(words)} hook stop"
    if is_throwaway(words[0]):
        console.say(f"{words[0]} lies in a cache and may vanish. Install dream for good, and then the hook again.")
    files = _chosen_files(names, scope, project)
    if not names:
        present = {agent: path for agent, path in files.items() if agent.is_present}
        if not present:
            console.say("No agent was found on this machine, so the hook is set up for Claude Code.")
        files = present or {CLAUDE_CODE: files[CLAUDE_CODE]}
    edits = []
    for agent, path in files.items():
        if agent is DSH:
            plugin = path.with_name(dsh_plugin.FILE)
            edits.append(_Edit(agent, plugin, _read(plugin)[0], dsh_plugin.source(words)))
            edits.append(_edit(agent, path, dsh_plugin.with_plugin, plugin))
        else:
            edits.append(_edit(agent, path, hooks_json.with_hooks, "" if scope == "project" else command_line(words)))
    answer = _prove(command, project)
    changed = _carry_out(edits, scope, console, dry_run)
    if dry_run:
        return ["Nothing was written."]
    lines = [
        f"{a.title}: {'installed' if a in changed else 'already installed'} in {path}." for a, path in files.items()
    ]
    lines.append(f"The hook ran once as proof, and answered: {answer}")
    lines.append("As a session starts, resumes or is compacted, `dream prime` briefs an agent that lacks the store.")
    if scope == "project" and not shutil.which("dream"):
        lines.append("This entry looks for `dream` on PATH and in ~/.local/bin, and is silent where it finds none.")
    return lines + [f"Still to do in {agent.title}: {agent.still_to_do}" for agent in files]


def uninstall(names: tuple[str, ...], scope: str, project: Path, console: Console, dry_run: bool) -> list[str]:
    files, edits = _chosen_files(names, scope, project), []
    for agent, path in files.items():
        if "dream" in _read(path)[0]:
            edits.append(_edit(agent, path, dsh_plugin.without_plugin if agent is DSH else hooks_json.without_hooks))
        if agent is DSH:
            plugin = path.with_name(dsh_plugin.FILE)
            edits.append(_Edit(agent, plugin, _read(plugin)[0], ""))
    changed = _carry_out(edits, scope, console, dry_run)
    if dry_run:
        return ["Nothing was written."]
    lines = [f"{agent.title}: removed from {path}." for agent, path in files.items() if agent in changed]
    if CODEX in changed and re.search('"(?:Stop|SessionStart)"', _read(files[CODEX])[0]):
        lines.append("Codex may ask you to trust the hooks that came after it again, since they moved up.")
    return (lines or [f"No hook of dream's is in the {scope} settings."]) + [
        f"One is still in {hook.file}; "
        + ("remove the plugin in that agent." if hook.scope == "plugin" else f"--scope {hook.scope} removes it.")
        for hook in installed_hooks(project)
        if hook.scope != scope
    ]


def installed_hooks(project: Path) -> list[Installed]:
    found: dict[str, Installed] = {}
    for hook in [*(hook for agent in AGENTS for hook in _in_settings(agent, project)), *_as_plugin()]:
        found.setdefault(hook.file + ("plugin" if hook.scope == "plugin" else ""), hook)
    return list(found.values())


def _in_settings(agent: Agent, project: Path) -> Iterator[Installed]:
    for scope, path in agent.files(project).items():
        text = ""
        try:
            text = _read(path)[0]
            if agent is DSH and dsh_plugin.is_listed(text):
                programs = [dsh_plugin.program_in(_read(path.with_name(dsh_plugin.FILE))[0])]
            else:
                programs = [] if agent is DSH else [shlex.split(line)[0] for line in hooks_json.commands_in(text)]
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
        (CLAUDE_CODE, "settings.json", r'"dream@[^"]+"\s*:\s*true'),
        (CODEX, "config.toml", r'\[plugins\."dream@[^"]+"\](?!\s*enabled\s*=\s*false)'),
    ):
        with suppress(OSError):
            if re.search(is_on, _read(agent.home / name)[0]):
                yield Installed(agent.name, "plugin", str(agent.home / name))


def _chosen_files(names: tuple[str, ...], scope: str, project: Path) -> dict[Agent, Path]:
    files = {}
    for agent in AGENTS:
        path = agent.files(project).get(scope)
        is_named = agent.name in names or agent.program in names
        if is_named and path is None:
            raise DreamError(f"{agent.title} has no {scope} settings for hooks.", "Leave out --scope.")
        if path and (is_named or not names):
            if scope != "user" and not is_within(path, project):
                raise DreamError(f"{path} is a symlink out of the project. Nothing was written.", "Leave out --scope.")
            files[agent] = path
    return files


def _read(path: Path) -> tuple[str, Encoding]:
    return decode(path.read_bytes()) if path.exists() else ("", Encoding())


def _edit(agent: Agent, path: Path, change: Callable[..., str], *arguments: object) -> _Edit:
    before = _read(path)[0]
    try:
        return _Edit(agent, path, before, change(before, *arguments))
    except (ValueError, RecursionError) as error:
        raise DreamError(
            f"{path} cannot be edited: {error}. Nothing was written.",
            "Correct that file and run this again, or name only the other agents.",
        ) from None


def _carry_out(edits: list[_Edit], scope: str, console: Console, dry_run: bool) -> set[Agent]:
    edits = [edit for edit in edits if edit.after != edit.before]
    for edit in edits:
        if edit.path.name == dsh_plugin.FILE:
            console.say(f"The plugin is to be {'written to' if edit.after else 'removed from'} {edit.path}.")
        else:
            console.show_diff(_diff(edit))
    for edit in [] if dry_run else edits:
        target, (text, encoding) = resolved(edit.path), _read(edit.path)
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


def _diff(edit: _Edit) -> str:
    """Settings hold keys, and an agent may be the one who reads this."""
    before, after = (Redactor([]).redact(text).splitlines() for text in (edit.before, edit.after))
    name = str(edit.path).lstrip("/")
    return "\n".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", n=2, lineterm=""))


def _prove(command: str, project: Path) -> str:
    """Runs the hook through a shell, as an agent does."""
    payload = json.dumps({"hook_event_name": PROOF, "cwd": str(project)}).encode()
    said = ""
    try:
        result = subprocess.run(command, shell=True, input=payload, capture_output=True, timeout=_PROOF_SECONDS)
        said = one_line(decode(result.stderr)[0], 300)
        return str(json.loads(result.stdout)["systemMessage"])
    except (subprocess.TimeoutExpired, ValueError, KeyError):
        raise DreamError(
            f"`{command}` did not answer a trial{f' ({said})' if said else ''}. Nothing was written.",
            "`dream status` shows the hook's last error. If it shows none, install dream again.",
        ) from None
