"""An agent hands a hook its arguments, a JSON payload and, through that, the session's last exchange."""

from __future__ import annotations

import json
import os
import sys
import time

from dream.hooks import state
from dream.util.system import is_terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Json = dict[str, Any]

_CHUNK = 2**16
_FURTHEST_BACK = 8 * 2**20
_LONGEST_HEADER = 2**20
_LOOKS, _PAUSE_SECONDS = 10, 0.04
_NOT_SAID = ("<local-command-", "<bash-stdout>", "<bash-stderr>", "Stop hook feedback:", "[Request interrupted")
_RELAYED = ("<task-notification>", "<teammate-message")


class Misuse(Exception):
    """The hook was given arguments or input that it cannot use."""


def directory_of(payload: Json, place: dict[str, str]) -> str:
    # `cwd` follows the agent's `cd`, even into another repository.
    launched_in = os.environ.get("CLAUDE_PROJECT_DIR") if harness_of(payload) == "claude-code" else ""
    return str(place.get("--project") or launched_in or payload.get("cwd") or os.getcwd())


def read_payload() -> Json:
    if sys.stdin is None or is_terminal(sys.stdin):
        print(
            "Your agent runs this command, with JSON on standard input. Try `dream due`.", file=sys.stderr, flush=True
        )
        return {"hook_event_name": ""}
    data = getattr(sys.stdin, "buffer", sys.stdin).read()
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise Misuse(f"Its input is {'not a JSON object' if data.strip() else 'empty'}. Pipe the Stop payload to it.")
    return payload


def parse_place(arguments: list[str]) -> dict[str, str]:
    """Return the absolute paths given to --project and --store. The only other option allowed is --finished."""
    place, rest = {}, (argument for argument in arguments if argument != "--finished")
    for argument in rest:
        name, _, value = argument.partition("=")
        if name not in ("--project", "--store"):
            raise Misuse(f"It has no option {name}. It takes --finished, --project DIR and --store DIR.")
        if not (value := value or next(rest, "")):
            raise Misuse(f"{name} needs a folder.")
        place[name] = os.path.abspath(value)
    return place


def record_failure(error: BaseException, payload: Json) -> str:
    """Keep the error for `dream status`, since a hook has nowhere to show it, and return its message."""
    from contextlib import suppress

    is_known = isinstance(error, Misuse | OSError) or hasattr(error, "hint")
    message = f"{error} {getattr(error, 'hint', '')}" if is_known else repr(error)
    with suppress(Exception):
        state.record_error(" ".join(message.split()), str(payload.get("cwd") or os.getcwd())[:600])
    return message.strip()


class Exchange:
    """An exchange is the owner's latest prompt and what the agent has run since."""

    def __init__(self) -> None:
        self.is_attended = True
        self.prompt = ""
        self.commands: list[tuple[str, str]] = []
        """These are the shell commands that have succeeded since, each with its output."""


def harness_of(payload: Json) -> str:
    """Name the harness that sent the payload. The environment cannot tell Claude Code from Codex."""
    transcript = payload.get("transcript_path")
    if payload.get("harness") == "dsh":
        return "dsh"
    if "turn_id" in payload or os.path.basename(str(transcript)).startswith("rollout-"):
        return "codex"
    return "claude-code" if transcript else ""


def last_exchange(payload: Json) -> Exchange:
    """Read the session's last exchange from the end of its transcript, whatever the transcript's size."""
    readers = {"claude-code": _claude_code, "codex": _codex, "dsh": _dsh}
    reader = readers.get(harness_of(payload))
    return reader(payload) if reader else Exchange()


