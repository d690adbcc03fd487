"""One table of cases, in order, through the command line and through a real MCP client."""

import asyncio
import json

import pytest

from tests.support.world import COMMAND

PUSH = "Always run the integration tests before you push to "
KEY = "always-run-the-integration-tests-before-you-push"
TOKEN = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
JAPANESE = "本番のデータベースは東京にある"
STEPS = "Release in two steps:\n  1. tag & build <wheel>\n\n## History\n\nIt was one step."


def saved(key, value, action="remembered"):
    return {"action": action, "key": key, "value": value}


# The tool, its arguments, the JSON (or words of the error), and words of a notice.
CASES = [
    ("search", {}, {}, ""),
    ("remember", {"text": PUSH + "main"}, saved(KEY, PUSH + "main"), "Store: "),
    ("remember", {"text": PUSH + "staging"}, "push to main", ""),
    ("remember", {"text": PUSH + "qa", "key": "qa"}, saved("qa", PUSH + "qa"), f"Near-duplicate: {KEY}"),
    ("remember", {"text": "QA is on port 81", "key": "qa"}, saved("qa", "QA is on port 81", "updated"), ""),
    ("remember", {"text": JAPANESE}, saved(JAPANESE, JAPANESE), ""),
    ("remember", {"text": STEPS, "key": "../a b/MEMORY"}, saved("../a b/MEMORY", STEPS), ""),
    ("remember", {"text": " \n"}, "cannot be empty", ""),
    ("remember", {"text": f"The token is {TOKEN}"}, "holds a secret", ""),
    ("remember", {"text": "A fact", "type": "law"}, "is not a type", ""),
    ("recall", {"key": "../a b/MEMORY"}, {"found": True, "key": "../a b/MEMORY", "value": STEPS}, ""),
    ("search", {"query": "東京"}, {JAPANESE: JAPANESE}, ""),
    ("search", {"query": 'pushing "OR* ('}, {KEY: PUSH + "main"}, ""),
    ("forget", {"key": "qa"}, {"deleted": "true", "key": "qa"}, ""),
    ("forget", {"key": "qa"}, {"found": "false", "key": "qa"}, "on the shelf"),
    ("recall", {"key": "qa"}, {"found": False, "key": "qa", "value": ""}, ""),
    ("remember", {"text": "QA is on port 81"}, saved("qa-is-on-port-81", "QA is on port 81"), "forgotten before"),
    ("prime", {"query": "port"}, ["shown", ["qa-is-on-port-81"]], ""),
    ("due", {}, ["due", False], ""),
]


def by_command_line(_world, dream):
    for tool, given, _, _ in CASES:
        flags = [f"--{name}={given[name]}" for name in ("key", "type") if name in given and tool == "remember"]
        first = list(given.values())[:1]
        result = dream(tool.replace("search", "memories"), "--json", *flags, "--", *first, expect=None)
        yield json.loads(result.stdout), result.returncode != 0, result.stderr


def by_mcp(world, _dream):
    mcp = pytest.importorskip("mcp")

    async def talk():
        server = mcp.StdioServerParameters(
            command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=world.env, cwd=world.project
        )
        async with mcp.Client(server) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == {case[0] for case in CASES}
            return [await client.call_tool(tool, given) for tool, given, _, _ in CASES]

    for result in asyncio.run(talk()):
        data = result.structured_content
        if result.content[0].text.startswith("# Project memory"):
            assert data is None
            data = result.meta["dream/json"]
        notices = data.pop("notices", [])
        assert notices == [part.text for part in result.content[1:]]
        yield data, result.is_error, "\n".join(notices)
    assert "via mcp" in world.text(f"{KEY}.md")


@pytest.mark.parametrize("route", [by_command_line, by_mcp])
def test_each_route_gives_the_same_outcomes(world, dream, route):
    for (data, has_failed, said), (_, _, expected, notice) in zip(list(route(world, dream)), CASES, strict=True):
        if isinstance(expected, str):
            assert has_failed and expected in data["error"] and TOKEN not in data["error"]
        elif isinstance(expected, list):
            assert not has_failed and data[expected[0]] == expected[1]
        else:
            assert data == expected and has_failed == (expected.get("found") in (False, "false"))
        assert notice in said
    dream("check-index")


def test_twenty_processes_lose_nothing_even_while_the_store_is_made(world, dream):
    elsewhere = {"CLAUDE_CONFIG_DIR": str(world.root / "none")}
    writers = [world.start("remember", f"Fact {number}", **elsewhere) for number in range(20)]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert world.json("memories", **elsewhere) == {f"fact-{number}": f"Fact {number}" for number in range(20)}
    assert len(list(world.home.glob("state/dream/*/writes/*.json"))) == 20
    dream("check-index", **elsewhere)
