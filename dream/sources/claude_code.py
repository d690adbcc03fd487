"""Knows Claude Code's folders, settings and transcripts.

Each session is one JSON Lines file, in a folder named after the directory in which Claude Code was started.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from dream.schema.turns import Call, Speaker, Turn
from dream.sources.jsonl import Json, first_record, mapping, read_turns, settings_in, text_of
from dream.sources.lines import read_side_file
from dream.sources.protocol import Scope, Source, Tally, harness_home, is_full_path, is_gone, utf16_units
from dream.sources.turns import UNKNOWN_CALL, describe_call, relayed, said, stamped, without_spans
from dream.util.dates import parse_moment
from dream.util.git import main_checkout_of

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = (".claude/projects", ".claude/memory", ".claude/agent-memory")
_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
_USUAL_DAYS_KEPT = 30
_SLUG_LIMIT = 200

_IGNORED_KINDS = frozenset(
    """system progress summary api-request api-request-shape api-request-blob api-request-route atis-latch
    last-prompt call-started declined-call file-history-snapshot file-history-delta tools-used mode
    permission-mode cost-state ai-title custom-title agent-name pr-link tag""".split()
)
_INJECTED_TAGS = "system-reminder|ide_opened_file|ide_selection|ide_diagnostics|user-prompt-submit-hook"
_INJECTED = re.compile(rf"^<({_INJECTED_TAGS})>", re.M)
_INJECTED_END = {tag: re.compile(rf"</{tag}>[ \t]*$\n?", re.M) for tag in _INJECTED_TAGS.split("|")}
_NOISE = ("<local-command-", "[Request interrupted by user")
_NOTICES = ("Stop hook feedback:", "Caveat: The messages below")
_REJECTION = re.compile(
    r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)"
    r"\.[^\n]*[Tt]he user said:\s(.+)",
    re.S,
)
_ANSWER_SO_FAR = re.compile(r'^- "(.*)"\n +Answer: (.*)', re.M)
_RELAYED = re.compile(
    r"<(?:task|agent|bash|teammate|cross-session)-(?:notification|message)[\s>]|\{\"task_id\":"
    r"|Another Claude session sent a message[^\n]*:\n|This session is being continued from a previous"
    r"|Operation stopped by hook"
)
_AUTOMATED = re.compile(r"<(?:scheduled-task|tick|heartbeat|channel|ci-monitor-event)[\s>]")
_SCHEDULERS = ("CronCreate", "ScheduleWakeup")
_COLLECTORS = {"TaskOutput": "task_id", "BashOutput": "bash_id"}
_PLAN, _PLAN_COMMENT = "Implement the following plan:\n", "\n\nUser feedback on this plan: "
_SLASH_COMMAND = re.compile(r"\A/[\w:-]+(?:\s+|\Z)")
_IN_THE_BACKGROUND = re.compile(r"Command [\w ]{0,40} with ID: (\w+)")
_ENDED_BADLY = re.compile(r"<exit_code>-?[1-9]")
_UNKNOWN_COMMAND = re.compile(r"Unknown (?:(?:slash )?command|skill): \S+")
_SIDE_FILE = re.compile(r"\A<persisted-output>.*?saved to: [^\n]*?tool-results[/\\]([\w.-]+)", re.S)


class _Block(TypedDict, total=False):
    type: Any
    text: Any
    content: Any
    tool_use_id: Any
    is_error: Any
    id: Any
    name: Any
    input: Any


class _Message(TypedDict, total=False):
    content: str | list[_Block]


class _Dialog(TypedDict, total=False):
    questions: Any
    answers: Any
    annotations: Any


class _Record(TypedDict, total=False):
    """A record is parsed only as far as these fields. A field that is not named here never reaches the reader.

    Most of a log's bytes are second copies and bookkeeping, which the parser can then step over.
    """

    parentUuid: Any
    isSidechain: Any
    cwd: Any
    entrypoint: Any
    gitBranch: Any
    type: Any
    message: _Message
    uuid: Any
    timestamp: Any
    toolUseResult: _Dialog | str | list[msgspec.Raw] | None
    attachment: Any
    origin: Any
    promptSource: Any
    userFeedback: Any
    toolDenialKind: Any
    planContent: Any
    operation: Any
    content: Any
    isMeta: Any
    isCompactSummary: Any
    isApiErrorMessage: Any


_decode_record = msgspec.json.Decoder(_Record).decode
_SECOND_COPY = re.compile(rb',"toolUseResult":\{"(?!questions|answers|annotations)')
_WORTH_CUTTING = 2_000


def _parse_record(line: bytes) -> _Record:
    """Parse a record, but not a progress report or a result's second copy, which together are over half of a log.

    A quotation mark within a string is escaped, so no text can pass for one of these keys.
    """
    if line.find(b'"parentToolUseID":', -200) > 0 and line.find(b'"type":"progress",', 0, 600) > 0:
        return {"type": "progress"}
    if len(line) > _WORTH_CUTTING and (end := line.find(b'},"sourceToolAssistantUUID":', -600)) > 0:
        start = line.find(b',"toolUseResult":', 0, end)
        if start > 0 and _SECOND_COPY.match(line, start):
            line = line[:start] + line[end + 1 :]
    return _decode_record(line)


def root() -> Path:
    """Return Claude Code's home folder."""
    return harness_home("CLAUDE_CONFIG_DIR", ".claude")


