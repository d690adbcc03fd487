"""Stand-ins for `claude` and `codex`: each records how it was run, and prints what the test gave it."""

import json
import os
import shlex
import sys

from tests.support.script import Script
from tests.support.world import require_posix, write

OVER_BUDGET = "error_max_budget_usd"
_PROGRAM = """\
import json, os, re, sys, time
from pathlib import Path
folder, arguments = Path(sys.argv[1]), sys.argv[2:]
given = json.loads((folder / "given.json").read_bytes())
prompt, output = sys.stdin.buffer.read().decode(), given.get(arguments[0])
if arguments[0] == "login" and "CODEX_HOME" in os.environ:
    output = given.get("login_elsewhere", output)
if output is None:
    flag = "--json-schema" if "-p" in arguments else "--output-schema"
    schema = arguments[arguments.index(flag) + 1]
    schema = json.loads(schema if "-p" in arguments else Path(schema).read_bytes())
    stage = {"groups": "organize", "readings": "second-reading"}.get(schema["required"][-1], "analyze")
    output = next((out for cue, out in given["cued"] if stage == "analyze" and cue in prompt), given[stage])
    if stage == "second-reading":
        output = {"stdout": output["stdout"].replace("FIRST", re.search(r"# Change (\\w+)", prompt)[1])}
    call = {"arguments": arguments, "prompt": prompt, "cwd": os.getcwd(), "env": dict(os.environ), "stage": stage}
    (folder / f"call-{time.time_ns()}-{os.getpid()}.json").write_text(json.dumps(call))
time.sleep(output.get("sleep", 0))
sys.stdout.write(output.get("stdout", ""))
sys.stderr.write(output.get("stderr", ""))
sys.exit(output.get("status", 0))
"""


class FakeProgram:
    """An output is a dict with any of `stdout`, `stderr`, `status` and `sleep`."""

    NAME = ""

    def __init__(self, world):
        require_posix("a script as a program")
        self._folder, programs = world.root / f"fake-{self.NAME}", world.root / "programs"
        script = write(self._folder / "program.py", _PROGRAM)
        command = shlex.join([sys.executable, "-IS", str(script), str(self._folder)])
        self.path = write(programs / self.NAME, f'#!/bin/sh\nexec {command} "$@"\n')
        self.path.chmod(0o755)
        world.env["PATH"] = f"{programs}{os.pathsep}{world.env['PATH']}"
        self._given = {"cued": []}
        self.prints(**{stage: self.answer(Script().answer(stage, "")) for stage in ("analyze", "organize")})
        reading = {"change": "FIRST", "why": "As scripted.", "verdict": "supported"}
        self.prints(**{"second-reading": self.answer({"readings": [reading]})})

    def prints(self, **outputs):
        """By stage, or by the first argument."""
        self._given |= outputs
        write(self._folder / "given.json", json.dumps(self._given))

    def on(self, cue, output):
        self.prints(cued=[(cue, output), *self._given["cued"]])

    def calls(self):
        return [json.loads(path.read_bytes()) for path in sorted(self._folder.glob("call-*.json"))]


class FakeClaude(FakeProgram):
    NAME = "claude"

    def __init__(self, world, logged_in=True, method="claude.ai"):
        super().__init__(world)
        status = {"loggedIn": logged_in, "authMethod": method, "apiProvider": "firstParty"}
        self.prints(auth={"stdout": json.dumps(status), "status": int(not logged_in)})

    @staticmethod
    def answer(content):
        usage = {"input_tokens": 700, "cache_read_input_tokens": 300, "output_tokens": 100}
        return {"stdout": json.dumps({"is_error": False, "structured_output": content, "usage": usage})}

    @staticmethod
    def failure(message, status=None, turn=None, **fields):
        """`turn` has the fields of the event that comes before the result."""
        result = {"is_error": True, "subtype": "success", "result": message, "api_error_status": status}
        events = [{"type": "assistant", "message": {"content": []}} | (turn or {}), result | fields]
        return {"stdout": "\n".join(map(json.dumps, events)), "status": 1}

    @classmethod
    def limited(cls, message, **limit):
        """What a subscriber's call prints after a 429, with no `api_error`."""
        event = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", **limit}}
        return {"stdout": f"{json.dumps(event)}\n{cls.failure(message, 429)['stdout']}", "status": 1}

    @classmethod
    def one_request(cls, stop_reason, *blocks):
        """What a call prints when its budget has run out."""
        return cls.failure(None, None, {"message": {"content": blocks}}, subtype=OVER_BUDGET, stop_reason=stop_reason)


class FakeCodex(FakeProgram):
    NAME = "codex"

    def __init__(self, world, logged_in=True):
        super().__init__(world)
        self.prints(
            login={"stderr": "Logged in using ChatGPT" if logged_in else "Not logged in", "status": int(not logged_in)},
            features={"stdout": "hooks  stable  true\nshell_tool  stable  true\npersonality  stable  true\n"},
            mcp={"stdout": '[{"name": "team.wiki"}]'},
        )

    @staticmethod
    def answer(content):
        events = [
            {"type": "error", "message": "Reconnecting"},
            {"type": "item.completed", "item": {"type": "agent_message", "text": json.dumps(content)}},
            {
                "type": "turn.completed",
                "usage": {"input_tokens": 1000, "cached_input_tokens": 300, "output_tokens": 100},
            },
        ]
        return {"stdout": "\n".join(map(json.dumps, events))}

    @staticmethod
    def failure(message):
        return {"stdout": json.dumps({"type": "turn.failed", "error": {"message": message}}), "status": 1}
