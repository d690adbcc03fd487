"""What an agent hands a hook, and what becomes of a hook's failure."""

from __future__ import annotations

import json
import os
import sys

from dream.base.streams import is_terminal
from dream.gates.hook import notebook
from dream.gates.hook.exchange import harness_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dream.gates.hook.exchange import Json


class Misuse(Exception):
    pass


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


def parse_arguments(arguments: list[str]) -> tuple[bool, dict[str, str]]:
    place, rest = {}, (argument for argument in arguments if argument != "--finished")
    for argument in rest:
        name, _, value = argument.partition("=")
        if name not in ("--project", "--store"):
            raise Misuse(f"It has no option {name}. It takes --finished, --project DIR and --store DIR.")
        if not (value := value or next(rest, "")):
            raise Misuse(f"{name} needs a folder.")
        place[name] = os.path.abspath(value)
    return "--finished" in arguments, place


def record_failure(error: BaseException, payload: Json) -> str:
    from contextlib import suppress

    is_known = isinstance(error, Misuse | OSError) or hasattr(error, "hint")
    message = f"{error} {getattr(error, 'hint', '')}" if is_known else repr(error)
    with suppress(Exception):
        notebook.record_error(" ".join(message.split()), str(payload.get("cwd") or os.getcwd())[:600])
    return message.strip()