def project_folder(directory: Path) -> Path:
    """Return the folder for the transcripts and memory of work in a directory."""
    chosen = os.environ.get("CLAUDE_CONFIG_DIR") and os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    return root() / "projects" / (chosen or slug(directory))


def slug(directory: Path) -> str:
    """Return Claude Code's name for a directory."""
    units = utf16_units(str(directory))
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _SLUG_LIMIT:
        return name
    number = 0
    for unit in units:
        number = (number * 31 + unit) & 0xFFFFFFFF
    number, digits = abs(number - 2**32 if number >= 2**31 else number), ""
    while number or not digits:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_SLUG_LIMIT]}-{digits}"


def machine_settings() -> list[Path]:
    """Return the settings files that no project brings: an administrator's, which count first, and the user's."""
    managed = Path(os.environ.get("DREAM_MANAGED_SETTINGS") or _MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"))
    drop_ins = sorted(managed.glob("managed-settings.d/[!.]*.json"), reverse=True)
    return [*drop_ins, managed / "managed-settings.json", root() / "settings.json"]


def settings_files(project: Path) -> list[Path]:
    """Return all of Claude Code's settings files for a project, the one that counts first."""
    *managed, users = machine_settings()
    local = [checkout / ".claude" / "settings.local.json" for checkout in (main_checkout_of(project), project)]
    return [*managed, *dict.fromkeys(local), project / ".claude" / "settings.json", users]


def claude_setting(project: Path, name: str) -> list[Any]:
    """Return a setting's values from all of Claude Code's files, the one that counts first."""
    return [settings[name] for settings in map(settings_in, settings_files(project)) if name in settings]


def records_of_projects() -> Json:
    """Return what Claude Code has noted about each directory in which it was started."""
    return mapping(_own_records().get("projects"))


def _own_records() -> Json:
    return settings_in(harness_home("CLAUDE_CONFIG_DIR", "") / ".claude.json")


def days_kept(project: Path) -> float | None:
    """Return the days after which Claude Code deletes an idle transcript."""
    chosen = claude_setting(project, "cleanupPeriodDays")
    return next((days for days in chosen if isinstance(days, int | float) and days > 0), _USUAL_DAYS_KEPT)


def likely_stores(scope: Scope, project_name: str) -> Iterator[Path]:
    """Yield the memory folders that seem to be this project's. There are several if it had two names, or moved."""
    ending, names, remotes = f"-{slug(Path(project_name))}", set(map(slug, scope.checkouts)), _remotes()
    for index in sorted((root() / "projects").glob("*/memory/MEMORY.md")):
        folder = index.parent.parent
        directory = next(filter(None, (_opening(path).get("cwd") for path in sorted(folder.glob("*.jsonl")))), "")
        has_moved = folder.name.endswith(ending) and not os.path.exists(directory)
        if has_moved or (scope.claims(directory, remotes.get(directory)) if directory else folder.name in names):
            yield index.parent


def find(scope: Scope) -> Iterator[Source]:
    exact, remotes = {slug(checkout) for checkout in scope.checkouts}, _remotes()
    # A file system may ignore case, and on Windows the drive letter comes in both.
    prefixes = (*(name[:_SLUG_LIMIT].lower() for name in exact), project_folder(scope.root).name.lower())
    for folder in sorted((root() / "projects").glob("*")):
        is_near = folder.name.lower().startswith(prefixes)
        for path in sorted(folder.glob("*.jsonl")):
            # Slugs are lossy, so the recorded directory decides.
            opening = _opening(path)
            directory = opening.get("cwd", "")
            is_ours = scope.claims(directory, remotes.get(directory)) if opening else folder.name in exact
            if not is_ours and folder.name in exact and is_gone(directory):
                is_ours = scope.owns(_resumed_in(path))
            if is_ours and (is_near or not _moved_to_another_project(path, scope)):
                yield Source("claude-code", path.stem, path, is_child=bool(opening.get("isSidechain")))
                for child in sorted((folder / path.stem / "subagents").glob("**/agent-*.jsonl")):
                    yield Source("claude-code", f"{path.stem}/{child.stem}", child, is_child=True)
            elif folder.name in exact:
                scope.near_misses.add(directory)
            elif not is_near and os.path.exists(directory) and slug(Path(directory)) == folder.name:
                break  # The folder is another project's, so its other logs need not be opened.


def _opening(path: Path) -> Json:
    return first_record(path, lambda record: is_full_path(record.get("cwd")))


def _moved_to_another_project(path: Path, scope: Scope) -> bool:
    """Return whether a session went on in a directory that still exists and is not ours."""
    directory = _resumed_in(path)
    return os.path.exists(directory) and not scope.owns(directory)


def _resumed_in(path: Path) -> str:
    """Return the recorded directory after which a log's folder is named. A log moves along with its session."""

    def names_the_folder(record: Json) -> bool:
        return is_full_path(record.get("cwd")) and slug(Path(record["cwd"])) == path.parent.name

    return str(first_record(path, names_the_folder, within=sys.maxsize).get("cwd", ""))


def _remotes() -> dict[str, str]:
    """Return the GitHub repository that Claude Code saw in each directory, unless it saw several there."""
    remotes: dict[str, str] = {}
    for repository, directories in mapping(_own_records().get("githubRepoPaths")).items():
        for directory in filter(is_full_path, directories if isinstance(directories, list) else ()):
            remotes[directory] = "" if directory in remotes else f"github.com/{repository}"
    return remotes


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    session = _Session(source, tally)
    yield from read_turns(source.path, tally, session.interpret, loads=_parse_record)
    yield from session.taken_from_queue()


class _Session:
    """A session makes turns from the records of one log, in order."""

    def __init__(self, source: Source, tally: Tally) -> None:
        self._source, self._tally = source, tally
        self._calls: dict[str, Call] = {}
        self._background: dict[str, Call] = {}
        self._prompts: dict[str, tuple[int, str]] = {}
        self._scheduled: set[str] = set()
        self._waiting: dict[str, list[Turn]] = {}
        self._taken: dict[str, list[Turn]] = {}
        self._last_prompt: Json = {}
        self._shell_line = self._branch = ""
        self._count = 0

    def interpret(self, record: Json) -> list[Turn]:
        kind = record["type"]
        if kind == "assistant":
            turns = self._from_agent(record)
        elif kind == "user":
            turns = self._from_user(record)
        elif kind == "attachment":
            turns = self._from_attachment(record)
        elif kind == "queue-operation":
            return self._follow_queue(record)
        else:
            return self._tally.skip(kind, _IGNORED_KINDS)
        if turns:
            self._branch = str(record.get("gitBranch") or "")
            stamped(turns, parse_moment(record.get("timestamp")), record.get("uuid"), self._branch)
            self._count += len(turns)
        return self.taken_from_queue() + turns if self._taken and kind == "assistant" else turns

    def taken_from_queue(self) -> list[Turn]:
        """Return the messages that reached the agent while it worked, and that have no record of their own."""
        turns, self._taken = [turn for turns in self._taken.values() for turn in turns], {}
        self._count += len(turns)
        return turns

    def _follow_queue(self, record: Json) -> list[Turn]:
        """Follow the messages typed while the agent works, which older releases log nowhere else.

        A bare `remove` does not say which message went to the agent, and the queue's order cannot tell, because
        notices leave it unrecorded. So it stands for all that are waiting.
        """
        operation, typed = record.get("operation"), text_of(record.get("content"))
        text = _queued_words(typed)
        if operation == "enqueue":
            context = {key: self._last_prompt.get(key) for key in ("entrypoint", "isSidechain")}
            # What opens like a command may be a path, as in "/tmp is full", so it stays.
            turns = [turn for turn in self._from_text(context, text and typed) if turn.speaker in ("owner", "script")]
            time = record.get("timestamp")
            self._waiting[text] = stamped(turns, parse_moment(time), time and f"queued {time}", self._branch)
        elif operation == "remove" and "content" not in record:
            self._taken |= self._waiting
            self._waiting = {}
        else:
            # The owner took it back, or the release is one that gives it a record.
            self._waiting.pop(text, None)
        return []

    def _from_agent(self, record: Json) -> list[Turn]:
        content = record["message"]["content"]
        if record.get("isApiErrorMessage"):
            return []
        if isinstance(content, str):
            return [Turn("agent", "", content)]
        turns = []
        for block in content:
            if block["type"] == "tool_use":
                name, given = block["name"], block.get("input")
                self._calls[block["id"]] = describe_call(name, given, record.get("cwd"))
                if name in _SCHEDULERS:
                    self._scheduled.add(_queued_words(str(mapping(given).get("prompt"))))
                # What a command printed in the background is that command's output, whichever tool collects it.
                elif name in _COLLECTORS and (run := self._background.get(str(mapping(given).get(_COLLECTORS[name])))):
                    self._calls[block["id"]] = run
            elif block["type"] == "text" and block["text"].strip():
                turns.append(Turn("agent", "", block["text"]))
        return turns

    def _from_attachment(self, record: Json) -> list[Turn]:
        attachment = record["attachment"]
        if attachment.get("type") != "queued_command":
            return []
        self._taken = {}  # This release gives each of them a record.
        if attachment.get("commandMode", "prompt") != "prompt":
            return []
        return self._from_text({**record, **attachment}, text_of(attachment["prompt"]))

    def _from_user(self, record: Json) -> list[Turn]:
        content, turns = record["message"]["content"], []
        for block in () if isinstance(content, str) or record.get("isMeta") else content:
            if block.get("type") == "tool_result":
                turns += self._from_result(record, block)
        if turns:
            # Text beside a result is a comment on an approval, except for the notice that a tool was loaded.
            has_comment = len(content) > 1 and (turns[0].call or UNKNOWN_CALL).name != "ToolSearch"
            return turns + self._from_text(record, text_of(content)) if has_comment else turns
        text = text_of(content)
        if self._waiting or self._taken:
            words = _between(text, "command-args") or _between(text, "bash-input") or _queued_words(text)
            self._waiting.pop(words, None)
            self._taken.pop(words, None)
        turns = self._from_text(record, text)
        is_command = text.startswith(("<command-", "<bash-input>")) and not record.get("isMeta")
        self._tally.is_prompted |= is_command or bool(turns)
        if turns and turns[0].speaker in ("owner", "script"):
            self._last_prompt = record
        if (turns and turns[0].speaker == "owner") or (is_command and not record.get("isSidechain")):
            self._notice_rewind(record)
        return turns

    def _from_text(self, record: Json, text: str) -> list[Turn]:
        text = _without_injected(text).strip()
        origin, channel = (record.get("origin") or {}).get("kind"), record.get("promptSource")
        # What a text begins with only matters where the record does not say that a person typed it.
        opening = "" if origin == "human" and channel == "typed" else text
        if not text or text.startswith(_NOISE) or opening.startswith(_NOTICES) or record.get("isMeta"):
            return []
        if _UNKNOWN_COMMAND.fullmatch(opening):
            return []
        if record.get("isCompactSummary"):
            return relayed("summary", text)
        if _RELAYED.match(opening) or origin not in (None, "human") or channel == "system":
            return relayed("message", _between(text, "result") or _without_reminders(text))
        speaker = "script" if _AUTOMATED.match(opening) else self._prompter(record, origin)
        if record.get("planContent") or opening.startswith(_PLAN):
            plan, _, comment = text.partition(_PLAN_COMMENT)
            return said("agent", plan) + said(speaker, comment)
        if text.startswith("<bash-input>"):
            self._shell_line = _between(text, "bash-input")
            return []
        if text.startswith(("<bash-stdout>", "<bash-stderr>")):
            call = Call("shell", "shell", self._shell_line, str(record.get("cwd") or ""))
            printed = _between(text, "bash-stdout")
            output = f"{self._side_file(printed) or printed}\n{_between(text, 'bash-stderr')}"
            return [Turn("output", "", output, call=call if self._shell_line else UNKNOWN_CALL)]
        if text.startswith(("<command-name>", "<command-message>", "<command-args>")):
            text = _between(text, "command-args")
        return said(
            "agent" if opening and self._scheduled and _queued_words(text) in self._scheduled else speaker, text
        )

    def _prompter(self, record: Json, origin: str | None) -> Speaker:
        if self._source.is_child or record.get("isSidechain"):
            return "agent"
        is_headless = record.get("promptSource") == "sdk" or str(record.get("entrypoint")).startswith("sdk")
        return "script" if is_headless and origin != "human" else "owner"

    def _from_result(self, record: Json, block: Json) -> list[Turn]:
        call = self._calls.pop(block.get("tool_use_id", ""), UNKNOWN_CALL)
        text, failed = text_of(block.get("content")), bool(block.get("is_error"))
        may_hold_reply = failed or "userFeedback" in record or call.name == "AskUserQuestion" or call is UNKNOWN_CALL
        if may_hold_reply and (reply := self._reply(record, call, text)):
            # The result only repeats the owner's words, which get a turn of their own.
            return [Turn("output", "", "", "", "", call, failed), *reply]
        if failed and call.kind == "edit":  # After its message, the error repeats the edit's own text.
            text = text.partition("\nString: ")[0]
        if text.startswith("<persisted-output>"):
            text = self._side_file(text) or text
        if call.kind == "shell" and (started := _IN_THE_BACKGROUND.match(text)):
            self._background[started[1]] = call
        elif self._background and call.kind == "shell":
            failed = failed or _ENDED_BADLY.search(text, 0, 300) is not None
        return [Turn("output", "", _without_reminders(text), "", "", call, failed)]

    def _reply(self, record: Json, call: Call, result: str) -> list[Turn]:
        """Return what the owner typed into a dialog: a comment on a rejected tool call, or answers to questions."""
        comment = str(record.pop("userFeedback", None) or self._comment_in(record, call, result))
        detail = mapping(record.get("toolUseResult"))
        if call.name != "AskUserQuestion" and not (call is UNKNOWN_CALL and "questions" in detail):
            return said("owner", comment)
        answers = mapping(detail.get("answers"))
        if "Questions asked" in comment:  # Claude Code writes this comment when the owner leaves the questions.
            answers, comment = dict(_ANSWER_SO_FAR.findall(comment)), ""
        turns = said("owner", comment)
        for question, answer in answers.items():
            chosen, notes = _joined(answer), mapping(mapping(detail.get("annotations")).get(question)).get("notes")
            turns += said("agent", question) + said(
                "owner", f"{chosen}\n{notes}" if notes and notes not in chosen else chosen
            )
        return turns

    def _comment_in(self, record: Json, call: Call, result: str) -> str:
        """Return the comment on a rejection, which older releases keep only in the result.

        An MCP server could fail with the same sentence. Only a release that marks its prompts lets us tell.
        """
        rejection = _REJECTION.match(result)
        if not rejection or not str(record.get("toolUseResult")).startswith((f"Error: {result[:8]}", "User rejected")):
            return ""
        if call.name.startswith("mcp__") and "origin" in self._last_prompt and "toolDenialKind" not in record:
            return ""
        return _without_reminders(rejection[1]).partition("\n\nNote: The user's")[0]

    def _side_file(self, text: str) -> str:
        if not (named := _SIDE_FILE.match(text[:5000])):
            return ""
        path = self._source.path
        session = next((parent.parent for parent in path.parents if parent.name == "subagents"), path.with_suffix(""))
        return read_side_file(session / "tool-results" / named[1], session, self._tally)

    def _notice_rewind(self, record: Json) -> None:
        """Mark the turns that the owner rewound, which shows as two prompts with one parent."""
        parent, uuid = record.get("parentUuid"), record.get("uuid", "")
        if parent:
            start, earlier = self._prompts.get(parent, (0, uuid))
            if earlier != uuid:
                self._tally.abandon(start, self._count)
            self._prompts[parent] = (self._count, uuid)


def _queued_words(text: str) -> str:
    """Return a message's words in the form that its entry in the queue and its own record share."""
    return _SLASH_COMMAND.sub("", _without_injected(text).strip())


def _joined(answer: object) -> str:
    return ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer)


def _without_injected(text: str) -> str:
    """Remove the injected spans that fill their lines. The owner may mention such a tag in a sentence."""
    if "</" not in text:
        return text
    kept, at, unclosed = [], 0, set()
    for opening in _INJECTED.finditer(text):
        if opening.start() < at or opening[1] in unclosed:
            continue
        if closing := _INJECTED_END[opening[1]].search(text, opening.end()):
            kept.append(text[at : opening.start()])
            at = closing.end()
        else:
            unclosed.add(opening[1])
    return "".join(kept) + text[at:]


def _without_reminders(text: str) -> str:
    return without_spans(text, "<system-reminder>", "</system-reminder>")


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()
