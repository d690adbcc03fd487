"""Puts the hook into each agent's settings, and takes it out again."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from dream.base.console import Console
from dream.base.encodings import decode
from dream.base.errors import DreamError
from dream.base.paths import is_within
from dream.base.shell import command_line
from dream.base.text import one_line
from dream.gates.hook import dsh_plugin, hooks_json
from dream.gates.hook.agents import AGENTS, CLAUDE_CODE, CODEX, DSH, Agent
from dream.gates.hook.installed import installed_hooks
from dream.gates.hook.launcher import is_throwaway, launcher
from dream.gates.hook.settings_files import SettingsEdit, carry_out, plan_edit, read_settings
from dream.gates.hook.stop import PROOF

_PROOF_SECONDS = 60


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
            edits.append(SettingsEdit(agent, plugin, read_settings(plugin)[0], dsh_plugin.source(words)))
            edits.append(plan_edit(agent, path, dsh_plugin.with_plugin, plugin))
        else:
            edits.append(
                plan_edit(agent, path, hooks_json.with_hooks, "" if scope == "project" else command_line(words))
            )
    answer = _prove(command, project)
    changed = carry_out(edits, scope, console, dry_run)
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
        if "dream" in read_settings(path)[0]:
            edits.append(
                plan_edit(agent, path, dsh_plugin.without_plugin if agent is DSH else hooks_json.without_hooks)
            )
        if agent is DSH:
            plugin = path.with_name(dsh_plugin.FILE)
            edits.append(SettingsEdit(agent, plugin, read_settings(plugin)[0], ""))
    changed = carry_out(edits, scope, console, dry_run)
    if dry_run:
        return ["Nothing was written."]
    lines = [f"{agent.title}: removed from {path}." for agent, path in files.items() if agent in changed]
    if CODEX in changed and re.search('"(?:Stop|SessionStart)"', read_settings(files[CODEX])[0]):
        lines.append("Codex may ask you to trust the hooks that came after it again, since they moved up.")
    return (lines or [f"No hook of dream's is in the {scope} settings."]) + [
        f"One is still in {hook.file}; "
        + ("remove the plugin in that agent." if hook.scope == "plugin" else f"--scope {hook.scope} removes it.")
        for hook in installed_hooks(project)
        if hook.scope != scope
    ]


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
