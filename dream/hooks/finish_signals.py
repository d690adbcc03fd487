"""Tells from a session's last exchange whether it is finished: the owner signs off, or the agent pushes or commits.

The readers in `sources` are too slow to import after every reply, so this reads the end of a transcript itself.
"""

from __future__ import annotations

import json
import os
import re
import time

from dream.hooks.payload import harness_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from dream.hooks.payload import Json

_TODAY = r"(?:for (?:today|tonight|now|the (?:day|night|evening|week|weekend)|this session)|today|tonight)"
_SESSION = r"(?:(?:the|this|our|todays) (?:session|day|chat|conversation))"
# Compiling every pattern costs more than the rest of the hook, so each is tried only on a clause with one of its cues.
_PHRASES = {
    "wrap": (
        rf"(?:wrap|wrapping)(?: it| this| things| everything| {_SESSION})? ?up(?: {_SESSION}| (?:this|our|the) work)?"
        r"|thats a wrap|lets wrap"
    ),
    "call": r"call(?:ing)? it (?:a (?:day|night|week)|quits)",
    "that": r"that(?:s| is|ll be| will be| should be) (?:(?:all|everything)(?: i need(?:ed)?| from me)?|it from me)",
    "for |today|tonight": (
        r"(?:that(?:s| is|ll be) (?:it|me|enough)|that(?:ll| will) do(?: it)?|enough|nothing (?:else|more)|no more"
        r"|good|all set|(?:all )?(?:done|finished)|(?:stop|stopping|finish|finish up|(?:leave|end) it"
        rf"|(?:sign|log) off|leaving|off|out)(?! today))(?: here| there)? {_TODAY}"
    ),
    "done|finished": (
        r"(?:were|we are|im|i am) (?:all )?(?:done|finished)|all done|session (?:is )?(?:done|finished)"
        rf"|(?:done|finished) with {_SESSION}"
    ),
    "lets|we can": rf"(?:lets|we can) (?:(?:stop|finish|end|leave it) t?here|finish up|close out|close {_SESSION})",
    "session|day|chat|conversation": (
        rf"(?:end|ending|closing|close out|finish|finishing)(?: up)? {_SESSION}|close (?:this|our|todays) session"
        r"|end of (?:the )?(?:day|session)"
    ),
    "off|heading|going|gotta": (
        r"(?:signing|logging) off|heading (?:out|home|off)|(?:off|going|heading) to (?:bed|sleep)|gotta (?:go|run)"
    ),
    "bye|night|cya|ttyl": r"(?:good ?)?bye|good ?night|cya|ttyl",
    "see y|talk|catch y": (
        r"(?:see|talk to|catch) (?:you|ya)|(?:(?:see|talk to|catch) (?:you|ya)|talk) "
        r"(?:tomorrow|later|soon|next (?:time|week)|in the morning|(?:on )?\w+day)"
    ),
    "have a": r"have a (?:good|great|nice) (?:one|day|night|evening|weekend)",
    "tomorrow|next week": r"(?:pick (?:it|this) (?:back )?up|continue)(?: again)? (?:tomorrow|next week)",
    "tsch|feierabend|heute|morgen": r"tschüss?|feierabend|das wars für heute|bis morgen",
    "demain|revoir|aujourd|soirée": r"à demain|au revoir|cest tout pour aujourdhui|bonne soirée",
    "adi|hasta|hoy|hoje|tchau": r"adi[oó]s|hasta (?:mañana|luego)|(?:eso )?es todo por hoy|tchau|por hoje é só",
    "今|再见|收工|お": r"今天就?到这里?[吧了]?|再见|收工[吧了]?|今日はここまで\w*|お疲れ(?:様|さま)\w*|おやすみ\w*",
}
_OPENERS = tuple(
    f"{words} "
    for words in (
        "ok|okay|alright|all right|right|well|great|good|cool|perfect|nice|thanks|thank you|thx|please|and|so|then|now"
        "|yes|yeah|i think|i guess|lets|let us|we can|you can|can we|can you|could you|shall we|we should|time to"
        "|its time to|go ahead|just|im going to|im gonna|i need to|i have to|i want to|id like to|ill|im|i am|were"
        "|we are|i|we|ready to"
    ).split("|")
)
_CLOSERS = tuple(
    f" {words}"
    for words in (
        "please|thanks|thank you|thx|now|then|here|there|claude|codex|bye|for today|for tonight|for now|for the day"
        "|for the night|for the week|today|tonight"
    ).split("|")
)
_GOES_ON = (
    "but ",
    "now ",
    "next up",
    "next task",
    "moving on",
    "move on",
    "on to ",
    "not yet",
    "wait ",
    "actually ",
    "one more ",
)
# These also end a step, so they count only if nothing but thanks and closing chores follows.
_WEAK_ENDINGS = ("done", "finished", "for now", " all", "everything")
_CHORES = "thank thx cheers great good nice commit push recap summar save note tomorrow next".split()
_REQUESTS = ("can ", "could ", "shall ", "lets ", "ready ", "time ")
_CONDITIONS = ("if ", "when ", "whenever ", "once ", "until ", "unless ", "dont ", "do not ", "never ")
_CODE_OR_QUOTE = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^“”\n]*”|(?m:^>[^\n]*)"
_INJECTED_END = r"</(system-reminder|ide_\w+)>"
_MOST_KINDS_OF_TAG = 10
_CLAUSE_END = r"[,;:!\n()，。！、—–…]|(?<=\?)|\.(?!\w)| - | (?:and|then|so) "
_MOST_CHARACTERS = 600
_MOST_WORDS = 14
_HERE_DOCUMENT = r"(?s)<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?\n\s*\2\b"
_QUOTED = r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*"""
_GIT = (
    r"\s*(?:(?:\w+=\S*|env|command|time|if|then|do|else|timeout \S+)\s+)*(?:\S*/)?git(?:\.exe)?"
    r"(?:\s+(?:-[Cc]\s+\S+|--\S+))*\s+(push|commit)(?!\S)(.*)"
)
_NO_WORK = {"push": {"--dry-run", "-n", "--help", "-h", "--delete", "-d"}, "commit": {"--dry-run", "--help", "-h"}}
# A pipe or a `;` hides git's exit status, and DeepSeek Harness gives it only as text.
_FAILED = r"(?m)^(?:fatal:|error: failed to push| ! \[|Command running in background)|\[exit code: [1-9]\d*\]\s*\Z"
_CHUNK = 2**16
_FURTHEST_BACK = 8 * 2**20
_LONGEST_HEADER = 2**20
_LOOKS, _PAUSE_SECONDS = 10, 0.04
_NOT_TYPED = (
    *("<local-command-", "<bash-stdout>", "<bash-stderr>", "Stop hook feedback:", "[Request interrupted"),
    *("<task-notification>", "<teammate-message"),
)


def finish_signal(payload: Json, *, is_finished: bool) -> str:
    """Return `finished`, `commit` (which counts only under a setting), or an empty string."""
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


def is_sign_off(prompt: str) -> bool:
    """Return whether the owner closes the session. A whole clause must do so: "add a goodbye page" does not."""
    clauses = _clauses(prompt.lower().replace("’", "").replace("'", ""))
    for place in reversed(range(len(clauses))):
        if _is_phrase(clauses[place]):
            before, after = clauses[place - 1] if place else "", clauses[place + 1 :]
            is_conditional = before.startswith(_CONDITIONS) and not before.endswith(("done", "finished"))
            goes_on = any(f"{later} ".startswith(_GOES_ON) or later == "next" for later in after)
            asks_for_more = any(not any(chore in later for chore in _CHORES) for later in after)
            return not (is_conditional or goes_on or (asks_for_more and clauses[place].endswith(_WEAK_ENDINGS)))
    return False


def _clauses(text: str) -> list[str]:
    """Return the clauses of the first and last paragraphs. Pasted text stands between them, or in quotes."""
    if "<command-name>" in text:
        name = text.partition("<command-name>")[2].partition("<")[0].rpartition(":")[2]
        text = f"{name}\n{text.partition('<command-args>')[2].partition('</command-args>')[0]}"
    if "</" in text:
        text = _without_injected(text)
    if any(mark in text for mark in '`"“>'):
        text = re.sub(_CODE_OR_QUOTE, " _ ", text)
    first, *rest = text.replace("\r", "").strip().split("\n\n")
    text = f"{first}\n{rest[-1]}" if rest else first
    parts = re.split(_CLAUSE_END, text[-_MOST_CHARACTERS:])
    # A question keeps its mark, and so matches no phrase, unless it is a polite request.
    is_question = (part.endswith("?") and not any(words in part for words in _REQUESTS) for part in parts)
    clauses = (" ".join(re.findall(r"\w+", part)) + "?" * asks for part, asks in zip(parts, is_question, strict=True))
    return [clause for clause in clauses if clause.strip("?")]


def _without_injected(text: str) -> str:
    for tag in list(dict.fromkeys(re.findall(_INJECTED_END, text)))[:_MOST_KINDS_OF_TAG]:
        # An opening after the last closing would search all the rest in vain.
        head, closing, tail = text.rpartition(f"</{tag}>")
        text = re.sub(f"(?s)<{tag}>.*?</{tag}>", "", head + closing) + tail
    return text


def _is_phrase(clause: str) -> bool:
    if clause.count(" ") >= _MOST_WORDS:
        return False
    patterns = [pattern for cues, pattern in _PHRASES.items() if any(cue in clause for cue in cues.split("|"))]
    cores = _without_courtesies(clause) if patterns else set()
    return any(re.fullmatch(pattern, core) for pattern in patterns for core in cores)


def _without_courtesies(clause: str) -> set[str]:
    """Return the clause, and all that is left of it as openers and closers come off one by one."""
    found, fresh = set[str](), {clause}
    while fresh:
        found |= fresh
        shorter = {text.removeprefix(opener) for text in fresh for opener in _OPENERS}
        fresh = (shorter | {text.removesuffix(closer) for text in fresh for closer in _CLOSERS}) - found
    return found


def git_work(command: str, output: str) -> set[str]:
    """Return which of `push` and `commit` the command did. A mention in a message or a here-document is neither."""
    if "git" not in command or not ("push" in command or "commit" in command) or re.search(_FAILED, output):
        return set()
    bare = re.sub(_QUOTED, "_", re.sub(_HERE_DOCUMENT, r"\3", command).replace("\\\n", " "))
    calls = (re.match(_GIT, part) for part in re.split(r"[;&|(){}\n]", bare))
    done = {call[1] for call in calls if call and not _NO_WORK[call[1]] & set(call[2].split())}
    return done - {"commit"} if "nothing to commit" in output and "changed" not in output else done


class Exchange:
    """An exchange is the owner's latest prompt and what the agent has run since."""

    def __init__(self, *, is_attended: bool = True) -> None:
        self.is_attended = is_attended
        self.prompt = ""
        self.commands: list[tuple[str, str]] = []
        """These are the shell commands that have succeeded since, each with its output."""


