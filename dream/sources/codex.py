"""Knows Codex CLI's folders and transcripts, which it calls rollouts.

Each thread has one rollout, and one more for each rewind, in a tree that all projects share. Most content is logged
twice, as what the model saw and as what the screen showed. Speech is taken from the screen's copy, since the model's
has injected text in the user's role.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from dream.schema.turns import Call, Speaker, Turn
from dream.sources.jsonl import Json, first_record, integer, mapping, object_in, read_turns, text_of
from dream.sources.protocol import Scope, Source, Tally, UnreadableSource, deletes_nothing, harness_home, is_full_path
from dream.sources.turns import UNKNOWN_CALL, describe_call, dialog, said, stamped, typed_command
from dream.util.dates import parse_moment

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = (".codex/sessions", ".codex/archived_sessions", ".codex/memories")
days_kept = deletes_nothing

_ID = re.compile(r"[0-9a-f-]{36}")
_NAME = re.compile(rf"rollout-(?:\d{{4}}-\d\d-\d\dT\d\d-\d\d-\d\d-)?(.+?)(?:_({_ID.pattern}))?\.jsonl(?:\.zst)?")
_APP_CONTEXT = re.compile(r"# (?!.*comments).*:\r?\n|<")
"""An editor or the app puts open files, selections and findings before the request. Comments on a diff are typed."""
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.M)
_QUESTION_REPLY = "send_user_message_question_reply>"
# Codex and its apps write these in the user's role, with no mark but their openings.
_INJECTED = (
    *("<hook_prompt", "<turn_aborted>", "<subagent_notification>", "<environment_context>", "<user_instructions>"),
    *("<codex_internal_context", "# AGENTS.md instructions for ", "Generate a file named AGENTS.md that serves as"),
)
_BY_AN_AGENT = ("PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan below", "<codex_delegation>")
_BY_A_SCHEDULE = re.compile(r"<heartbeat>|Automation: .*\nAutomation ID: ")
_IGNORED_KINDS = frozenset(
    """turn_context world_state token_usage_record compacted inter_agent_communication_metadata
    message reasoning additional_tools ghost_snapshot compaction compaction_summary web_search_call
    tool_search_call tool_search_output image_generation_call
    task_started task_complete turn_started turn_complete turn_aborted token_count thread_settings_applied
    agent_reasoning agent_reasoning_raw_content context_compacted item_started thread_name_updated error warning
    exec_command_begin exec_command_end patch_apply_begin patch_apply_end mcp_tool_call_begin mcp_tool_call_end
    web_search_begin web_search_end view_image_tool_call entered_review_mode exited_review_mode undo_completed
    collab_agent_spawn_end collab_agent_interaction_end collab_waiting_end collab_close_end
    Reasoning HookPrompt ContextCompaction SubAgentActivity CollabAgentToolCall ImageView ImageGeneration""".split()
)

_PREAMBLE = re.compile(r"(?:Command: .*?\n)??((?:Chunk ID|Exit code|Wall time): .*?)^Output:\n?", re.S | re.M)
_FAILURE = re.compile(r"^(?:Process exited with code|Exit code:) -?[1-9]", re.M)
_STILL_RUNNING = re.compile(r"session ID (\d+)")
_NEVER_RAN = re.compile(r"(?:\w+ (?:verification )?failed|(?:exec command|patch) rejected|failed to |aborted by user)")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.M)


@dataclass(frozen=True)
class _Rollout(Source):
    rewound_from: int | None = None
    """This is the first ordinal that a later file of the same thread took back."""
    original: Path | None = None
    """In the older layout, a fork opens with a copy of this rollout's history."""

    @property
    def session_key(self) -> str:
        """Return the thread's key, since Codex starts another file each time a thread is rewound."""
        return f"{self.harness}:{self.id.rpartition('/')[2]}"


def root() -> Path:
    """Return Codex's home folder."""
    return harness_home("CODEX_HOME", ".codex").absolute()


