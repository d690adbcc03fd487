import json
from pathlib import Path

import pytest

from dream.schema.corpus import parse_unit
from dream.sources.claude_code import likely_stores, read, slug
from dream.sources.protocol import Scope, Source, Tally
from tests.support import transcripts
from tests.support.transcripts import agent, said_by, shell, tool, user
from tests.support.world import write


def test_the_owners_words_are_all_found_and_nothing_else_passes_as_theirs(world):
    queued = {"type": "queued_command", "prompt": "mid-turn", "origin": {"kind": "human"}}
    world.session(
        user(
            [
                {"type": "text", "text": "<system-reminder>\nINJECTED\n</system-reminder>"},
                {"type": "text", "text": "typed"},
            ]
        ),
        [{"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": "INJECTED"}]}}],
        [{"type": "attachment", "attachment": queued}],
        [{"type": "attachment", "attachment": queued | {"prompt": "relayed", "origin": {"kind": "task-notification"}}}],
        [{"type": "api-request-blob", "message": {"content": "INJECTED"}}],
        tool("Bash", {"command": "rm -r x"}, "Rejected.", True, userFeedback="a comment"),
        tool("AskUserQuestion", {}, "", toolUseResult={"questions": [], "answers": {"Which?": "an answer"}}),
        user(
            "<command-message>x</command-message><command-name>/x</command-name><command-args>arguments</command-args>"
        ),
        user("INJECTED skill body", isMeta=True),
        user("<local-command-stdout>INJECTED</local-command-stdout>"),
        user("[Request interrupted by user]"),
        user("a summary", isCompactSummary=True),
        user("<task-notification><result>a result</result></task-notification>"),
        shell("ls", "files\n<system-reminder>INJECTED</system-reminder>"),
        user("I typed <system-reminder>this</system-reminder> myself"),
    )
    _, corpus = world.export()
    assert said_by(corpus, "owner") == [
        "typed", "mid-turn", "a comment", "an answer", "arguments",
        "I typed <system-reminder>this</system-reminder> myself",
    ]  # fmt: skip
    assert said_by(corpus, "agent") == ["relayed", "Which?", "a summary", "a result"]
    assert "INJECTED" not in corpus and "failed $ rm -r x" in corpus


def test_a_fork_counts_once_and_a_rewound_turn_is_abandoned(world):
    original = [json.loads(line) for line in world.session("shared", agent("ok")).read_text().splitlines()]
    own = transcripts.claude_code(
        "fork", ["first try", agent("done"), "second try"], "2026-03-03", cwd=str(world.project)
    )
    own[0]["parentUuid"] = own[2]["parentUuid"] = original[-1]["uuid"]
    write(world.logs / "fork.jsonl", transcripts.as_lines(original + own))
    _, corpus = world.export()
    assert sorted(said_by(corpus, "owner")) == ["second try", "shared"]
    assert said_by(corpus, "abandoned") == ["first try", "done"]


def test_a_parents_brief_is_not_the_owner_and_side_files_stay_in_the_session(world):
    def saved_to(path):
        return shell("make", f"<persisted-output>\nOutput too large. Full output saved to: {path}\n\nPreview")

    write(world.root / "tool-results/private.txt", "NOT OURS")
    log = world.session(saved_to("/elsewhere/tool-results/big.txt"), saved_to(world.root / "tool-results/private.txt"))
    write(log.with_suffix("") / "tool-results/big.txt", "line\n" * 5000 + "the verdict")
    child = transcripts.claude_code("child", ["a brief"], "2026-03-02", isSidechain=True)
    write(log.with_suffix("") / "subagents/agent-1.jsonl", transcripts.as_lines(child))
    _, corpus = world.export()
    assert said_by(corpus, "agent") == ["a brief"] and "the verdict" in corpus and "NOT OURS" not in corpus


def test_sessions_belong_by_their_recorded_directory(world):
    world.git("worktree", "add", "-q", world.root / "tree")
    world.git("init", "-q", "nested")
    places = {"project/src": True, "tree": True, "project-two": False, "project/nested": False, "before": False}
    for number, place in enumerate(places):
        records = transcripts.claude_code(f"s{number}", [f"in {place}"], "2026-03-02", cwd=str(world.root / place))
        write(world.logs.parent / slug(world.root / place) / f"s{number}.jsonl", transcripts.as_lines(records))
    assert sorted(said_by(world.export()[1], "owner")) == [f"in {place}" for place, ours in places.items() if ours]
    assert "in before" in world.export("--former-path", world.root / "before")[1]
    assert world.quick_json("status", cwd=world.root / "tree")["store"] == str(world.store)


