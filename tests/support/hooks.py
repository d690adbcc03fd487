"""Sets the scene for `due` and the hook."""

import json
import os
import time


def sessions(world, number, days_old=0):
    return [age(world.session(f"Explain module {n}."), days_old) for n in range(number)]


def age(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2)
    return path


def stop(world, transcript, *arguments, env=None, afresh=False, **fields):
    """The hook's answer to a Claude Code payload, or None."""
    payload = {"session_id": transcript.stem, "transcript_path": str(transcript), "cwd": str(world.project)}
    payload |= {"hook_event_name": "Stop", "stop_hook_active": False} | fields
    result = world.dream("hook", "stop", *arguments, stdin=json.dumps(payload), afresh=afresh, **(env or {}))
    assert result.stderr == ""
    return json.loads(result.stdout) if result.stdout else None


def message(answer):
    return answer.get("reason") or answer["hookSpecificOutput"]["additionalContext"]