def find(scope: Scope) -> Iterator[Source]:
    paths = [path for name in ("sessions", "archived_sessions") for path in sorted((root() / name).rglob("rollout-*"))]
    files: dict[str, Path] = {}
    threads: dict[str, dict[str, tuple[Path, Json]]] = defaultdict(dict)
    for path in paths:
        if not (name := _NAME.fullmatch(path.name)):
            continue
        meta = _meta_of(path, name[1])
        thread = str(meta.get("id") or name[1])
        files.setdefault(thread, path)
        if scope.claims(meta.get("cwd"), mapping(meta.get("git")).get("repository_url")):
            threads[thread].setdefault(name[2] or "", (path, meta))
    for thread, rollouts in threads.items():
        rewound_from = None
        # A rollout's id begins with its time, and the thread's first file has none.
        for rollout, (path, meta) in sorted(rollouts.items(), reverse=True):
            starter = mapping(meta.get("source"))
            is_child = meta.get("thread_source") == "subagent" or "subagent" in starter or "internal" in starter
            copied = None if meta.get("history_mode") == "paginated" else files.get(str(meta.get("forked_from_id")))
            identity = f"{rollout}/{thread}" if rollout else thread
            yield _Rollout("codex", identity, path, is_child, rewound_from, None if copied == path else copied)
            kept = mapping(meta.get("history_base")).get("end_ordinal_exclusive", 0)
            if isinstance(kept, int):
                rewound_from = kept if rewound_from is None else min(kept, rewound_from)


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    assert isinstance(source, _Rollout)
    return read_turns(source.path, tally, _Thread(source, tally).interpret)