def last_exchange(payload: Json) -> Exchange:
    """Read the session's last exchange from the end of its transcript, whatever the transcript's size."""
    readers = {"claude-code": _claude_code, "codex": _codex, "dsh": _dsh}
    reader = readers.get(harness_of(payload))
    return reader(payload) if reader else Exchange()


def _claude_code(payload: Json) -> Exchange:
    exchange, outputs = Exchange(), {}
    attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
    if attended == "0" or (attended != "1" and os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")):
        return Exchange(is_attended=False)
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
        origin = _part(queued or record, "origin").get("kind")
        if not is_prompt or not text or text.startswith(_NOT_TYPED) or origin not in (None, "human"):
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
        return Exchange(is_attended=False)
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


def last_codex_compaction(payload: Json) -> Json:
    return next(_backwards(str(payload.get("transcript_path")), (b'"compacted"',)), {})


def has_codex_rested_since_compaction(payload: Json) -> bool:
    """Return whether the last compaction came between two turns, as after `/compact`, and not inside this one."""
    last = next(_backwards(str(payload.get("transcript_path")), (b'"compacted"', b'"task_complete"')), {})
    return _part(last, "payload").get("type") == "task_complete"


def _dsh(payload: Json) -> Exchange:
    """Take the exchange from the payload. DeepSeek Harness compresses its log, so the plugin sends it along."""
    exchange = Exchange(is_attended=payload.get("profile") != "headless")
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
