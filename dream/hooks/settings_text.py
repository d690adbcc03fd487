"""These functions add dream's entries to the text of an agent's settings, or remove them, and reformat nothing.

Claude Code and Codex keep hooks in JSON of the same shape. DeepSeek Harness lists a plugin in a YAML patch list.
"""

import json
import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dream.util.text import newline_of, split_lines

# With no matcher, SessionStart fires at a start, a resume, a clear and after compaction.
_ARGUMENTS = {"Stop": "hook stop", "SessionStart": "prime --hook"}
_PORTABLE = 'PATH="$PATH:$HOME/.local/bin"; command -v dream >/dev/null 2>&1 && dream {}; exit 0'
"""Files that other people get hold this command, which is silent where dream is not installed."""
_TIMEOUT_SECONDS = 30
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'";&|])+"""
_PLAIN_COMMAND = re.compile(rf"\s*({_WORD}(?: -m dream)?) (?:hook stop|prime --hook)((?: +{_WORD})*)\s*")
PLUGIN_FILE = "dream-nudge.mjs"
_PLUGIN_LINE = re.compile(r"\s*- insert: \[\{id: dream-nudge, name: .*\}\]\s*(#.*)?\s*")
_WAS_EMPTY = "# in place of []"
JsonPath = Sequence[str | int]
"""A path lists the keys and indexes that lead to one place in a JSON text."""
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def hook_commands(text: str, event: str = "Stop") -> list[str]:
    return [command for _, _, command in _own_entries(_parse_settings(text), event)]


def with_hooks(text: str, program: str) -> str:
    """Add dream's hooks, portable ones if no program is given. Each takes the options of the one before it."""
    text, flags = text if text.strip() else "{}\n", ""
    for event, arguments in _ARGUMENTS.items():
        old = next(iter(hook_commands(text, event)), "")
        if old:
            flags = plain[2] if (plain := _PLAIN_COMMAND.fullmatch(old)) else ""
        if program or not old.startswith("dream "):
            command = f"{program} {arguments}{flags}" if program else _PORTABLE.format(arguments + flags)
            text = _with_hook(text, event, command)
        flags = flags.replace(" --finished", "")
    return text


def parts_of(text: str) -> list[str]:
    """Return the parts of a settings file that dream's hooks go into, as far as the file has them."""
    settings = _parse_settings(text)
    return [name for name in ("hooks", *_ARGUMENTS) if name in settings or name in settings.get("hooks", {})]


def without_hooks(text: str, kept: Container[str]) -> str:
    """Remove dream's hooks and whatever held only them, except the parts that are to be kept."""
    for event in reversed(_ARGUMENTS):
        while own := _own_entries(settings := _parse_settings(text), event):
            group, place, _ = own[-1]
            hooks = settings["hooks"]
            path: list[str | int] = ["hooks", event, group, "hooks", place]
            for holder, name, length in (
                (hooks[event][group]["hooks"], "", 3),
                (hooks[event], event, 2),
                (hooks, "hooks", 1),
            ):
                if len(holder) > 1 or name in kept:
                    break
                path = path[:length]
            text = json_remove(text, path)
    return text


def _with_hook(text: str, event: str, command: str) -> str:
    """Append the hook, unless it is there and right: Codex's trust in a hook depends on its place and text."""
    settings = _parse_settings(text)
    if own := _own_entries(settings, event):
        group, place, old = own[0]
        is_right = command == old or (_is_portable(command) and _is_portable(old))
        return text if is_right else json_replace(text, ["hooks", event, group, "hooks", place, "command"], command)
    entry = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}
    if "hooks" not in settings:
        return json_append(text, [], "hooks", {event: [entry]})
    if event not in settings["hooks"]:
        return json_append(text, ["hooks"], event, [entry])
    return json_append(text, ["hooks", event], None, entry)


def _parse_settings(text: str) -> dict[str, Any]:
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
    """Return whether dream installed the command. A script of the user's that goes on to call dream is theirs."""
    plain = _PLAIN_COMMAND.fullmatch(command)
    return _is_portable(command) or bool(plain and re.search(r"""(?:^|[/\\ '"])dream(?:\.exe)?['"]?$""", plain[1]))


def _is_portable(command: str) -> bool:
    head, tail = _PORTABLE.split("{}")
    is_wrapped = command.startswith(head) and command.endswith(tail)
    return is_wrapped and bool(_PLAIN_COMMAND.fullmatch("dream " + command[len(head) : -len(tail)]))


