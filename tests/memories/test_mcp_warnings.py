"""An agent that saves a fact through MCP is told if nothing will load it."""

import asyncio

import pytest

from tests.support.world import COMMAND


def test_remember_tells_of_a_move_to_the_account(world):
    mcp = pytest.importorskip("mcp")
    world.note("ferry", "The ferry leaves from pier nine.")
    (world.logs / ".cloud-memory-backups").mkdir()

    async def remember():
        server = mcp.StdioServerParameters(
            command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=world.env, cwd=world.project
        )
        async with mcp.Client(server) as client:
            return await client.call_tool("remember", {"text": "The tide turns at noon."})

    assert "no longer loads" in " ".join(asyncio.run(remember()).structured_content["notices"])
