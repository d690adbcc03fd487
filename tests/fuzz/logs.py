"""Well-formed sessions of every harness, as lists of records.

Each text says whose it is: OWNER7 was typed, ANSWER7 was given in a dialog, and OTHER7 is anyone else's. INJECTED7 is
the harness's, which only a flag in the same record tells.
"""

import json
from itertools import count

from tests.support import transcripts
from tests.support.transcripts import agent, shell, tool, user

START = 1772442000000


class Script:
    def __init__(self, rng, project):
        self.rng, self.project, self._numbers = rng, str(project), count(1)

    def __call__(self, whose="OTHER"):
        return f"{whose}{next(self._numbers)} café"

    def identity(self):
        return f"id{next(self._numbers):03}"

    def steps(self, prompt, *others):
        """The records of a few prompts, and of some of the other steps between them."""
        steps = [prompt, *self.rng.sample([prompt, *others], 4), prompt]
        return [record for step in steps for record in step()]


def claude_code(say):
    def queued():
        return [{"type": "attachment", "attachment": {"type": "queued_command", "prompt": say("OWNER")}}]

    records = say.steps(
        lambda: user(say.rng.choice([say("OWNER"), _blocks(say("OWNER"))]), origin={"kind": "human"}),
        queued,
        lambda: agent(say()),
        lambda: user(say("INJECTED"), isMeta=True),
        lambda: shell("make", say()),
        lambda: tool("Read", {"file_path": f"{say.project}/a.py"}, _blocks(say())),
        lambda: tool("Grep", {"pattern": "x", "path": "."}, say()),
        lambda: tool("Bash", {"command": "rm x"}, say(), True, userFeedback=say("OWNER")),
        lambda: tool("AskUserQuestion", {}, say(), toolUseResult={"questions": [], "answers": {say(): say("ANSWER")}}),
        lambda: user("<bash-input>ls</bash-input>") + user(f"<bash-stdout>{say()}</bash-stdout>"),
    )
    return transcripts.claude_code("one", [records], "2026-03-02", cwd=say.project)


def codex(say):
    def event(kind, **fields):
        return [("event_msg", {"type": kind, **fields})]

    def item(kind, **fields):
        return event("item_completed", item={"type": kind, "id": say.identity(), **fields})

    def call(name, arguments, output):
        key = say.identity()
        return [
            ("response_item", {"type": "function_call", "name": name, "arguments": arguments, "call_id": key}),
            ("response_item", {"type": "function_call_output", "call_id": key, "output": output}),
        ]

    is_old = say.rng.random() < 0.4
    steps = say.steps(
        lambda: (
            event("user_message", message=say("OWNER"))
            if is_old
            else item("UserMessage", content=_blocks(say("OWNER")))
        ),
        lambda: event("agent_message", message=say()) if is_old else item("AgentMessage", content=_blocks(say())),
        lambda: [("response_item", {"type": "message", "role": "user", "content": _blocks(say())})],
        lambda: item("CommandExecution", command=["sh", "-c", "make"], cwd="file:///a", aggregated_output=say()),
        lambda: item("FileChange", changes={"a.py": {}}, status="failed", stderr=say()),
        lambda: item("McpToolCall", server="s", tool="t", arguments={}, result={"content": _blocks(say())}),
        lambda: call("exec_command", '{"cmd": "make"}', f"Exit code: 1\nOutput:\n{say()}"),
        lambda: call("request_user_input", {"questions": [say()]}, json.dumps({"answers": {"q": [say("ANSWER")]}})),
    )
    meta = {"id": "one", "cwd": say.project, "git": {"branch": "main"}, "subagent_history_start_ordinal": None}
    meta["history_mode"] = "legacy" if is_old else "paginated"
    return [
        {"timestamp": _time(n), "type": kind, "payload": payload} | ({} if is_old else {"ordinal": n})
        for n, (kind, payload) in enumerate([("session_meta", meta), ("turn_context", {"cwd": say.project}), *steps])
    ]


def dsh(say):
    def message(text, kind):
        return [("user/message", {"id": say.identity(), "content": _blocks(text), "source": {"kind": kind}})]

    def call(name, arguments, output):
        key = say.identity()
        return [
            ("tool/call", {"callId": key, "name": name, "arguments": arguments}),
            ("tool/result", {"message": {"toolCallId": key, "content": _blocks(output), "isError": False}}),
        ]

    steps = say.steps(
        lambda: message(say("OWNER"), "user"),
        lambda: message(say(), "agent-instructions"),
        lambda: [("assistant/message", {"message": {"content": _blocks(say())}})],
        lambda: call("bash", '{"command": "make"}', say()),
        lambda: call("ask_user_question", {"questions": [say()]}, json.dumps({"answers": [say("ANSWER")]})),
        lambda: [("command/run", {"args": [say("OWNER")]})],
        lambda: [("turn/end", {"reason": {"kind": "interrupted"}}), ("working-directory/change", {"cwd": "/a"})],
    )
    rows = [{"type": kind, "seq": n, "time": START + n, "data": data} for n, (kind, data) in enumerate(steps)]
    return [{"type": "session", "version": 4, "id": "one", "cwd": say.project, "isSeeded": False}, *rows]


