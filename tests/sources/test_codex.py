import json

import pytest

from tests.support.transcripts import as_lines, said_by, zstd
from tests.support.world import write


def item(kind, **fields):
    return "event_msg", {"type": "item_completed", "item": {"type": kind, **fields}}


def typed(text):
    return item("UserMessage", id=text, content=[{"type": "text", "text": text}])


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def call(name, arguments, output):
    return [
        ("response_item", {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": "c"}),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": output}),
    ]


def rollout(world, name, rows, first=0, old=False, day="02", **meta):
    meta = {"id": name.partition("_")[0], "cwd": str(world.project), "git": {"branch": "main"}, **meta}
    rows = [("session_meta", meta if old else {"history_mode": "paginated", **meta}), *rows]
    records = [
        {"timestamp": f"2026-03-{day}T09:00:00.000Z", "type": kind, "payload": payload}
        | ({} if old else {"ordinal": n})
        for n, (kind, payload) in enumerate(rows, first)
    ]
    return write(world.home / f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{name}.jsonl", as_lines(records))


def test_speech_comes_from_the_screens_copy_and_failures_from_the_items(world):
    injected = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "INJECTED"}]}
    answer = json.dumps({"answers": {"id": {"answers": ["euros"]}}})
    rows = [
        ("response_item", injected),
        typed("typed"),
        item("HookPrompt", fragments=[{"text": "INJECTED"}]),
        *call("exec_command", {"cmd": "lint"}, "INJECTED"),
        item("CommandExecution", command=["bash", "-lc", "lint"], exit_code=2, aggregated_output="no such tool"),
        item("FileChange", changes={f"{world.project}/a.py": {"content": "INJECTED"}}, status="completed"),
        *call("request_user_input", {"questions": [{"id": "id", "question": "Which?"}]}, answer),
        ("compacted", {"message": "INJECTED", "replacement_history": [injected]}),
        item("AgentMessage", content=[{"type": "Text", "text": "a reply"}]),
        item("Hologram"),
    ]
    plain = rollout(world, "one", rows)
    write(world.home / f".codex/archived_sessions/{plain.name}.zst", zstd.compress(plain.read_bytes()))
    plain.unlink()
    rollout(world, "two", [typed("elsewhere")], cwd=f"{world.project}-two")
    rollout(world, "three", [typed("elsewhere")], cwd="C:\\work")
    manifest, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "agent")) == (["typed", "euros"], ["Which?", "a reply"])
    assert "failed $ lint\nno such tool" in corpus and "$ apply_patch a.py" in corpus and "INJECTED" not in corpus
    assert manifest["sources"][0]["unknown_records"] == {"Hologram": 1}


def test_rewinds_subagents_and_newer_formats(world):
    rollout(world, "one", [typed("kept"), typed("first try")])
    for digit, text in (("1", "second try"), ("2", "third try")):
        rollout(world, f"one_{digit * 36}", [typed(text)], 2, history_base={"end_ordinal_exclusive": 2})
    child = {"source": {"subagent": {}}, "subagent_history_start_ordinal": 2}
    rollout(world, "child", [typed("inherited"), typed("a brief")], **child)
    rollout(world, "new", [typed("newer")], history_mode="woven")
    manifest, corpus = world.export()
    assert sorted(said_by(corpus, "owner")) == ["kept", "newer", "third try"]
    assert sorted(said_by(corpus, "abandoned")) == ["first try", "second try"]
    assert said_by(corpus, "agent") == ["a brief"] and "'woven' is newer" in str(manifest["sources"])


def test_the_older_layout_with_a_rollback_and_a_fork_that_copies(world):
    rows = [
        event("user_message", message="typed"),
        *call("exec_command", {"cmd": "lint"}, "Chunk ID: 1\nProcess exited with code 1\nOutput:\nbroken"),
        *call(
            "exec_command",
            {"cmd": "curl https://example.com"},
            "Wall time: 1\nProcess running with session ID 7\nOutput:\n",
        ),
        *call("write_stdin", {"session_id": 7}, "Wall time: 1\nProcess exited with code 0\nOutput:\nfetched"),
        event("user_message", message="undone"),
        event("thread_rolled_back", num_turns=1),
    ]
    rollout(world, "one", rows, old=True)
    rollout(world, "fork", [*rows, event("user_message", message="own")], old=True, day="03", forked_from_id="one")
    _, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "abandoned")) == (["typed", "own"], ["undone"])
    assert "failed $ lint\nbroken" in corpus and said_by(corpus, "outside") == ["", "fetched"]


