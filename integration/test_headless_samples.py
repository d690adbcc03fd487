"""What the real `claude` and `codex` printed, read by their back ends."""

import pytest

from dream.llm.backends import BACKENDS
from dream.llm.protocol import BackendOptions, Request, RequestFailed
from dream.llm.schemas import ANALYSIS_SCHEMA
from dream.schema.spending import Usage
from dream.util.errors import DreamError
from tests.support.programs import FakeClaude, FakeCodex

ANSWER = {"proposals": ["a"]}
CLAUDE = {
    "ok": (0, (ANSWER, Usage(620, 100, 200, 42))),
    "schema-ignored": (0, ("invalid", Usage(1298, 200, 400, 84))),
    "schema-violated": (1, ("invalid", Usage(3897, 500, 1000, 210))),
    "prompt-too-long": (1, ("too long", None)),
    "rate-limit": (1, ("transient", None)),
    "bad-key": (1, (2, "`claude` has no working login")),
    "not-logged-in": (1, (2, "`claude` has no working login")),
    "budget": (1, ("transient", None)),
}
CODEX = {
    "ok": (0, (ANSWER, Usage(3327, 0, 200, 42))),
    "ok-after-retries": (0, (ANSWER, Usage(3478, 0, 200, 42))),
    "schema-ignored": (0, ("invalid", Usage(3292, 0, 200, 42))),
    "prompt-too-long": (1, ("too long", None)),
    "rate-limit": (1, ("transient", None)),
    "not-logged-in": (1, (2, "`codex` has no working login")),
    "usage-limit": (1, (3, "Paused at your plan's limit")),
}


def outcome(backend):
    try:
        reply = backend.answer(Request("one", "analyze", "Be brief.", "Read this.", ANALYSIS_SCHEMA))
    except RequestFailed as failure:
        return failure.kind, failure.usage
    except DreamError as error:
        return error.exit_code, str(error).partition(" (")[0].partition(".")[0]
    return reply.content, reply.usage


@pytest.mark.parametrize(
    ("kind", "folder", "cases"), [(FakeClaude, "claude-code", CLAUDE), (FakeCodex, "codex", CODEX)]
)
def test_every_recorded_output(world, material, monkeypatch, kind, folder, cases):
    fake = kind(world)
    monkeypatch.setenv("PATH", world.env["PATH"])
    backend = BACKENDS[fake.NAME](BackendOptions(world.root))
    samples = {path.stem: path for path in (material / "samples" / folder / "headless").iterdir()}
    assert samples.keys() == cases.keys()
    for name, (status, expected) in cases.items():
        fake.prints(analyze={"stdout": samples[name].read_text("utf-8"), "status": status})
        assert outcome(backend) == expected, name
