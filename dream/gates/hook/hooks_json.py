"""dream's entries among the hooks of a JSON file. Claude Code and Codex use the same shape."""

import json
import re
from typing import Any

from dream.gates.hook import json_text

# With no matcher, SessionStart fires at a start, a resume, a clear and after compaction.
_ARGUMENTS = {"Stop": "hook stop", "SessionStart": "prime --hook"}
_PORTABLE = 'PATH="$PATH:$HOME/.local/bin"; command -v dream >/dev/null 2>&1 && dream {}; exit 0'
"""For files that other people get: silent where dream is not installed."""
_TIMEOUT_SECONDS = 30
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'";&|])+"""
_PLAIN = re.compile(rf"\s*({_WORD}(?: -m dream)?) (?:hook stop|prime --hook)((?: +{_WORD})*)\s*")


def commands_in(text: str, event: str = "Stop") -> list[str]:
    return [command for _, _, command in _own_entries(_parse(text), event)]


def with_hooks(text: str, program: str) -> str:
    """With no program, the entries are portable. A new entry takes the options of the one before, such as --store."""
    text, flags = text if text.strip() else "{}\n", ""
    for event, arguments in _ARGUMENTS.items():
        old = next(iter(commands_in(text, event)), "")
        if old:
            flags = plain[2] if (plain := _PLAIN.fullmatch(old)) else ""
        if program or not old.startswith("dream "):
            command = f"{program} {arguments}{flags}" if program else _PORTABLE.format(arguments + flags)
            text = _with_hook(text, event, command)
        flags = flags.replace(" --finished", "")
    return text


def without_hooks(text: str) -> str:
    """Also removes what held only a hook. Empty if nothing else was in the file."""
    for event in reversed(_ARGUMENTS):
        while own := _own_entries(settings := _parse(text), event):
            group, place, _ = own[-1]
            hooks = settings["hooks"]
            path: list[str | int] = ["hooks", event, group, "hooks", place]
            for holder, length in ((hooks[event][group]["hooks"], 3), (hooks[event], 2), (hooks, 1), (settings, 0)):
                if len(holder) > 1:
                    break
                path = path[:length]
            text = json_text.remove(text, path) if path else ""
    return text


def _with_hook(text: str, event: str, command: str) -> str:
    """Appends, and leaves an entry that is right alone: Codex's trust in a hook depends on its place and its text."""
    settings = _parse(text)
    if own := _own_entries(settings, event):
        group, place, old = own[0]
        is_right = command == old or (_is_portable(command) and _is_portable(old))
        return (
            text if is_right else json_text.replace(text, ["hooks", event, group, "hooks", place, "command"], command)
        )
    entry = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}
    if "hooks" not in settings:
        return json_text.append(text, [], "hooks", {event: [entry]})
    if event not in settings["hooks"]:
        return json_text.append(text, ["hooks"], event, [entry])
    return json_text.append(text, ["hooks", event], None, entry)


def _parse(text: str) -> dict[str, Any]:
    settings = json.loads(text) if text.strip() else {}
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in _ARGUMENTS):
        raise ValueError('it should be an object, with an object under "hooks" and a list under each event')
    return dict(settings)


def _own_entries(settings: dict[str, Any], event: str) -> list[tuple[int, int, str]]:
    return [
        (number, place, entry["command"])
        for number, group in enumerate(settings.get("hooks", {}).get(event, []))
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for place, entry in enumerate(group["hooks"])
        if isinstance(entry, dict) and _is_own(str(entry.get("command")))
    ]


def _is_own(command: str) -> bool:
    """A gate script of the user's that goes on to call dream is theirs."""
    plain = _PLAIN.fullmatch(command)
    return _is_portable(command) or bool(plain and re.search(r"""(?:^|[/\\ '"])dream(?:\.exe)?['"]?$""", plain[1]))


def _is_portable(command: str) -> bool:
    head, tail = _PORTABLE.split("{}")
    is_wrapped = command.startswith(head) and command.endswith(tail)
    return is_wrapped and bool(_PLAIN.fullmatch("dream " + command[len(head) : -len(tail)]))
