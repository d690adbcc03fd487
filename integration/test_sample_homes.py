"""The homes that the real harnesses wrote, moved so that their project is the test's."""

import sqlite3
from contextlib import closing

import pytest

from dream.schema.corpus import parse_unit
from dream.sources.claude_code import slug
from tests.support.script import op
from tests.support.transcripts import zstd
from tests.support.world import file_bytes, write

USE_MAKE = "never call pytest directly here, always make test."
# harness: (its home in the samples, the home that it recorded, a rule that the owner gave)
HOMES = {
    "claude-code": ("claude-code/home", "/home/dev", "Never delete src, only build/."),
    "codex": ("codex/home", "/home/dev", "never use floats for money here."),
    "dsh": ("dsh", "/home/dev2", USE_MAKE),
    "gemini": ("gemini", "/home/dev2", USE_MAKE),
    "opencode": ("opencode", "/home/dev2", USE_MAKE),
    "pi": ("pi", "/home/dev2", USE_MAKE),
}
# A part of each session's path or key: (its live prompts, its tool calls where the notes give them)
SESSIONS = {
    "claude-code": {
        "778f.jsonl": (12, None),
        "agent-afc6": (0, None),
        "5048dfc8": (2, None),
        "13e44e0c": (0, None),
        "6fbaf19c": (0, None),
    },
    "codex": {
        "05-10-38": (8, None),
        "05-10-59": (0, None),
        "05-12-51": (1, None),
        "05-13-23": (1, None),
        "05-13-33": (1, None),
        "05-21-18": (2, None),
    },
    "dsh": {
        "session-cf10": (4, 6),
        "1a5656e0": (0, 1),
        "89966106": (0, 0),
        "session-bd91": (1, 4),
        "session-b213": (1, 4),
    },
    "gemini": {"b325c01c.jsonl": (4, 5), "e33b4572": (0, 2), "2678479b": (3, 4), "89b4127f": (1, 4)},
    "opencode": {
        "ses_d5460fd4": (3, None),
        "ses_d546099a": (0, None),
        "ses_d546065e": (0, None),
        "ses_d545b023": (1, None),
    },
    "pi": {"05-17-08": (3, None), "05-17-17": (1, None), "05-17-19": (3, None), "05-17-28": (1, None)},
}
HEADLESS = ("05-13-33", "05-21-18", "ses_")
REWOUND = {
    "claude-code": ["Rename total to sum_cents."],
    "codex": ["Rename total to sum_cents."],
    "pi": ["Rewrite it with floats."] * 2,
}


def move_in(world, material, harness):
    folder, home = HOMES[harness][:2]
    for name, data in file_bytes(material / "samples" / folder).items():
        if name.endswith(".db"):
            move_database(write(world.home / name, data), f"{home}/work/my_app.v2", str(world.project))
            continue
        packed = name.endswith((".zstd", ".zst"))
        data = zstd.decompress(data) if packed else data
        data = data.replace(f"{home}/work/my_app.v2".encode(), bytes(world.project))
        data = data.replace(b"-home-dev-work-my-app-v2", slug(world.project).encode())
        data = data.replace(home.encode() + b"/", bytes(world.home) + b"/")
        name = name.replace("-home-dev-work-my-app-v2", slug(world.project))
        write(world.home / name, zstd.compress(data) if packed else data)


def move_database(path, old, new):
    with closing(sqlite3.connect(path)) as database, database:
        for table, column in (("session", "directory"), ("message", "data"), ("part", "data")):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))


@pytest.mark.parametrize("harness", HOMES)
def test_each_session_gives_the_turns_in_the_samples_notes(world, material, harness):
    move_in(world, material, harness)
    before = file_bytes(world.home)
    manifest, corpus = world.export()
    passages, sessions = parse_unit(corpus), [s for s in manifest["sources"] if s["harness"] == harness]
    assert len(sessions) == len(SESSIONS[harness])
    for name, (prompts, calls) in SESSIONS[harness].items():
        [session] = [s for s in sessions if name in s["path"] + s["key"]]
        scripted = sum(p.speaker == "script" for p in passages if p.source == session["label"])
        assert session["owner_turns"] == (0 if name.startswith(HEADLESS) else prompts), name
        assert scripted == prompts or not name.startswith(HEADLESS), name
        assert calls in (None, sum(bool(p.command) for p in passages if p.source == session["label"])), name
    assert [p.text for p in passages if p.speaker == "abandoned"][::2] == REWOUND.get(harness, [])
    assert not [p for p in passages if p.speaker == "owner" and "is due" in p.text] and any(p.failed for p in passages)
    assert not [s for s in sessions if s["bad_lines"] or s["unknown_records"] or s["problems"]]
    assert {name: data for name, data in file_bytes(world.home).items() if not name.startswith("state/")} == before


@pytest.mark.parametrize("backend", ["rules", "anthropic"])
@pytest.mark.parametrize("harness", [name for name in HOMES if name != "opencode"])
def test_run_apply_check_and_undo(world, material, model, harness, backend):
    move_in(world, material, harness)
    before, rule = file_bytes(world.store), HOMES[harness][2]
    model.on(rule, op("add", "rule", rule, body=rule, type="feedback"))
    changes = world.json("run", "--yes", "--backend", backend, **model.env)["changes"]
    [wanted] = [change["id"] for change in changes if rule[1:] in change["body"]]
    world.dream("apply", "--yes", "--only", wanted)
    assert any(rule[1:].encode() in data for data in file_bytes(world.store).values())
    world.dream("check-index")
    world.dream("undo", "--yes")
    assert file_bytes(world.store) == before and bool(model.requests) == (backend == "anthropic")


def test_a_model_cannot_make_a_rule_of_what_opencode_run_was_given(world, material, model):
    move_in(world, material, "opencode")
    model.on(USE_MAKE, op("add", "rule", USE_MAKE, body=USE_MAKE, type="feedback"))
    plan = world.json("run", "--yes", "--backend", "anthropic", **model.env)
    assert (plan["changes"], len(plan["unproven"])) == ([], 1)
