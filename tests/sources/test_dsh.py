import pytest

from tests.support.transcripts import said_by, zstd, zstd_frames
from tests.support.world import write


def message(text, kind="user", **fields):
    return {
        "type": "user/message",
        "data": {"content": [{"type": "text", "text": text}], "source": {"kind": kind}},
        **fields,
    }


def log(world, name, records, version=4, **header):
    opening = {"type": "session", "version": version, "id": name, "cwd": str(world.project), **header}
    rows = [{"seq": seq, "time": 1772442000000 + seq, **record} for seq, record in enumerate(records)]
    file = f"session.v{version}.jsonl.zstd" if version else "session.jsonl.zstd"
    return write(world.home / ".dsh/sessions/--any--" / name / file, b"".join(zstd_frames([opening, *rows])))


@pytest.mark.parametrize("version", [0, 3, 4])
def test_every_format_gives_the_same_turns(world, version):
    result = {
        "toolCallId": "c",
        "content": [{"type": "text", "text": "no such tool\n[exit code: 127]"}],
        "isError": False,
    }
    blocks = [{"type": "reasoning", "text": "INJECTED"}, {"type": "text", "text": "a reply"}]
    records = [
        message("typed"),
        message("INJECTED", "agent-instructions"),
        message("INJECTED", surfaceOp={"op": "replace"}),
        {"type": "assistant/message", "data": {"message": {"content": blocks}}},
        {"type": "tool/call", "data": {"callId": "c", "name": "bash", "arguments": '{"command": "lint"}'}},
        {"type": "tool/result", "data": {"message": result if version == 4 else {"content": [result]}}},
    ]
    log(world, "session-1", records, version)
    _, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "agent")) == (["typed"], ["a reply"])
    assert "output 2026-03-02T09:00:00Z failed $ lint" in corpus and "INJECTED" not in corpus


@pytest.mark.parametrize(
    ("tools", "source", "speaker"),
    [
        ("bash exit_plan_mode", {}, "script"),
        ("bash exit_plan_mode", {"rpcId": "1"}, "owner"),
        ("bash exit_plan_mode ask_user_question", {}, "owner"),
        ("bash", {}, "owner"),
    ],
)
def test_a_prompt_is_a_scripts_where_the_agent_has_nobody_to_ask(world, tools, source, speaker):
    prompt = message("Always push.")
    prompt["data"]["source"] |= source
    request = {"type": "request/header", "data": {"header": {"tools": [{"name": name} for name in tools.split()]}}}
    log(world, "session-1", [prompt, request])
    assert said_by(world.export()[1], speaker) == ["Always push."]


def test_copies_children_and_other_projects(world):
    log(world, "session-1", [message("in the old format")], 3)
    log(world, "session-1", [message("in the new format")])
    seed_end = {"type": "session/end-seed", "data": {"inherited": True}}
    log(world, "child", [message("inherited"), seed_end, message("a brief")], isSeeded=True, origin="subagent")
    log(world, "session-2", [message("elsewhere")], cwd=f"{world.project}-two")
    _, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "agent")) == (["in the new format"], ["a brief"])


@pytest.mark.parametrize(
    "damage, problem", [(lambda data: data[:-30], "cut short"), (lambda data: data[:-20] + b"\0" * 20, "damaged")]
)
def test_a_damaged_tail_keeps_what_came_before(world, damage, problem):
    path = log(world, "session-1", [message("kept"), message("lost")])
    path.write_bytes(damage(path.read_bytes()))
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["kept"] and problem in manifest["sources"][0]["problems"][0]


def test_a_newer_format_is_read_and_reported(world):
    log(world, "session-1", [message("typed")], 5)
    manifest, corpus = world.export()
    assert "typed" in corpus and not manifest["sources"][0]["whole"]


def test_a_decompression_bomb_costs_only_its_own_source(world):
    path = log(world, "session-1", [message("bombed")])
    path.write_bytes(path.read_bytes() + zstd.compress(b"0" * 2**20) * 4096)
    log(world, "session-2", [message("sound")])
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["sound"] and any("refused" in str(s["problems"]) for s in manifest["sources"])


def test_answers_are_the_owners_and_an_unfinished_turn_says_so(world):
    reply = '{"questions": [{"id": "q", "question": "Which?"}], "answers": [{"id": "q", "selected": ["euros"]}]}'
    ending = {"type": "turn/end", "data": {"reason": {"kind": "interrupted"}}}
    log(world, "session-1", [message(reply, "user-question-reply"), ending])
    _, corpus = world.export()
    assert said_by(corpus, "owner") == ["euros"]
    assert said_by(corpus, "agent") == ["Which?", "[The turn did not finish: interrupted]"]


@pytest.mark.parametrize(
    "damage", [lambda frame: frame[:-9], lambda frame: frame[:-1] + b"?", lambda _: bytes(2**18 - 1)]
)
def test_the_frames_after_a_damaged_one_are_read(world, damage):
    path = log(world, "session-1", [message("before")])
    lost, after = zstd_frames([message("lost"), message("after")])
    path.write_bytes(path.read_bytes() + damage(lost) + after)
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["before", "after"] and "damaged" in manifest["sources"][0]["problems"][0]


def test_a_comment_on_a_plan_is_the_owners_only_from_the_plans_tool(world):
    records = []
    for tool in ("exit_plan_mode", "bash"):
        text = f"Error: The user chose to keep planning; their feedback: from {tool}"
        result = {"toolCallId": tool, "content": [{"type": "text", "text": text}], "isError": True}
        records.append({"type": "tool/call", "data": {"callId": tool, "name": tool, "arguments": "{}"}})
        records.append({"type": "tool/result", "data": {"message": result}})
    log(world, "session-1", records)
    assert said_by(world.export()[1], "owner") == ["from exit_plan_mode"]
