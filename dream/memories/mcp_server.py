"""`dream mcp` serves the commands by day. No tool applies a dream or purges, since those are the owner's."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from dream import __version__
from dream.checks.due import check_due
from dream.memories import lookup
from dream.memories.forget import forget as forget_memory
from dream.memories.memories import Response
from dream.memories.prime import prime as briefing
from dream.memories.remember import remember as remember_text
from dream.memories.writing import Author, author_of_client
from dream.util.errors import DreamError, with_hint
from dream.util.records import to_json
from dream.workspace.workspace import Workspace, open_workspace

_INSTRUCTIONS = "This project's memory. Call prime at the start and after compaction, and search before you remember."
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def serve(project: Path | None, store: Path | None) -> None:
    server = MCPServer("dream", version=__version__, instructions=_INSTRUCTIONS, log_level="WARNING")

    def on_store(ask: Callable[[Workspace], Response]) -> Response:
        workspace = open_workspace(project, store).require_named_store()
        outcome, reply = workspace.recover(), ask(workspace)
        return replace(reply, notices=[outcome, *reply.notices]) if outcome else reply

    @server.tool(annotations=_WRITES)
    def remember(text: str, context: Context, key: str = "", type: str = "") -> CallToolResult:
        """Save one lasting fact, never a secret. A key that exists is updated; by default the first 8 words are the
        key. The type is feedback, user, project, reference or general."""
        author = _author(context)

        def save() -> Response:
            workspace = open_workspace(project, store)
            reply = remember_text(workspace, text, author, key=key or None, kind=type)
            return replace(reply, notices=[*workspace.warnings(), *reply.notices])

        return _result(save)

    @server.tool(annotations=_READS)
    def search(query: str = "") -> CallToolResult:
        """Find memories, best match first, as keys with their texts. With no query, list them all."""
        return _result(lambda: on_store(lambda found: lookup.list_memories(found, query)))

    @server.tool(annotations=_READS)
    def recall(key: str) -> CallToolResult:
        """Get one memory whole."""
        return _result(lambda: on_store(lambda found: lookup.recall(found, key)))

    @server.tool(annotations=_WRITES)
    def forget(key: str, context: Context) -> CallToolResult:
        """Shelve a memory that is no longer true. The owner can undo that."""
        return _result(lambda: on_store(lambda found: forget_memory(found, key, _author(context))))

    @server.tool(annotations=_READS)
    def prime(query: str = "") -> CallToolResult:
        """Get the briefing for a session, in at most 10,000 characters. A query narrows it as in search."""
        return _result(lambda: on_store(lambda found: briefing(found, query)), as_prose=True)

    @server.tool(annotations=_READS)
    def due() -> CallToolResult:
        """Say whether a dream is due. Whether to start one is for the owner to decide."""
        return _result(lambda: _due(open_workspace(project, store)))

    server.run("stdio")


def _due(workspace: Workspace) -> Response:
    found = check_due(workspace)
    return Response({"due": found.due, "new": found.new, "line": found.line}, found.line)


def _author(context: Context) -> Author:
    client = context.session.client_params
    return author_of_client(client.client_info.name if client else "")


def _result(ask: Callable[[], Response], *, as_prose: bool = False) -> CallToolResult:
    """Return the JSON that the command line prints, and then what it prints on standard error.

    Claude Code shows its model only the structured content, if there is any. So it holds the notices; prose has none.
    """
    try:
        reply = ask()
    except (DreamError, OSError) as error:
        reply, as_prose = Response({"error": with_hint(error)}, "", found=False), False
    data = to_json(reply.data).decode()
    texts = [reply.text if as_prose else data, *reply.notices]
    structured, name = json.loads(data), "notices"
    while name in structured:  # A search's keys are the memories'.
        name += "_"
    if reply.notices:
        structured[name] = json.loads(to_json(reply.notices))
    return CallToolResult(
        content=[TextContent(type="text", text=text.encode("utf-8", "replace").decode()) for text in texts],
        structured_content=None if as_prose else structured,
        _meta={"dream/json": structured} if as_prose else None,
        is_error=not reply.found,
    )
