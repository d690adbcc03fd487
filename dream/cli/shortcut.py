"""Answers a plain `prime`, `memories` or `recall` without importing click, since agents call them all day.

Anything else, and any failure, is left to the full command line. These commands only read, so it can start afresh.
"""

import os
import sys
from pathlib import Path

from dream.base.records import to_json
from dream.base.shell import place_options
from dream.base.streams import is_closed_pipe, prepare_streams
from dream.base.text import escape_controls, printable
from dream.daily.lookup import list_memories, recall, require_named_store
from dream.daily.reply import Reply
from dream.store.recovery import may_be_half_written
from dream.workspace.workspace import open_workspace


def answer(command: str, arguments: list[str]) -> bool:
    """Whether it has answered."""
    words, place, rest = [], {}, (argument for argument in arguments if argument != "--json")
    for argument in rest:
        name, equals, value = argument.partition("=")
        if not argument.startswith("-"):
            words.append(argument)
        elif name in ("--project", "--store") and (value := value if equals else next(rest, "")):
            place[name] = Path(value)
        else:
            return False
    try:
        reply = _reply(command, words, place.get("--project"), place.get("--store"))
        if reply is None or reply.notices:
            return False
        prepare_streams()
        if "--json" in arguments:
            sys.stdout.buffer.write(escape_controls(to_json(reply.data).decode()).encode())
        else:
            sys.stdout.buffer.write(printable(reply.text + "\n").encode(sys.stdout.encoding, "replace"))
        sys.stdout.flush()
    except OSError as error:
        return is_closed_pipe(error)
    except KeyboardInterrupt:
        os._exit(2)
    except Exception:
        return False
    return True


def _reply(command: str, words: list[str], project: Path | None, store: Path | None) -> Reply | None:
    workspace = require_named_store(open_workspace(project, store), store)
    if may_be_half_written(workspace.store_path):
        return None
    if command == "recall":
        return recall(workspace, words[0]) if len(words) == 1 else None
    if command == "memories":
        return list_memories(workspace, " ".join(words))
    from dream.daily.prime import prime

    return prime(workspace, " ".join(words), options=place_options(project, store))
