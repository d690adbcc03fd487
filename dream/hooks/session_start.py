"""`dream prime --hook` briefs an agent that does not load the store itself."""

import json
import os
import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dream.bd import Bd
from dream.hooks import state
from dream.hooks.finish_signals import has_codex_rested_since_compaction, last_codex_compaction
from dream.hooks.payload import directory_of, harness_of, parse_place, read_payload, record_failure
from dream.memories.prime import prime
from dream.sources import claude_code, codex
from dream.sources.claude_code import claude_setting
from dream.sources.claude_memory import moved_to_account
from dream.sources.jsonl import Json, mapping, settings_in
from dream.store.layout import BEADS, INDEX
from dream.util.errors import DreamError
from dream.util.paths import resolved
from dream.util.records import read_toml
from dream.util.shell import place_options, spoken_command
from dream.util.text import digest, printable, utf8_size
from dream.workspace.project import claude_code_store, find_beads
from dream.workspace.workspace import Workspace, open_workspace

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_BEADS_HOOK = re.compile(r"(?:\S*/)?bd (?:prime(?: --(?:stealth|hook-json|full|memories-only))*|codex-hook \w+)")
_BEADS_PLUGINS_MATCHERS = ("startup", "resume", "clear", "manual")


def session_start(arguments: list[str]) -> None:
    """Answer a SessionStart payload. A failure is told to agent and user, or it would look like an empty store."""
    payload: Json = {}
    answer: Json = {}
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


def _briefing(workspace: Workspace, payload: Json, place: dict[str, str]) -> tuple[str, list[str]]:
    if harness_of(payload) == "claude-code" and _is_loaded_by_claude_code(workspace):
        return "", []
    options = place_options(place.get("--project"), place.get("--store"))
    reply = prime(workspace, program=spoken_command(), options=options)
    if not reply.data["shown"] and not reply.data["left_out"]:
        return "", reply.notices
    is_whole = not reply.data["shortened"] and not reply.data["left_out"]
    length = utf8_size(reply.text) if harness_of(payload) == "codex" else len(reply.text)  # Codex's limit is in bytes.
    if is_whole and _beads_gives_them_all(workspace, payload, length):
        return "", reply.notices
    return reply.text, reply.notices


def _is_briefed_already(workspace: Workspace, payload: Json) -> bool:
    """In doubt the answer is no, since a briefing too many is better than none."""
    if harness_of(payload) == "dsh" or not payload.get("session_id"):
        return False  # The plugin for dsh keeps count itself.
    with suppress(OSError, DreamError):
        # Where Codex compacts as it resumes, it runs the hook for both. That is one occasion.
        if harness_of(payload) == "codex" and (compaction := last_codex_compaction(payload)):
            payload = payload | {"source": compaction}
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


def _beads_gives_them_all(workspace: Workspace, payload: Json, length: int) -> bool:
    """Return whether beads' own hook runs at this start and gives the store's memories. In doubt the answer is no."""
    store, root, source = workspace.store_path, workspace.project.root, str(payload.get("source", "startup"))
    if store != workspace.beads or store != find_beads(workspace.project, Path(payload.get("cwd") or root)):
        return False
    if Bd(store).prime_files() or (root / BEADS / "PRIME.md").exists() or length > Bd(store).room_in_prime():
        return False
    # Where this file names its MCP server, bd cuts each memory to 150 bytes, for any agent.
    servers = mapping(settings_in(Path.home() / ".claude" / "settings.json").get("mcpServers"))
    if any("beads" in name.lower() for name in servers):
        return False
    # After a compaction beads waits for the next prompt. Inside a turn, Codex would work on with no memories till then.
    if source == "compact" and harness_of(payload) == "codex" and has_codex_rested_since_compaction(payload):
        source = "manual"
    has_hook = {"claude-code": _claude_code_runs_beads, "codex": _codex_runs_beads}.get(harness_of(payload))
    with suppress(OSError, ValueError, TypeError, re.error, DreamError):
        return bool(has_hook and has_hook(root, source)) and not workspace.open_store().not_injected()
    return False


def _claude_code_runs_beads(root: Path, source: str) -> bool:
    if any(any(_beads_entries(hooks, source)) for hooks in claude_setting(root, "hooks")):
        return True
    enabled = ChainMap(*map(mapping, claude_setting(root, "enabledPlugins")))
    installed = settings_in(claude_code.root() / "plugins" / "installed_plugins.json")
    return any(name.startswith("beads@") and enabled.get(name) for name in mapping(installed.get("plugins")))


def _codex_runs_beads(root: Path, source: str) -> bool:
    events = ("PostCompact", "UserPromptSubmit") if source == "manual" else ("SessionStart",)
    return all(_codex_trusts_beads(root, event, source) for event in events)


def _codex_trusts_beads(root: Path, event: str, source: str) -> bool:
    """Codex runs only a hook that the user has trusted, and files that trust under the hook's place."""
    home = codex.root()
    config = read_toml(home / "config.toml")
    key = re.sub(r"\B(?=[A-Z])", "_", event).lower()
    places = [
        f"{file}:{key}:{entry}"
        for file in (home / "hooks.json", root / ".codex" / "hooks.json")
        for entry in _beads_entries(settings_in(file).get("hooks"), source, event)
    ]
    plugins = [name for name, plugin in mapping(config.get("plugins")).items() if mapping(plugin).get("enabled", True)]
    for place, trust in mapping(mapping(config.get("hooks")).get("state")).items():
        in_plugin = place.startswith("beads@") and place.partition(":")[0] in plugins and f":{key}:" in place
        in_plugin = in_plugin and source in _BEADS_PLUGINS_MATCHERS
        if (place in places or in_plugin) and "trusted_hash" in trust and mapping(trust).get("enabled", True):
            return True
    return False


def _beads_entries(hooks: object, source: str, event: str = "SessionStart") -> Iterator[str]:
    """Yield the place of each of beads' hooks that runs at this kind of start, as `GROUP:ENTRY`."""
    for number, group in enumerate(map(mapping, mapping(hooks).get(event, []))):
        if (matcher := group.get("matcher", "")) in ("", "*") or re.fullmatch(matcher, source):
            for place, entry in enumerate(map(mapping, group.get("hooks", []))):
                if _BEADS_HOOK.fullmatch(str(entry.get("command"))):
                    yield f"{number}:{place}"