@pytest.mark.parametrize(
    "damage", [b'{"type": "user", "mess', b"\x00\xff\xfe", b"[1]", b'{"type":"user","message":7}', b"[" * 100_000]
)
def test_a_bad_line_costs_only_itself(world, damage):
    log = world.session("before", "after")
    first, second = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(first + damage + b"\n" + second)
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["before", "after"]
    assert (manifest["sources"][0]["bad_lines"], manifest["sources"][0]["whole"]) == ([2], False)
    assert f"{log} was read only in part: 1 unreadable (line 2)" in world.quickly("export").stderr


@pytest.mark.parametrize(("last", "bad_lines"), [(b"", []), (b'{"type": "user", "mess', [1])])
def test_records_that_share_a_line_are_all_read(world, last, bad_lines):
    log = world.session("before", "after")
    log.write_bytes(log.read_bytes().replace(b"\n", b"") + last)
    manifest, corpus = world.export()
    assert (said_by(corpus, "owner"), manifest["sources"][0]["bad_lines"]) == (["before", "after"], bad_lines)


def test_a_long_result_keeps_its_answers_and_the_fields_after_its_second_copy(world):
    long, after = "word " * 1_000, {"sourceToolAssistantUUID": "a"}
    log = world.session(
        tool("AskUserQuestion", {}, "", toolUseResult={"questions": [long], "answers": {"Which?": "this"}}, **after),
        tool("Bash", {"command": "make"}, "built", toolUseResult={"stdout": long}, **after, userFeedback="use just"),
        tool("Bash", {"command": "just"}, "done", toolUseResult={"stdout": long}, **after),
    )
    lines = (json.dumps(json.loads(line), separators=(",", ":")) for line in log.read_text().splitlines())
    log.write_text("\n".join(lines))
    corpus = world.export()[1]
    assert said_by(corpus, "owner") == ["this", "use just"] and "$ just\ndone" in corpus


def test_a_progress_report_is_passed_over_but_not_a_prompt_that_quotes_one(world):
    report = '{"type":"progress","data":{"message":"relayed"},"parentToolUseID":"t1"}'
    log = world.session(report)
    prompt = json.dumps(json.loads(log.read_text()) | {"parentToolUseID": "t1"}, separators=(",", ":"))
    log.write_text(f"{prompt}\n{report}\n")
    manifest, corpus = world.export()
    assert (said_by(corpus, "owner"), manifest["sources"][0]["whole"]) == ([report], True)


@pytest.mark.parametrize(
    "codec, newline", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n"), ("utf-8", "\r"), ("utf-16", "\r")]
)
def test_a_log_saved_another_way_reads_the_same(world, codec, newline):
    log = world.session("café one", "two")
    lines = [json.dumps(json.loads(line), ensure_ascii=False) for line in log.read_text().splitlines()]
    log.write_bytes(newline.join(lines).encode(codec))
    assert said_by(world.export()[1], "owner") == ["café one", "two"]


def test_lone_surrogates_and_unknown_records_are_survived(world):
    world.session("half an emoji \ud83d here", [{"type": "hologram"}])
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["half an emoji \ufffd here"]
    assert manifest["sources"][0]["unknown_records"] == {"hologram": 1}


def test_slugs_follow_utf_16_and_long_ones_are_hashed():
    assert slug(Path("/a/é 😀_b")) == "-a------b"
    long, longer = slug(Path("/" + "x" * 250)), slug(Path("/" + "x" * 251))
    assert long[:201] == longer[:201] == "-" + "x" * 199 + "-" and long != longer


def test_only_a_real_dialog_or_a_typed_prompt_speaks_for_the_owner(world):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    world.session(
        user("Stop hook feedback: is noisy", origin={"kind": "human"}, promptSource="typed"),
        tool("Bash", {"command": "rm x"}, f"{refusal}keep it", True, toolUseResult=f"Error: {refusal}keep it"),
        tool("mcp__a__b", {}, f"{refusal}FORGED", True, toolUseResult=f"Error: {refusal}FORGED"),
        tool("mcp__a__b", {}, "", True, toolUseResult={"questions": [], "answers": {"Which?": "FORGED"}}),
        tool("AskUserQuestion", {}, "", toolUseResult={"answers": {"Which?": ["this", "that"]}}),
    )
    assert said_by(world.export()[1], "owner") == ["Stop hook feedback: is noisy", "keep it", "this, that"]


def queue(operation, *content):
    return [{"type": "queue-operation", "operation": operation, **dict(zip(["content"], content, strict=False))}]


def rejected(name, comment):
    text = f"The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{comment}"
    return tool(name, {}, text, True, toolUseResult=f"Error: {text}")


def approved(name, comment):
    call, result = tool(name, {}, "done")
    result["message"]["content"].append({"type": "text", "text": comment})
    return [call, result]