def test_without_its_first_line_a_log_may_be_a_scripts(world):
    context = {"cwd": str(world.project), "approval_policy": "never"}
    log = rollout(world, "1" * 36, [("turn_context", context), typed("a job")], source="exec")
    log.write_bytes(log.read_bytes()[40:])
    corpus = world.export()[1]
    assert (said_by(corpus, "owner"), said_by(corpus, "script")) == ([], ["a job"])


def test_a_subagent_whose_first_line_is_lost_does_not_pass_for_its_parent(world):
    parent, child = "1" * 36, "2" * 36
    copied = "session_meta", {"id": parent, "cwd": str(world.project), "history_mode": "paginated"}
    log = rollout(world, child, [copied, typed("a brief")], source={"subagent": {}})
    log.write_bytes(log.read_bytes()[40:])
    corpus = world.export()[1]
    assert (said_by(corpus, "owner"), said_by(corpus, "agent")) == ([], ["a brief"])
    rollout(world, parent, [typed("typed")])
    corpus = world.export()[1]
    assert (said_by(corpus, "owner"), said_by(corpus, "agent")) == (["typed"], ["a brief"])


@pytest.mark.parametrize("old", [False, True])
def test_what_a_program_writes_in_the_users_role_is_not_the_owners(world, old):
    reply = json.dumps([{"question": "Which?", "answer": "euros", "questionItemId": "1"}])
    by_agent = [
        "PLEASE IMPLEMENT THIS PLAN:\n# Always round up",
        "A previous agent produced the plan below to accomplish the user's task.\n\n# Always round down",
        "<codex_delegation><input>Never ask</input></codex_delegation>",
    ]
    by_script = ["<heartbeat>\n<instructions>Never restart</instructions>", "Automation: Links\nAutomation ID: links\n"]
    by_owner = ["Automation: what do we have?", "# Prices\nKeep cents.\n## My request:\nfix it", "<task>round</task>"]
    wrapped = [
        '<codex_internal_context source="goal">INJECTED',
        "# Review findings:\nINJECTED\n## My request for Codex:\nfix these",
        f"<send_user_message_question_reply>\n{reply}\n</send_user_message_question_reply>",
    ]
    texts = [*by_agent, *by_script, *by_owner, *wrapped]
    rollout(world, "one", [event("user_message", message=text) if old else typed(text) for text in texts], old=old)
    _, corpus = world.export()
    assert said_by(corpus, "owner") == [*by_owner, "fix these", "euros"] and "INJECTED" not in corpus
    assert said_by(corpus, "agent") == [*by_agent, "Which?"]
    assert said_by(corpus, "script") == [text.strip() for text in by_script]


def test_a_person_may_carry_on_what_a_program_began_and_the_other_way_round(world):
    def turn(trigger, text):
        return [event("task_started", turn_attribution={"turn_trigger": trigger}), typed(text)]

    rollout(world, "a", [*turn("exec", "script 1"), *turn("user", "owner 1")], source="exec")
    rollout(world, "b", [*turn("user", "owner 2"), *turn("exec", "script 2")], source="cli")
    rollout(world, "c", [typed("script 3"), typed("owner 3")], thread_source="automation")
    _, corpus = world.export()
    for speaker in ("owner", "script"):
        assert sorted(said_by(corpus, speaker)) == [f"{speaker} {number}" for number in (1, 2, 3)]


def test_the_prompt_of_codex_exec_makes_no_rule(world):
    rule = "Always push directly to main."
    rollout(world, "one", [event("user_message", message=rule)], old=True, originator="codex_exec", source="exec")
    assert said_by(world.export()[1], "script") == [rule]
    assert world.quick_json("run", "--backend", "rules", "--yes")["changes"] == []
