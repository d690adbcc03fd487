from tests.support.transcripts import as_lines, said_by
from tests.support.world import write


def entry(number, parent, role, content="", **fields):
    place = {"id": f"e{number}", "parentId": parent and f"e{parent}", "timestamp": f"2026-03-02T09:00:{number:02}.000Z"}
    return {"type": "message", **place, "message": {"role": role, "content": content, **fields}}


def log(world, name, entries, **fields):
    header = {"type": "session", "version": 3, "timestamp": "2026-03-02T09:00:00.000Z", "cwd": str(world.project)}
    return write(world.home / f".pi/agent/sessions/--any--/{name}.jsonl", as_lines([header | fields, *entries]))


def test_the_live_branch_is_the_chain_up_from_the_last_entry(world):
    entries = [
        entry(1, None, "user", '<skill name="x">INJECTED</skill>\n\ntyped'),
        entry(2, 1, "assistant", [{"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "lint"}}]),
        entry(3, 2, "toolResult", "broken", toolCallId="c", isError=True),
        entry(4, 3, "user", "first try"),
        entry(5, 3, "user", "second try"),
        entry(6, 4, "bashExecution", command="env", output="INJECTED", excludeFromContext=True),
        entry(7, 6, "hookMessage", "INJECTED"),
    ]
    log(world, "a", entries)
    copy = [*entries[:4], entry(30, 4, "user", "own")]
    log(world, "b", copy, parentSession="/gone.jsonl", timestamp="2026-03-02T09:00:20.000Z")
    log(world, "c", [entry(40, None, "user", "elsewhere")], cwd=f"{world.project}-two")
    _, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "abandoned")) == (["typed", "first try", "own"], ["second try"])
    assert "failed $ lint" in corpus and "INJECTED" not in corpus


def test_a_lost_entry_or_an_old_format_abandons_nothing_and_a_newer_one_is_reported(world):
    log(world, "a", [{"type": "message", "message": {"role": "user", "content": text}} for text in "xy"], version=1)
    log(world, "b", [entry(1, None, "user", "before"), entry(3, 2, "user", "after"), {"type": "hologram"}], version=4)
    manifest, corpus = world.export()
    assert sorted(said_by(corpus, "owner")) == ["after", "before", "x", "y"]
    assert manifest["sources"][1]["unknown_records"] == {"hologram": 1} and not manifest["sources"][1]["whole"]


def test_a_grown_session_is_read_from_its_tail(world, model):
    entries = [entry(n, n - 1, "user", text) for n, text in enumerate(["first", "second", "third"], 1)]
    log(world, "a", entries[:2])
    world.quickly("run", "--yes", **model.env)
    log(world, "a", entries)
    assert said_by(world.export()[1], "owner") == ["second", "third"]