def gemini(say):
    def call(name, arguments, output):
        result = [{"functionResponse": {"response": {"output": output}}}]
        calls = [{"name": name, "args": arguments, "status": "success", "result": result}]
        return [{"type": "gemini", "content": say(), "toolCalls": calls}]

    steps = say.steps(
        lambda: [{"type": "user", "content": [{"text": say("OWNER")}]}],
        lambda: [{"type": "user", "content": f"<session_context>{say('INJECTED')}"}],
        lambda: [{"type": "gemini", "content": [{"text": say(), "thought": True}, {"text": say()}]}],
        lambda: call("run_shell_command", {"command": "make"}, f"Output: {say()}\nExit Code: 1"),
        lambda: call("ask_user", {"questions": [say()]}, json.dumps({"answers": {"0": say("ANSWER")}})),
        lambda: [{"$set": {"lastUpdated": _time(0)}}],
    )
    rows = [step if "$set" in step else {"id": f"m{n}", "timestamp": _time(n), **step} for n, step in enumerate(steps)]
    return [{"sessionId": "one", "kind": "main"}, *rows]


def pi(say):
    def call():
        return [
            {"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": "bash", "arguments": {}}]},
            {"role": "toolResult", "toolCallId": "c", "content": _blocks(say()), "isError": True},
        ]

    steps = say.steps(
        lambda: [{"role": "user", "content": _blocks(say("OWNER"))}],
        lambda: [{"role": "assistant", "content": _blocks(say())}],
        lambda: [{"role": "hookMessage", "content": say()}],
        lambda: [{"role": "bashExecution", "command": "ls", "output": say(), "exitCode": 0}],
        call,
    )
    rows = [
        {
            "type": "message",
            "id": f"e{n}",
            "parentId": f"e{n - 1}" if n else None,
            "timestamp": _time(n),
            "message": step,
        }
        for n, step in enumerate(steps)
    ]
    fork = {"parentSession": "/gone.jsonl"} if say.rng.random() < 0.3 else {}
    return [{"type": "session", "version": 3, "timestamp": _time(0), "cwd": say.project, **fork}, *rows]


def opencode(say):
    """A record is a message with its one part."""

    def call(name, given, **state):
        return [
            ("assistant", {"type": "tool", "tool": name, "state": {"status": "completed", "input": given, **state}})
        ]

    steps = say.steps(
        lambda: [("user", {"type": "text", "text": say("OWNER")})],
        lambda: [("user", {"type": "text", "text": say("INJECTED"), "synthetic": True})],
        lambda: [("assistant", {"type": "text", "text": say()})],
        lambda: call("bash", {"command": "make"}, output=say(), metadata={"exit": 1}),
        lambda: call("question", {"questions": [say()]}, metadata={"answers": [[say("ANSWER")]]}),
    )
    rows = [
        {"id": f"m{n}", "message": {"role": role, "time": {"created": START + n}, "path": {"cwd": "/a"}}, "part": part}
        for n, (role, part) in enumerate(steps)
    ]
    return [{"id": "one", "directory": say.project, "time": {"created": START}, "revert": None}, *rows]


def issues(say):
    closed = {"status": "closed", "updated_at": _time(0), "closed_at": _time(0)}
    links = {"dependencies": [{"type": "duplicates", "depends_on_id": "a"}], "comments": [{"text": say()}]}
    return [{"id": say.identity(), "title": say("ISSUE"), "notes": say(), **closed, **links} for _ in range(4)]


def plain_text(say):
    """A record is one block of the transcript."""
    return say.steps(
        lambda: [f"USER (2026-03-02 09:00): {say('OWNER')}"],
        lambda: [f"AGENT: {say()}"],
        lambda: [f"SYSTEM: {say()}"],
        lambda: ['TOOL CALL Bash(command="make")', f"TOOL RESULT (error):\n```\n{say()}\n```"],
        lambda: ['TOOL CALL Read {"path": "a.py"}', f"TOOL RESULT: {say()}"],
    )


def _blocks(text):
    return [{"type": "text", "text": text}]


def _time(number):
    return f"2026-03-02T09:00:{number:02}.000Z"