class _Thread:
    """A thread makes turns from the records of one rollout, in order."""

    def __init__(self, source: _Rollout, tally: Tally) -> None:
        self._source, self._tally = source, tally
        self._trigger = ""
        """Newer rollouts say what started each turn."""
        self._never_asks = False
        self._calls = _ModelCalls()
        self._meta: Json = {}
        self._folder = self._branch = ""
        self._count = self._first_own = 0
        self._prompts: list[int] = []
        self._copied = _original_turns(source) if source.original else None

    def interpret(self, record: Json) -> list[Turn]:
        kind, payload, ordinal = record["type"], record.get("payload") or {}, record.get("ordinal")
        if kind == "session_meta":
            self._open(payload)
            return []
        if ordinal is not None and ordinal < self._first_own:
            return []
        mode = self._meta.get("history_mode")
        has_items = mode != "legacy" and (mode is not None or ordinal is not None)
        if kind == "event_msg" and payload["type"] == "item_completed":
            payload = payload["item"]
            turns = self._from_item(payload) if has_items or payload["type"] == "Plan" else []
        elif kind == "event_msg":
            turns = self._from_event(payload)
        elif kind == "response_item":
            turns = self._from_model(payload, has_items=has_items)
        else:
            if kind == "turn_context":
                self._folder = str(payload.get("cwd") or self._folder)
                self._never_asks = payload.get("approval_policy") == "never"
            return self._tally.skip(kind, _IGNORED_KINDS)
        turns = [turn for turn in turns if not self._is_copy(turn)]
        if not turns:
            return turns
        rewound_from = self._source.rewound_from
        if rewound_from is not None and ordinal is not None and ordinal >= rewound_from:
            self._tally.abandon(self._count, self._count + len(turns))
        if payload["type"] in ("UserMessage", "user_message"):
            self._prompts.append(self._count)
        self._count += len(turns)
        return stamped(turns, parse_moment(record.get("timestamp")), payload.get("id"), self._branch)

    def _open(self, meta: Json) -> None:
        if self._meta:
            return  # A subagent's copy of its parent's.
        self._folder, self._branch = str(meta.get("cwd") or ""), str(mapping(meta.get("git")).get("branch") or "")
        self._meta, self._first_own = meta, integer(meta.get("subagent_history_start_ordinal"))
        if meta.get("history_mode") not in (None, "legacy", "paginated"):
            self._tally.note_newer_format(meta["history_mode"])

    def _from_item(self, item: Json) -> list[Turn]:
        kind = item["type"]
        if kind == "UserMessage":
            return self._typed(text_of(item["content"]))
        if kind == "AgentMessage":
            return said("agent", text_of(item["content"]))
        if kind == "Plan":
            return said("agent", item["text"])
        turns = tool_turns(item, self._folder)
        return self._tally.skip(kind, _IGNORED_KINDS) if turns is None else turns

    def _from_event(self, event: Json) -> list[Turn]:
        kind = event["type"]
        if kind == "user_message":
            return self._typed(event["message"])
        if kind == "agent_message":
            return said("agent", event["message"])
        if kind == "task_started":
            self._trigger = str(mapping(event.get("turn_attribution")).get("turn_trigger"))
        if kind != "thread_rolled_back":
            return self._tally.skip(kind, _IGNORED_KINDS)
        kept = max(0, len(self._prompts) - event["num_turns"])
        if undone := self._prompts[kept:]:
            self._tally.abandon(undone[0], self._count)
            del self._prompts[kept:]
        return []

    def _from_model(self, item: Json, *, has_items: bool) -> list[Turn]:
        kind = item["type"]
        if kind == "agent_message":
            return said("agent", text_of(item["content"]).split("Payload:\n", 1)[-1])
        if kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._calls.open(item, self._folder)
            return []
        if kind in ("function_call_output", "custom_tool_call_output"):
            return self._calls.close(item, has_items=has_items)
        return self._tally.skip(kind, _IGNORED_KINDS)

    def _typed(self, text: str) -> list[Turn]:
        """Return the turns for a message in the user's role, each under the name of whoever wrote it."""
        text = text.strip()
        if _APP_CONTEXT.match(text):
            text = _REQUEST.split(text)[-1].strip()
        if text.startswith(_INJECTED):
            return []
        if text.startswith(f"<{_QUESTION_REPLY}"):
            replies = json.loads(text.partition(">")[2].removesuffix(f"</{_QUESTION_REPLY}"))
            return [turn for reply in replies for turn in dialog(reply, reply["answer"])]
        self._tally.is_prompted |= bool(text.strip())
        return said(self._author(text), text)

    def _author(self, prompt: str) -> Speaker:
        if self._source.is_child or prompt.startswith(_BY_AN_AGENT) or self._trigger == "app_tool_send_message":
            return "agent"
        # A person may carry on a thread that a program began.
        is_exec = self._meta.get("source") in ("exec", "mcp") or self._meta.get("originator") == "codex_exec"
        is_exec |= not self._meta and self._never_asks  # The first line is lost, and `codex exec` has nobody to ask.
        opens_automation = self._meta.get("thread_source") == "automation" and not self._prompts
        if self._trigger == "exec" or (is_exec and self._trigger not in ("user", "composer")) or opens_automation:
            return "script"
        return "script" if _BY_A_SCHEDULE.match(prompt) else "owner"

    def _is_copy(self, turn: Turn) -> bool:
        """Return whether an older fork repeats this turn from its original. With no ids, only the text tells."""
        if self._copied is None:
            return False
        original = next(self._copied, None)
        if original is None or (original.text, original.call) != (turn.text, turn.call):
            self._copied = None
        return self._copied is not None


def tool_turns(item: Json, folder: str) -> list[Turn] | None:
    """Return the turns for a tool's item on the screen, or None if the tool is unknown."""
    kind = item["type"]
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
    if kind == "CommandExecution":
        command, place = item["command"], str(item.get("cwd") or folder)
        line = command if isinstance(command, str) else typed_command(list(map(str, command)))
        call = Call("shell", "shell", line, _path_in(place) if place.startswith("file://") else place)
        return [Turn("output", "", text_of(item.get("aggregated_output")), call=call, failed=failed)]
    if kind == "FileChange":
        return _edits(list(item["changes"]), folder, text_of(item.get("stderr")), failed=failed)
    if kind == "WebSearch":
        return [Turn("output", "", "", call=describe_call("web_search", item))]
    if kind in ("McpToolCall", "DynamicToolCall"):
        call = describe_call(f"mcp__{item.get('server', '')}__{item['tool']}", item.get("arguments"), folder)
        text = text_of(mapping(item.get("result")).get("content") or mapping(item.get("error")).get("message"))
        return [Turn("output", "", text, call=call, failed=failed)]
    return None


