"""Builds turns and tool calls in the terms that all harnesses share."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from dream.schema.turns import Call, Speaker, ToolKind, Turn

_NOT_WORDS = ("id", "question", "questionId", "header", "type")

_NAMES: dict[ToolKind, str] = {
    "shell": "bash shell powershell pwsh run_shell_command exec_command shell_command local_shell",
    "read": "read read_file notebookread view read_many_files",
    "edit": "edit multiedit write write_file replace notebookedit apply_patch patch str_replace_editor",
    "search": "grep glob ls list find list_directory grep_search search_file_content",
    "fetch": "webfetch websearch web_fetch web_search google_web_search codesearch",
    "delegate": "task agent subagent subagent_fork invoke_agent taskoutput spawn_agent wait_agent sendmessage "
    "send_message skill complete_task activate_skill save_memory wait close_agent send_input",
    "todo": "todowrite todo_write todoread taskcreate taskupdate taskget tasklist update_plan write_todos",
    "plan": "exitplanmode",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "path", "dir_path")
_TARGET_KEYS: dict[ToolKind, tuple[str, ...]] = {
    "shell": ("command", "cmd"),
    "read": _PATH_KEYS,
    "edit": _PATH_KEYS,
    "fetch": ("url", "query", "prompt"),
    "delegate": ("description", "prompt"),
    "plan": ("plan",),
}

UNKNOWN_CALL = Call("fetch", "unknown call", "")
"""This stands in for a call that the log has lost. Its output has no known origin, so it proves nothing."""


def said(speaker: Speaker, text: str) -> list[Turn]:
    """Return a list of one turn, or an empty list if the text is blank."""
    return [Turn(speaker, "", text)] if text.strip() else []


def relayed(name: str, text: str) -> list[Turn]:
    """Return what one agent wrote for another, such as a summary or a teammate's message, as a delegate's answer."""
    return [Turn("agent", "", text, call=Call("delegate", name, ""))] if text.strip() else []


def stamped(turns: list[Turn], time: str, identity: object, branch: str = "") -> list[Turn]:
    """Give one record's turns its time, and ids that every copy of the record shares."""
    name = str(identity or "")
    if not name.isascii():
        name = ascii(name)  # Half a surrogate pair could not be stored.
    for place, turn in enumerate(turns):
        turn.time, turn.branch = time, branch
        turn.id = f"{name}/{place}" if name else ""
    return turns


def dialog(questions: object, answers: object, person: Speaker = "owner") -> list[Turn]:
    """Return a dialog's turns: the questions are the agent's words, and only the answers are the person's."""
    asked = questions if isinstance(questions, list) else [questions]
    texts = (item.get("question") if isinstance(item, dict) else item for item in asked)
    return said("agent", "\n".join(_strings(list(texts)))) + said(person, "\n".join(_strings(answers)))


def without_spans(text: str, opening: str, closing: str) -> str:
    """Remove what a harness has spliced into a text, in linear time."""
    kept, at = [], 0
    while (start := text.find(opening, at)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[at:start])
        at = end + len(closing)
    if not kept:
        return text
    pieces = (piece.strip("\n") for piece in (*kept, text[at:]))
    return "\n".join(piece for piece in pieces if piece and not piece.isspace())


def describe_call(name: str, arguments: object, folder: object = "") -> Call:
    """Describe a tool call in common terms. `arguments` is a mapping, or one encoded as a JSON string."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            arguments = {"command": arguments}
    given: Mapping[str, Any] = arguments if isinstance(arguments, dict) else {}
    kind = _KINDS.get(name.lower(), "other")
    target, place = None, ""
    for key in _TARGET_KEYS.get(kind, ()):
        if target := given.get(key):
            break
    if kind == "search":
        target = " ".join(str(given[key]) for key in ("pattern", *_PATH_KEYS) if given.get(key))
        place = next((str(given[key]) for key in _PATH_KEYS if given.get(key)), "")
        # A file name's pattern can lead out of the folder too.
        if not place and name.lower() == "glob" and target.startswith(("/", "~", "..")):
            place = target
    if isinstance(target, list):
        target = typed_command([str(part) for part in target])
    if not isinstance(target, str) or not target:
        target = json.dumps(given, ensure_ascii=False) if given else ""
    folder = given.get("workdir") or folder
    return Call(kind, name, target, folder if isinstance(folder, str) else "", place)


def typed_command(arguments: list[str]) -> str:
    """Return a command as it would be typed, without a `sh -c` around it."""
    is_wrapped = len(arguments) == 3 and arguments[1] in ("-c", "-lc")
    return arguments[2] if is_wrapped else shlex.join(arguments)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in _strings(item))
    elif isinstance(value, dict):
        # Such a key beside plain text is a label; over a list or a table it is the name of a question.
        yield from _strings([item for key, item in value.items() if key not in _NOT_WORDS or not isinstance(item, str)])
