"""These commands serve the store by day, with beads' arguments, JSON and exit status 1 for a missing key."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli import options
from dream.cli.terminal import show, show_json
from dream.util.errors import DreamError, with_hint
from dream.util.shell import place_options

if TYPE_CHECKING:
    from dream.memories.memories import Response
    from dream.workspace.workspace import Workspace

_actor = click.option(
    "--actor", envvar=["BEADS_ACTOR", "BD_ACTOR"], default="", metavar="NAME", help="The writer's name, for the log."
)


@click.command()
@click.argument("text")
@click.option("--key", metavar="KEY", help="Its key; one that exists is updated. By default the first 8 words.")
@click.option("--type", "kind", default="", metavar="TYPE", help="feedback, user, project, reference or general.")
@_actor
@options.needless_yes
@options.as_json
@options.place
def remember(
    text: str, key: str | None, kind: str, actor: str, as_json: bool, project: Path | None, store: Path | None
) -> None:
    """Save a fact for later sessions.

    A TEXT of - is read from standard input. Put -- before one that begins with a dash.
    """
    from dream.memories.remember import remember
    from dream.memories.writing import author_of_command
    from dream.util.encodings import decode

    said = decode(sys.stdin.buffer.read())[0] if text == "-" else text
    author = author_of_command(actor)
    _answer(as_json, lambda: remember(options.find_workspace(project, store), said, author, key=key, kind=kind))


@click.command()
@click.argument("query", nargs=-1)
@options.as_json
@options.place
def memories(query: tuple[str, ...], as_json: bool, project: Path | None, store: Path | None) -> None:
    """List the memories, or search them, best match first."""
    from dream.memories.lookup import list_memories

    _answer(as_json, lambda: list_memories(_existing(project, store), " ".join(query)))


@click.command()
@click.argument("key")
@options.as_json
@options.place
def recall(key: str, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Print one memory whole.

    Exits 1 if no memory has the key.
    """
    from dream.memories.lookup import recall

    _answer(as_json, lambda: recall(_existing(project, store), key))


@click.command()
@click.argument("key")
@click.option("--purge", "purges", is_flag=True, help="For a leaked secret: keep no copy. This cannot be undone.")
@_actor
@options.needless_yes
@options.as_json
@options.place
def forget(key: str, purges: bool, actor: str, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Shelve a memory, so that only newer evidence brings it back.

    Exits 1 if no memory has the key.
    """
    from dream.memories.forget import forget, purge
    from dream.memories.writing import author_of_command

    _answer(as_json, lambda: (purge if purges else forget)(_existing(project, store), key, author_of_command(actor)))


@click.command()
@click.argument("query", nargs=-1)
@click.option("--hook", is_flag=True, help="Answer an agent's SessionStart payload; always exits 0.")
@options.as_json
@options.place
def prime(query: tuple[str, ...], hook: bool, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Print the briefing for a session, in at most 10,000 bytes."""
    from dream.memories.prime import prime

    if hook:
        from dream.hooks.session_start import session_start

        session_start(options.as_arguments(project, store))
        return
    _answer(as_json, lambda: prime(_existing(project, store), " ".join(query), options=place_options(project, store)))


@click.command()
@options.place
def mcp(project: Path | None, store: Path | None) -> None:
    """Serve these commands and `due` to an MCP client, over stdio.

    It can neither apply a dream nor purge. Needs the `mcp` extra.
    """
    try:
        from dream.memories.mcp_server import serve
    except ImportError as error:
        raise DreamError(
            f"`dream mcp` needs version 2 of the MCP SDK ({error}).", "Install it: pip install 'dream-memory[mcp]'"
        ) from None
    serve(project, store)


def _answer(as_json: bool, ask: Callable[[], "Response"]) -> None:
    try:
        reply = ask()
    except DreamError as error:
        if as_json:
            show_json({"error": with_hint(error)})
        raise
    if as_json:
        show_json(reply.data)
    elif reply.text:
        show(reply.text)
    for notice in reply.notices:
        show(notice, err=True)
    if not reply.found:
        sys.exit(1)


def _existing(project: Path | None, store: Path | None) -> "Workspace":
    workspace = options.find_workspace(project, store)
    with options.suggesting_own_store(workspace):
        return workspace.require_named_store()