class _ModelCalls:
    """This joins each of the model's calls to its output, for older rollouts that have no screen items."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[Json, str]] = {}
        self._running: dict[str, Call] = {}

    def open(self, request: Json, folder: str) -> None:
        self._open[request["call_id"]] = (request, folder)

    def close(self, result: Json, *, has_items: bool) -> list[Turn]:
        """Return the turns for a call's output. Where items show the tools, only the owner's answers are new."""
        request, folder = self._open.pop(result.get("call_id", ""), ({}, ""))
        name = request.get("name", "local_shell")
        if has_items and name != "request_user_input":
            return []
        given = request.get("arguments") or request.get("input") or request.get("action")
        output = text_of(mapping(result["output"]).get("content") or result["output"])
        if name == "request_user_input":
            return dialog(object_in(given).get("questions"), object_in(output).get("answers"))
        preamble, text, failed = _unwrapped(output)
        if name == "apply_patch" and (paths := _PATCHED_FILE.findall(str(object_in(given).get("input") or given))):
            return _edits(paths, folder, text, failed=failed)
        call = describe_call(name, given, folder) if request else UNKNOWN_CALL
        if name == "write_stdin":
            # This output is the rest of an earlier command's, and comes from wherever that one's did.
            call = self._running.get(str(object_in(given).get("session_id")), UNKNOWN_CALL)
        elif running := _STILL_RUNNING.search(preamble):
            self._running[running[1]] = call
        return [Turn("output", "", text, call=call, failed=failed)]


def _meta_of(path: Path, named_thread: str) -> Json:
    opening = first_record(path, lambda record: is_full_path(record["payload"]["cwd"]), within=20)
    meta = mapping(opening.get("payload"))
    if _ID.fullmatch(named_thread) and meta.get("id") not in (None, named_thread) and opening.get("ordinal"):
        # A subagent's log goes on with its parent's first line, which is found if its own is lost.
        return {"cwd": meta["cwd"], "thread_source": "subagent"}
    return meta


def _original_turns(fork: _Rollout) -> Iterator[Turn]:
    """Yield the turns of a fork's original. If that is unreadable, it is reported by itself and the fork is read."""
    with suppress(OSError, UnreadableSource):
        yield from read(replace(fork, path=fork.original or fork.path, original=None), Tally())


def _path_in(uri: str) -> str:
    """Return the path in a file URI, also as Windows writes one: `file:///C:/work` or `file://server/share`."""
    parts = urlsplit(uri)
    path = unquote(parts.path)
    if parts.netloc not in ("", "localhost"):
        return f"//{parts.netloc}{path}"
    return path[1:] if re.match(r"/[A-Za-z]:(?:/|$)", path) else path


def _unwrapped(output: str) -> tuple[str, str, bool]:
    """Return Codex's lines about a command, the command's own output, and whether it failed."""
    if preamble := _PREAMBLE.match(output[:20_000]):
        return preamble[1], output[preamble.end() :], bool(_FAILURE.search(preamble[1]))
    if output.startswith('{"output"') and (wrapped := object_in(output)):
        return "", text_of(wrapped["output"]), bool(mapping(wrapped.get("metadata")).get("exit_code"))
    return "", output, bool(_NEVER_RAN.match(output))


def _edits(paths: list[str], folder: str, error: str, *, failed: bool) -> list[Turn]:
    calls = (Call("edit", "apply_patch", path, folder) for path in paths)
    return [Turn("output", "", error if failed else "", call=call, failed=failed) for call in calls]
