"""Finds where the hook is installed, and whether it can still run."""

import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dream.gates.hook import dsh_plugin, hooks_json
from dream.gates.hook.agents import AGENTS, CLAUDE_CODE, CODEX, DSH, Agent
from dream.gates.hook.settings_files import read_settings


@dataclass(frozen=True)
class Installed:
    agent: str
    scope: str
    file: str
    problem: str = ""


def installed_hooks(project: Path) -> list[Installed]:
    found: dict[str, Installed] = {}
    for hook in [*(hook for agent in AGENTS for hook in _in_settings(agent, project)), *_as_plugin()]:
        found.setdefault(hook.file + ("plugin" if hook.scope == "plugin" else ""), hook)
    return list(found.values())


def _in_settings(agent: Agent, project: Path) -> Iterator[Installed]:
    for scope, path in agent.files(project).items():
        text = ""
        try:
            text = read_settings(path)[0]
            if agent is DSH and dsh_plugin.is_listed(text):
                programs = [dsh_plugin.program_in(read_settings(path.with_name(dsh_plugin.FILE))[0])]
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
            if re.search(is_on, read_settings(agent.home / name)[0]):
                yield Installed(agent.name, "plugin", str(agent.home / name))
