"""beads has a session hook of its own. dream's is silent only where that one surely gives every memory."""

import json

import pytest

from tests.support.beads import Beads
from tests.support.world import write

CLAUDE, CODEX = "session.jsonl", "rollout-1.jsonl"


def hook(command, matcher=""):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    return json.dumps({"hooks": {"SessionStart": [group]}})


def trust(place, event="session_start"):
    return f'[hooks.state."{place}:{event}:0:0"]\ntrusted_hash = "sha256:0"\n'


PRIME = {".claude/settings.json": hook("bd prime --hook-json")}
ENABLED = {".claude/settings.json": '{"enabledPlugins": {"beads@market": true}}'}
INSTALLED = {".claude/plugins/installed_plugins.json": '{"plugins": {"beads@market": []}}'}
IN_CODEX = {".codex/hooks.json": hook("bd codex-hook SessionStart", "startup|resume|clear")}


def is_briefed(world, transcript, files, source="startup"):
    for name, text in files.items():
        write(world.home / name, text.replace("HOME", str(world.home)))
    payload = {"hook_event_name": "SessionStart", "source": source, "transcript_path": transcript}
    said = world.dream("prime", "--hook", "--store", ".beads", stdin=json.dumps(payload)).stdout
    assert not said or "pier nine" in said
    return bool(said)


@pytest.mark.parametrize(
    ("transcript", "files", "expected"),
    [
        (CLAUDE, {}, True),
        (CLAUDE, PRIME, False),
        (CODEX, PRIME, True),
        (CLAUDE, {".claude/settings.json": hook("bd prime", "compact")}, True),
        (CLAUDE, {".claude/settings.json": hook("bd prime", "(")}, True),
        (CLAUDE, {".claude/settings.json": hook("bd prime | head -5")}, True),
        (CLAUDE, PRIME | {"config/beads/PRIME.md": "Track work in bd."}, True),
        (CLAUDE, {".claude/settings.json": '{"mcpServers": {"My-Beads": {}}, ' + hook("bd prime")[1:]}, True),
        (CLAUDE, ENABLED, True),
        (CLAUDE, ENABLED | INSTALLED, False),
        (CODEX, IN_CODEX, True),
        (CODEX, IN_CODEX | {".codex/config.toml": trust("HOME/.codex/hooks.json")}, False),
        (CODEX, IN_CODEX | {".codex/config.toml": trust("HOME/.codex/hooks.json") + "enabled = false"}, True),
        (CODEX, {".codex/config.toml": trust("beads@market:hooks/hooks.json")}, True),
        (CODEX, {".codex/config.toml": '[plugins."beads@market"]\n' + trust("beads@market:hooks/hooks.json")}, False),
    ],
)
def test_the_memories_arrive_once(world, transcript, files, expected):
    Beads(world, {"ferry": "The ferry leaves from pier nine."})
    assert is_briefed(world, transcript, files) == expected


def test_memories_that_would_not_arrive_whole_from_beads_are_still_given(world):
    Beads(world, {"ferry": "The ferry leaves from pier nine.", "long": "It is a long way round. " * 300})
    assert is_briefed(world, CLAUDE, PRIME)


def test_memories_that_beads_own_cap_leaves_out_are_still_given(world):
    Beads(world, {"bus": "The bus leaves from the square.", "ferry": "The ferry leaves from pier nine."})
    world.env["BD_PRIME_MAX_MEMORIES"] = "1"
    assert is_briefed(world, CLAUDE, PRIME)


def test_codex_counts_bytes_where_claude_code_counts_characters(world):
    Beads(world, {"ferry": "The ferry leaves from pier nine.", "way": "路很远。" * 200, "back": "回程也远。" * 150})
    assert not is_briefed(world, CLAUDE, PRIME)
    assert is_briefed(world, CODEX, IN_CODEX | {".codex/config.toml": trust("HOME/.codex/hooks.json")})


@pytest.mark.parametrize("place", ["HOME/.codex/hooks.json", "beads@market:hooks/hooks.json"])
@pytest.mark.parametrize(
    ("source", "records", "trusts_the_refresh", "expected"),
    [
        ("compact", ["compacted", "task_complete", "task_started"], True, False),
        ("compact", ["compacted", "task_complete", "task_started"], False, True),
        ("compact", ["task_complete", "task_started", "compacted"], True, True),
        ("fork", [], True, True),
    ],
)
def test_beads_gives_codex_its_memories_again_only_with_a_prompt(
    world, place, source, records, trusts_the_refresh, expected
):
    Beads(world, {"ferry": "The ferry leaves from pier nine."})
    matchers = {"SessionStart": "startup|resume|clear", "PostCompact": "manual|auto", "UserPromptSubmit": ""}
    hooks = {
        event: [{"matcher": matcher, "hooks": [{"command": f"bd codex-hook {event}"}]}]
        for event, matcher in matchers.items()
    }
    trusted = ["session_start", "post_compact", *["user_prompt_submit"] * trusts_the_refresh]
    config = '[plugins."beads@market"]\n' + "".join(trust(place, event) for event in trusted)
    lines = [
        {"type": kind} if kind == "compacted" else {"type": "event_msg", "payload": {"type": kind}} for kind in records
    ]
    rollout = write(world.root / CODEX, "".join(json.dumps(line) + "\n" for line in lines))
    files = {".codex/hooks.json": json.dumps({"hooks": hooks}), ".codex/config.toml": config}
    assert is_briefed(world, str(rollout), files, source) == expected
