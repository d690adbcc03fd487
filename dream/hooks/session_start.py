"""`dream prime --hook` briefs an agent that does not load the store itself."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from dream.hooks import state
from dream.hooks.payload import directory_of, harness_of, parse_place, read_payload, record_failure
from dream.memories.prime import prime
from dream.sources.claude_code import claude_setting
from dream.sources.claude_memory import moved_to_account
from dream.store.layout import INDEX
from dream.util.errors import DreamError
from dream.util.paths import resolved
from dream.util.shell import place_options, spoken_command
from dream.util.text import digest, printable
from dream.workspace.project import claude_code_store
from dream.workspace.workspace import Workspace, open_workspace

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def session_start(arguments: list[str]) -> None:
    """Answer a SessionStart payload. A failure is told to agent and user, or it would look like an empty store."""
    payload: dict[str, Any] = {}
    answer: dict[str, Any] = {}
    try:
        payload = read_payload()
        place = parse_place(arguments)
        store = Path(place["--store"]) if "--store" in place else None
        workspace = open_workspace(Path(directory_of(payload, place)), store).require_named_store()
        outcome = workspace.recover()
        context, notices = _briefing(workspace, payload, place)
        if context and _is_briefed_already(workspace, payload):
            context, notices = "", []
        if told := " ".join(filter(None, [outcome, workspace.left_behind(), *notices])):
            answer["systemMessage"] = f"dream: {printable(told)}"
    except Exception as error:
        context = f"dream could not read this project's memories, so none are loaded. {record_failure(error, payload)}"
        answer["systemMessage"] = context = context[:2_000]
    if context:
        answer["hookSpecificOutput"] = {"hookEventName": "SessionStart", "additionalContext": context}
    if answer:
        with suppress(OSError):
            print(json.dumps(answer), flush=True)


def _briefing(workspace: Workspace, payload: dict[str, Any], place: dict[str, str]) -> tuple[str, list[str]]:
    if harness_of(payload) == "claude-code" and _is_loaded_by_claude_code(workspace):
        return "", []
    options = place_options(place.get("--project"), place.get("--store"))
    reply = prime(workspace, program=spoken_command(), options=options)
    return reply.text if reply.data["shown"] or reply.data["left_out"] else "", reply.notices


def _is_briefed_already(workspace: Workspace, payload: dict[str, Any]) -> bool:
    """In doubt the answer is no, since a briefing too many is better than none."""
    if harness_of(payload) == "dsh" or not payload.get("session_id"):
        return False  # The plugin for dsh keeps count itself.
    with suppress(OSError, DreamError):
        occasion = digest(json.dumps([payload, workspace.state.count_of_writes()], sort_keys=True))
        return not state.claim_briefing(f"{workspace.store_path} {payload['session_id']}", occasion)
    return False


def _is_loaded_by_claude_code(workspace: Workspace) -> bool:
    store = workspace.store_path
    if (
        store != resolved(claude_code_store(workspace.project))
        or not (store / INDEX).is_file()
        or moved_to_account(store)
    ):
        return False
    switch = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower()
    if switch in (*_ON, *_OFF):
        return switch in _OFF
    if os.environ.get("CLAUDE_CODE_REMOTE", "").lower() in _ON and not os.environ.get("CLAUDE_CODE_REMOTE_MEMORY_DIR"):
        return False
    return bool(next(iter(claude_setting(workspace.project.root, "autoMemoryEnabled")), True))
