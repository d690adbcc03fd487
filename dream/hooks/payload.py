"""An agent hands a hook its arguments and a JSON payload, and shows none of its errors."""

from __future__ import annotations

import json
import os
import sys

from dream.hooks import state
from dream.util.system import is_terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]


class Misuse(Exception):
    """The hook was given arguments or input that it cannot use."""


def harness_of(payload: Json) -> str:
    """Name the harness that sent the payload. The environment cannot tell Claude Code from Codex."""
    transcript = payload.get("transcript_path")
    if payload.get("harness") == "dsh":
        return "dsh"
    if "turn_id" in payload or os.path.basename(str(transcript)).startswith("rollout-"):
        return "codex"
    return "claude-code" if transcript else ""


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