def plugin_source(launcher: list[str]) -> str:
    template = Path(__file__).with_name(PLUGIN_FILE).read_text("utf-8")
    return template.replace('const DREAM = ["dream"];', f"const DREAM = {json.dumps(launcher)};")


def plugin_program(plugin: str) -> str:
    found = re.search(r"const DREAM = (\[.*\]);", plugin)
    return str(json.loads(found[1])[0]) if found else ""


def lists_plugin(text: str) -> bool:
    return any(re.search(r"""\bid["']?: *["']?dream-nudge\b""", line) for line in _yaml_lines(text))


def with_plugin(text: str, plugin: Path) -> str:
    """Add the plugin to the patch list as text. A YAML library would drop the comments and the harness's own tags."""
    item = f"- insert: [{{id: dream-nudge, name: {json.dumps(str(plugin), ensure_ascii=False)}}}]"
    if lists_plugin(text) and str(plugin) in text:
        return text
    text = without_plugin(text)
    content, newline = _yaml_lines(text), newline_of(text)
    if [line.strip() for line in content] == ["[]"]:
        return "".join(f"{item} {_WAS_EMPTY}{newline}" if line in content else line for line in split_lines(text))
    start = re.match(r"( *)-\s", content[0]) if content else None
    if content and (not start or content[-1].startswith("...")):
        raise ValueError(f"it is not a YAML list with one `- ` item after another, so add `{item}` yourself")
    gap = newline if text and not text.endswith(("\n", "\r")) else ""
    return f"{text}{gap}{start[1] if start else ''}{item}{newline}"


def without_plugin(text: str) -> str:
    own = [line for line in split_lines(text) if _PLUGIN_LINE.fullmatch(line)]
    rest = "".join(line for line in split_lines(text) if line not in own)
    if lists_plugin(rest):
        raise ValueError("its `dream-nudge` item was rewritten, so remove that item yourself")
    if own and _WAS_EMPTY in own[0] and not _yaml_lines(rest):
        return text.replace(own[0], "[]" + newline_of(text))
    return rest


def _yaml_lines(text: str) -> list[str]:
    return [line for line in split_lines(text) if line.strip() and not line.lstrip().startswith(("#", "---"))]


class _Member(NamedTuple):
    name: str | int
    start: int
    value: int
    end: int


def json_replace(text: str, path: JsonPath, value: str) -> str:
    member = _member_at(text, path)
    return text[: member.value] + json.dumps(value, ensure_ascii=False) + text[member.end :]


def json_append(text: str, path: JsonPath, key: str | None, value: object) -> str:
    """Add a last member to the object at the path, or with no key to the array."""
    container = _member_at(text, path)
    members, newline = _members(text, container.value), newline_of(text)
    label = "" if key is None else f"{json.dumps(key)}: "
    at = members[-1].end if members else container.value + 1
    if members and "\n" not in text[container.value : members[0].start]:
        return f"{text[:at]}, {label}{json.dumps(value, ensure_ascii=False)}{text[at:]}"
    step = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "
    outer = _indent_at(text, container.start)
    inner = _indent_at(text, members[-1].start) if members else outer + step
    lines = ("\n" + label + json.dumps(value, indent=step, ensure_ascii=False)).replace("\n", newline + inner)
    if members:
        return f"{text[:at]},{lines}{text[at:]}"
    return text[:at] + lines + newline + outer + text[container.end - 1 :]


def json_remove(text: str, path: JsonPath) -> str:
    container, member = _member_at(text, path[:-1]), _member_at(text, path)
    members = _members(text, container.value)
    place = members.index(member)
    if len(members) == 1:
        return text[: container.value + 1] + text[container.end - 1 :]
    if place:
        return text[: members[place - 1].end] + text[member.end :]
    return text[: member.start] + text[members[1].start :]


def _member_at(text: str, path: JsonPath) -> _Member:
    start = _skip_gap(text, 0)
    member = _Member("", start, start, len(text.rstrip()))
    for name in path:
        # Of a repeated key the last counts, as it does for the programs that read the file.
        member = [found for found in _members(text, member.value) if found.name == name][-1]
    return member


def _members(text: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    start = _skip_gap(text, opening + 1)
    while text[start] not in "]}":
        name, after_name = _DECODER.raw_decode(text, start) if text[opening] == "{" else (len(members), start)
        value = _skip_gap(text, after_name)
        members.append(_Member(name, start, value, _DECODER.raw_decode(text, value)[1]))
        start = _skip_gap(text, members[-1].end)
    return members


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