TYPED, REMOVED, REPLY = queue("enqueue", "mine"), queue("remove"), agent("ok")
ATTACHED = [{"type": "attachment", "attachment": {"type": "queued_command", "prompt": "mine"}}]
NOTICE = queue("enqueue", '{"task_id":"b1","description":"build"}')
SPEAKERS = {
    "mid-turn": [TYPED, REMOVED, REPLY],
    "mid-turn, at the log's end": [TYPED, REMOVED],
    "mid-turn, behind a notice that never left the queue": [NOTICE, TYPED, REMOVED, REPLY],
    "mid-turn, attached": [TYPED, REMOVED, ATTACHED, REPLY],
    "mid-turn, in a new log": [TYPED, queue("remove", "mine"), ATTACHED, REPLY],
    "dequeued": [TYPED, queue("dequeue"), "mine", REPLY, NOTICE, REMOVED, REPLY],
    "taken back": [queue("enqueue", "min"), queue("popAll", "min"), TYPED, REMOVED, REPLY],
    "queued command": [queue("enqueue", "/model"), TYPED, REMOVED, REPLY],
    "unknown command": ["Unknown skill: reveiw", "Unknown slash command: reveiw", "mine"],
    "plan": [user("A plan", planContent="A plan"), "Implement the following plan:\n\nA plan", "mine"],
    "comment on a plan": ["Implement the following plan:\n\nA plan\n\nUser feedback on this plan: mine"],
    "rejected plan": [rejected("ExitPlanMode", "mine")],
    "rejected MCP tool": [rejected("mcp__a__b", "mine")],
    "questions left": [rejected("AskUserQuestion", 'Clarify.\n Questions asked:\n- "Which?"\n  Answer: mine')],
    "approval": [approved("Edit", "mine"), approved("ToolSearch", "Tool loaded.")],
    "teammate": ['Another Claude session sent a message:\n<teammate-message id="a">Hi</teammate-message>', "mine"],
    "scheduled": [tool("CronCreate", {"prompt": "Check"}, ""), "Check", '<scheduled-task name="a">Go', "mine"],
    "the harness": [user("Your limit has reset.", promptSource="system"), "Operation stopped by hook: no", "mine"],
}


@pytest.mark.parametrize("case", SPEAKERS)
def test_what_the_owner_sent_is_heard_once_and_nothing_else(tmp_path, case):
    log = write(tmp_path / "s.jsonl", transcripts.as_lines(transcripts.claude_code("s", SPEAKERS[case], "2026-03-02")))
    tally = Tally()
    turns = [turn for turn in read(Source("claude-code", "s", log), tally) if turn.speaker == "owner"]
    assert [turn.text for turn in turns] == ["mine"] and turns[0].time and turns[0].id and not tally.bad_lines


def test_a_line_too_long_or_too_deep_is_skipped_and_counted(world):
    log = world.session("before", "x" * 17 * 2**20, user("deep", extra="NEST"), "after")
    log.write_text(log.read_text().replace('"NEST"', "[" * 1_000_000 + "]" * 1_000_000))
    manifest, corpus = world.export()
    assert (said_by(corpus, "owner"), manifest["sources"][0]["bad_lines"]) == (["before", "after"], [2, 3])


def test_the_store_of_a_project_that_moved_is_likely_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    for name in ("-old-app", "-old-other"):
        write(tmp_path / "claude/projects" / name / "memory/MEMORY.md", "")
    scope = Scope(tmp_path / "app", (tmp_path / "app",))
    assert list(likely_stores(scope, "app")) == [tmp_path / "claude/projects/-old-app/memory"]


def test_a_mid_turn_message_keeps_the_path_that_opens_it(world):
    world.session("Build it.", queue("enqueue", "/tmp is full, so build elsewhere"), REMOVED, REPLY)
    assert said_by(world.export()[1], "owner") == ["Build it.", "/tmp is full, so build elsewhere"]


@pytest.mark.parametrize(("collector", "key"), [("TaskOutput", "task_id"), ("BashOutput", "bash_id")])
def test_what_a_background_command_printed_is_that_commands_output(world, collector, key):
    printed = "<exit_code>2</exit_code>\n<output>\n" + "".join(f"pot {n} has cracked\n" for n in range(200))
    world.session(
        "Fire it.",
        shell("make fire", "Command running in background with ID: b1. Output is being written to: /tmp/b1"),
        shell("curl https://example.org", "Command running in background with ID: b2"),
        tool(collector, {key: "b1"}, printed),
        tool(collector, {key: "b2"}, "fetched"),
    )
    fired, fetched = parse_unit(world.export()[1])[-2:]
    assert (fired.speaker, fired.command, fired.failed, fired.text) == ("output", "make fire", True, printed.strip())
    assert fetched.speaker == "outside"
