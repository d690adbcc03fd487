"""Codex's tool calls, from the screen's items in new rollouts and from the model's calls in older ones."""

import re
from urllib.parse import unquote, urlsplit

from dream.data.turns import Call, Turn
from dream.sources.calls import UNKNOWN_CALL, command_line, describe_call
from dream.sources.jsonl import Json, mapping, object_in, text_of
from dream.sources.speech import dialog

_PREAMBLE = re.compile(r"(?:Command: .*?\n)??((?:Chunk ID|Exit code|Wall time): .*?)^Output:\n?", re.S | re.M)
_FAILURE = re.compile(r"^(?:Process exited with code|Exit code:) -?[1-9]", re.M)
_STILL_RUNNING = re.compile(r"session ID (\d+)")
_NEVER_RAN = re.compile(r"(?:\w+ (?:verification )?failed|(?:exec command|patch) rejected|failed to |aborted by user)")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.M)


def tool_turns(item: Json, folder: str) -> list[Turn] | None:
    """None if the item is of no known tool."""
    kind = item["type"]
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
    if kind == "CommandExecution":
        command, place = item["command"], str(item.get("cwd") or folder)
        line = command if isinstance(command, str) else command_line(list(map(str, command)))
        call = Call("shell", "shell", line, _path_in(place) if place.startswith("file://") else place)
        return [Turn("output", "", text_of(item.get("aggregated_output")), call=call, failed=failed)]
    if kind == "FileChange":
        return _edits(list(item["changes"]), folder, text_of(item.get("stderr")), failed)
    if kind == "WebSearch":
        return [Turn("output", "", "", call=describe_call("web_search", item))]
    if kind in ("McpToolCall", "DynamicToolCall"):
        call = describe_call(f"mcp__{item.get('server', '')}__{item['tool']}", item.get("arguments"), folder)
        text = text_of(mapping(item.get("result")).get("content") or mapping(item.get("error")).get("message"))
        return [Turn("output", "", text, call=call, failed=failed)]
    return None


class ModelCalls:
    """Joins each of the model's calls to its output."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[Json, str]] = {}
        self._running: dict[str, Call] = {}

    def open(self, request: Json, folder: str) -> None:
        self._open[request["call_id"]] = (request, folder)

    def close(self, result: Json, has_items: bool) -> list[Turn]:
        """Where items show the tools, only the owner's answers are new here."""
        request, folder = self._open.pop(result["call_id"], ({}, ""))
        name = request.get("name", "local_shell")
        if has_items and name != "request_user_input":
            return []
        given = request.get("arguments") or request.get("input") or request.get("action")
        output = text_of(mapping(result["output"]).get("content") or result["output"])
        if name == "request_user_input":
            return dialog(object_in(given).get("questions"), object_in(output).get("answers"))
        preamble, text, failed = _unwrapped(output)
        if name == "apply_patch" and (paths := _PATCHED_FILE.findall(str(object_in(given).get("input") or given))):
            return _edits(paths, folder, text, failed)
        call = describe_call(name, given, folder) if request else UNKNOWN_CALL
        if name == "write_stdin":
            # This output is the rest of an earlier command's, and comes from wherever that one's did.
            call = self._running.get(str(object_in(given).get("session_id")), UNKNOWN_CALL)
        elif running := _STILL_RUNNING.search(preamble):
            self._running[running[1]] = call
        return [Turn("output", "", text, call=call, failed=failed)]


def _path_in(uri: str) -> str:
    """Also as Windows writes one: `file:///C:/work` or `file://server/share`."""
    parts = urlsplit(uri)
    path = unquote(parts.path)
    if parts.netloc not in ("", "localhost"):
        return f"//{parts.netloc}{path}"
    return path[1:] if re.match(r"/[A-Za-z]:(?:/|$)", path) else path


def _unwrapped(output: str) -> tuple[str, str, bool]:
    """Codex's lines about a command, the command's own output, and whether it failed."""
    if preamble := _PREAMBLE.match(output[:20_000]):
        return preamble[1], output[preamble.end() :], bool(_FAILURE.search(preamble[1]))
    if output.startswith('{"output"') and (wrapped := object_in(output)):
        return "", text_of(wrapped["output"]), bool(mapping(wrapped.get("metadata")).get("exit_code"))
    return "", output, bool(_NEVER_RAN.match(output))


def _edits(paths: list[str], folder: str, error: str, failed: bool) -> list[Turn]:
    calls = (Call("edit", "apply_patch", path, folder) for path in paths)
    return [Turn("output", "", error if failed else "", call=call, failed=failed) for call in calls]
