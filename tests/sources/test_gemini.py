import hashlib
import json

from tests.support.transcripts import as_lines, said_by
from tests.support.world import write


def message(identity, text, kind="user", **fields):
    return {
        "id": identity,
        "timestamp": "2026-03-02T09:00:00.000Z",
        "type": kind,
        "content": [{"text": text}],
        **fields,
    }


def chat(world, name, records, session="one", folder="app", directory=None):
    write(world.home / f".gemini/tmp/{folder}/.project_root", str(directory or world.project))
    return write(world.home / f".gemini/tmp/{folder}/chats/{name}.jsonl", as_lines([{"sessionId": session}, *records]))


def test_a_change_log_gives_each_turn_once(world):
    call = {"name": "run_shell_command", "args": {"command": "lint"}, "status": "scheduled"}
    output = "<untrusted_context>\nOutput: broken\nExit Code: 1\nProcess Group PGID: 5\n</untrusted_context>"
    result = [{"functionResponse": {"response": {"output": output}}}]
    records = [
        message("0", "<session_context>INJECTED"),
        message("1", "see @a INJECTED", displayContent=[{"text": "see @a"}]),
        message("2", "a reply", "gemini", toolCalls=[call]),
        message("2", "a reply", "gemini", toolCalls=[call | {"status": "success", "result": result}]),
        message("3", "") | {"content": result},
        message("4", "INJECTED by a hook", displayContent=[{"text": "see @a"}]),
        message("5", "undone<hook_context>INJECTED</hook_context>"),
        message("6", "<state_snapshot>INJECTED</state_snapshot>"),
        message("7", "undone<hook_context>INJECTED</hook_context>"),
        {"$patch": {"removeIds": ["1", "2"]}},
        {"$rewindTo": "7"},
        message("8", "after"),
        {"$hologram": 1},
    ]
    chat(world, "session-1", records)
    chat(world, "session-2", [{"$set": {"messages": [message("0", "INJECTED" * 1000)]}}])
    chat(world, "one/child", [message("c", "a brief")], "child")
    chat(world, "session-3", [message("e", "elsewhere")], "other", "app-1", f"{world.project}-two")
    manifest, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "abandoned")) == (["see @a", "after"], ["undone"])
    assert sorted(said_by(corpus, "agent")) == ["a brief", "a reply"] and "INJECTED" not in corpus
    assert said_by(corpus, "output") == ["broken\nExit Code: 1"] and "failed $ lint" in corpus
    assert [source["unknown_records"] for source in manifest["sources"]] == [{}, {"$hologram": 1}]


def test_old_documents_their_copies_and_their_damage(world):
    folder = world.home / ".gemini/tmp" / hashlib.sha256(bytes(world.project)).hexdigest() / "chats"
    write(folder / "session-1.json", json.dumps({"sessionId": "one", "messages": [message("1", "first")]}, indent=8))
    chat(world, "session-1", [message("1", "first"), message("2", "resumed")])
    messages = [message("3", "before"), message("4", "DAMAGE"), message("5", "after"), message("6", "torn")]
    document = json.dumps({"sessionId": "two", "messages": messages}, indent=2).replace('"DAMAGE"', "?")
    write(folder / "session-2.json", document[:-30].encode("utf-16"))
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["first", "resumed", "before", "after"]
    assert [len(source["bad_lines"]) for source in manifest["sources"]] == [0, 2]


def test_steering_and_a_comment_on_a_plan_are_the_owners_and_nudges_are_not(world):
    def rejected(tool):
        output = "Plan rejected. User feedback: keep cents\n\nThe plan is stored at: plan.md\nRevise the plan."
        return {"name": tool, "status": "success", "result": [{"functionResponse": {"response": {"output": output}}}]}

    steering = "User steering update:\n<user_input>\nskip the docs\n</user_input>\nInternal instruction: INJECTED"
    records = [
        message("1", "typed"),
        message("2", steering, displayContent=[{"text": "typed"}]),
        message("3", "", "gemini", toolCalls=[rejected("exit_plan_mode"), rejected("mcp_tracker_plan")]),
        message("4", "[System: You successfully executed a tool but INJECTED]"),
        message("5", "System: Potential loop detected. INJECTED"),
        message("6", "Background execution update:\n<background_output>\nINJECTED"),
    ]
    chat(world, "session-1", records)
    _, corpus = world.export()
    assert said_by(corpus, "owner") == ["typed", "skip the docs", "keep cents"] and "INJECTED" not in corpus
