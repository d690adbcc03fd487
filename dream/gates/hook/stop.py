"""`dream hook stop`: the cheap reasons for silence first, and only then the store."""

from __future__ import annotations

import json
import os

from dream.gates.hook import notebook
from dream.gates.hook.exchange import harness_of, last_exchange
from dream.gates.hook.git_work import git_work
from dream.gates.hook.payload import Misuse, directory_of, parse_arguments, read_payload, record_failure
from dream.gates.hook.sign_off import is_sign_off

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dream.gates.hook.exchange import Json

PROOF = "DreamProof"
"""The event that `dream hook install` sends, to see the hook answer."""


def stop(arguments: list[str]) -> None:
    """Raises nothing, and prints either nothing or one JSON object."""
    payload: Json = {}
    try:
        payload = read_payload()
        if answer := _answer(payload, *parse_arguments(arguments)):
            print(json.dumps(answer), flush=True)
    except BaseException as error:
        record_failure(error, payload)


def _answer(payload: Json, is_finished: bool, place: dict[str, str]) -> Json | None:
    harness, event = harness_of(payload), payload.get("hook_event_name", "Stop")
    directory = directory_of(payload, place)
    if event == PROOF:
        from dream.gates.hook.nudge import proof

        return {"systemMessage": proof(directory)}
    if event != "Stop" or payload.get("stop_hook_active") or payload.get("agent_id"):
        return None
    session, transcript = payload.get("session_id"), payload.get("transcript_path") or ""
    if not session or not isinstance(session, str) or not isinstance(transcript, str):
        raise Misuse("Its input is not a Stop payload: `session_id` or `transcript_path` is missing or no text.")
    signal = "" if notebook.has_asked(session) else _finish_signal(payload, is_finished)
    question = f"{signal} {place.get('--store', '')} {os.path.abspath(directory)}"
    if not signal or notebook.is_still_silent(question):
        return None

    from dream.gates.hook.nudge import nudge

    message, watched = nudge(directory, place, transcript, only_committed=signal == "commit")
    if not message:
        notebook.remember_silence(question, watched)
    if not message or not notebook.claim_question(session):
        return None
    if harness == "claude-code":
        # A block would be shown as a problem. Codex rejects this form.
        return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": message}}
    return {"decision": "block", "reason": message}


def _finish_signal(payload: Json, is_finished: bool) -> str:
    """`finished`, `commit` (which counts only under a setting), or nothing."""
    exchange = last_exchange(payload)
    if not exchange.is_attended:
        return ""
    if is_finished or is_sign_off(exchange.prompt):
        return "finished"
    tasks = payload.get("background_tasks") or []
    if any(task.get("type") == "subagent" and task.get("status") == "running" for task in tasks):
        return ""
    done = {work for command, output in exchange.commands for work in git_work(command, output)}
    return "finished" if "push" in done else "commit" if done else ""