def _claude_code(payload: Json) -> Exchange:
    exchange, outputs = Exchange(), {}
    attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
    if attended == "0" or (attended != "1" and os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")):
        exchange.is_attended = False
        return exchange
    if prompt_id := payload.get("prompt_id"):
        _wait_for_prompt(payload["transcript_path"], str(prompt_id))
    for record in _backwards(payload["transcript_path"], (b'"user"', b'"tool_use"', b'"queued_command"')):
        if record.get("isMeta") or record.get("isCompactSummary"):
            continue
        queued = _part(record, "attachment")
        content = queued.get("prompt") or _part(record, "message").get("content")
        for block in _blocks(content):
            if block.get("type") == "tool_result" and not block.get("is_error"):
                outputs[str(block.get("tool_use_id"))] = _text(block.get("content"))
            elif block.get("type") == "tool_use" and str(block.get("id")) in outputs:
                exchange.commands.append((str(_part(block, "input").get("command", "")), outputs[str(block["id"])]))
        text = _text(content).strip()
        is_prompt = record.get("type") == "user" or queued.get("type") == "queued_command"
        if not is_prompt or not text or text.startswith(_NOT_SAID):
            continue
        origin = _part(queued or record, "origin").get("kind")
        if origin not in (None, "human") or text.startswith(_RELAYED):
            continue
        is_scripted = record.get("promptSource") == "sdk" or str(record.get("entrypoint")).startswith("sdk")
        exchange.is_attended = not record.get("isSidechain") and (attended == "1" or not is_scripted)
        exchange.prompt = text
        break
    return exchange


def _wait_for_prompt(path: str, prompt_id: str) -> None:
    """Wait briefly for the prompt. Claude Code writes in batches, so after a quick reply it may be missing."""
    for _ in range(_LOOKS):
        latest = next((record for record in _backwards(path, (b'"user"',)) if record.get("type") == "user"), None)
        if latest and latest.get("promptId") in (None, prompt_id):
            return
        time.sleep(_PAUSE_SECONDS)


def _codex(payload: Json) -> Exchange:
    exchange, path, outputs = Exchange(), payload.get("transcript_path"), {}
    header = _part(_first_record(path), "payload") if path else {}
    is_child = header.get("thread_source") == "subagent" or isinstance(header.get("source"), dict)
    # Only `codex exec --ephemeral` has no rollout.
    if not path or is_child or header.get("originator") == "codex_exec" or header.get("source") == "exec":
        exchange.is_attended = False
        return exchange
    for record in _backwards(path, (b'"UserMessage"', b'"user_message"', b'"CommandExecution"', b'"function_call')):
        event = _part(record, "payload")
        item = _part(event, "item") or event
        kind = item.get("type")
        if kind in ("UserMessage", "user_message"):
            exchange.prompt = _text(item.get("content") or item.get("message"))
            break
        if kind == "CommandExecution" and item.get("exit_code") == 0:
            exchange.commands.append((_shell_line(item.get("command")), str(item.get("aggregated_output"))))
        elif kind == "function_call_output" and "exited with code 0" in str(item.get("output")):
            outputs[str(item.get("call_id"))] = str(item["output"])
        elif kind == "function_call" and str(item.get("call_id")) in outputs:
            given = _parse(str(item.get("arguments")))
            exchange.commands.append((_shell_line(given.get("cmd") or given.get("command")), outputs[item["call_id"]]))
    return exchange


def _dsh(payload: Json) -> Exchange:
    """Take the exchange from the payload. DeepSeek Harness compresses its log, so the plugin sends it along."""
    exchange = Exchange()
    exchange.is_attended = payload.get("profile") != "headless"
    exchange.prompt = str(payload.get("prompt") or "")
    # Through the SDK a script looks like a person, so only a sign-off shows that somebody is there.
    if payload.get("profile") != "sdk":
        exchange.commands = [(str(ran.get("command")), str(ran.get("output"))) for ran in _blocks(payload.get("ran"))]
    return exchange


def _backwards(path: str, cues: tuple[bytes, ...]) -> Iterator[Json]:
    """Yield the records whose line holds a cue, last first. A session that is not saved has none."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        position, head, size = file.seek(0, os.SEEK_END), b"", _CHUNK
        limit = max(0, position - _FURTHEST_BACK)
        while position > limit:
            start = file.seek(max(limit, position - size))
            lines = (file.read(position - start) + head).split(b"\n")
            head = lines.pop(0) if start else b""
            position, size = start, size * 2
            yield from (_parse(line) for line in reversed(lines) if any(cue in line for cue in cues))


def _first_record(path: str) -> Json:
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        return _parse(file.readline(_LONGEST_HEADER))


def _parse(line: bytes | str) -> Json:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _part(record: Json, key: str) -> Json:
    part = record.get(key)
    return part if isinstance(part, dict) else {}


def _blocks(content: object) -> list[Json]:
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(block.get("text", "")) for block in _blocks(content) if block.get("type") == "text")


def _shell_line(command: object) -> str:
    if not isinstance(command, list):
        return str(command)
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
