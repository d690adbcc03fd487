"""`dream hook stop` tries the cheap reasons for silence first, and only then opens the store."""

from __future__ import annotations

import json
import os

from dream.hooks import state
from dream.hooks.finish_signals import finish_signal
from dream.hooks.payload import Misuse, directory_of, harness_of, parse_place, read_payload, record_failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dream.hooks.payload import Json

TRIAL_EVENT = "DreamProof"
"""`dream hook install` sends this event to see the hook answer."""


def stop(arguments: list[str]) -> None:
    """Answer a Stop payload. This raises nothing, and prints either nothing or one JSON object."""
    payload: Json = {}
    try:
        payload = read_payload()
        if answer := _answer(payload, parse_place(arguments), is_finished="--finished" in arguments):
            print(json.dumps(answer), flush=True)
    except BaseException as error:
        record_failure(error, payload)


def _answer(payload: Json, place: dict[str, str], *, is_finished: bool) -> Json | None:
    harness, event = harness_of(payload), payload.get("hook_event_name", "Stop")
    directory = directory_of(payload, place)
    if event == TRIAL_EVENT:
        from dream.hooks.nudge import trial_answer

        return {"systemMessage": trial_answer(directory)}
    if event != "Stop" or payload.get("stop_hook_active") or payload.get("agent_id"):
        return None
    session, transcript = payload.get("session_id"), payload.get("transcript_path") or ""
    if not session or not isinstance(session, str) or not isinstance(transcript, str):
        raise Misuse("Its input is not a Stop payload: `session_id` or `transcript_path` is missing or no text.")
    signal = "" if state.has_asked(session) else finish_signal(payload, is_finished=is_finished)
    question = f"{signal} {place.get('--store', '')} {os.path.abspath(directory)}"
    if not signal or state.is_still_silent(question):
        return None

    from dream.hooks.nudge import nudge

    message, watched = nudge(directory, place, transcript, only_committed=signal == "commit")
    if not message:
        state.remember_silence(question, watched)
    if not message or not state.claim_question(session):
        return None
    if harness == "claude-code":
        # A block would be shown as a problem. Codex rejects this form.
        return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": message}}
    return {"decision": "block", "reason": message}
