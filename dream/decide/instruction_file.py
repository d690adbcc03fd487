"""Puts a rule into the project's AGENTS.md or CLAUDE.md, and takes back a write to such a file."""

import os
import re
from dataclasses import replace
from pathlib import Path

from dream.changes.kinds.amend import Amend
from dream.journal.ledger import Write
from dream.redact.redactor import Redactor
from dream.store.diffs import text_diff
from dream.store.markdown.page import mask_comments
from dream.store.storage import read_instruction_file
from dream.store.store import Store
from dream.store.writable import FileEdit
from dream.util.encodings import Encoding, decode
from dream.util.errors import Console, DreamError
from dream.util.files import is_read_only, mode_of
from dream.util.markdown import Fences, has_open_fence
from dream.util.paths import is_within, resolved
from dream.util.text import newline_of, nfc, split_lines, with_newlines
from dream.workspace.workspace import Workspace

_HEADING = "## Standing rules"


def locate(root: Path, name: str) -> Path:
    """Return the real file of that name. CLAUDE.md is often a link to AGENTS.md, and stays one."""
    path = resolved(root / name)
    if not is_within(path, root) or ".git" in path.relative_to(root).parts or path.suffix.lower() != ".md":
        raise DreamError(
            f"{root / name} is a symlink that leads out of the project, or to no Markdown file. Nothing was written.",
            "Replace the link with a file, or choose the other file with --to.",
        )
    if os.path.lexists(path) and not path.is_file():
        raise DreamError(f"{path} is not a file. Nothing was written.", "Choose the other file with --to.")
    if is_read_only(path):
        raise DreamError(
            f"{path} is read-only. Nothing was written.", "Make it writable, or choose the other file with --to."
        )
    return path


def edit_to_add(path: Path, item: str) -> FileEdit:
    before = read_instruction_file(path)
    after = _encoded(path, _with_item(_text(before), item, path), before)
    return FileEdit(str(path), before, after, mode_of(path), "instruction-file")


def with_amended_files_in(store: Store, write: Write, root: Path) -> Write:
    """Let the store reach the files that the write amended, and return the write as if they were the store's own."""
    names = sorted((event.change.note for event in write.events if isinstance(event.change, Amend)), key=len)
    files = []
    for file in write.files:
        path = Path(file.path)
        own = [name for name in names if nfc(path.as_posix()).endswith(name[1:])]
        if file.storage == "instruction-file" and own:
            path = path if path.exists() else root / own[-1]  # The project may have moved.
            if not path.is_file():
                raise DreamError(f"{path} is gone. Nothing was written.", "Put it back, then try again.")
            store.disk.reach(own[-1], path)
            file = replace(file, path=own[-1], storage="store")
        files.append(file)
    return replace(write, files=files)


def edits_to_undo(workspace: Workspace, write: Write, console: Console, *, force: bool = False) -> list[FileEdit]:
    """Show and return the edits that undo a write to an instruction file. They keep what was written since."""
    state, edits = workspace.state, []
    for file in write.files_in("instruction-file"):
        path = Path(file.path)
        before, after, found = state.blob(file.before), state.blob(file.after), read_instruction_file(path)
        wanted, event = before, write.events[0]
        if found not in (before, after):
            if event.decision == "undone":
                wanted = edit_to_add(path, event.change.wording.body).after
            elif (text := _without_item(_text(found), event.change.wording.body)) is not None:
                wanted = _encoded(path, text, found) if text.strip() or before is not None else None
            elif found is None:
                console.say(f"{path} is gone. If the project has moved, take the rule out of that file yourself.")
                wanted = None
            elif not force:
                raise DreamError(
                    f"The rule in {path} has been edited or removed since. Nothing was written.",
                    "`dream undo --force` restores the file anyway, and keeps a copy of it in the state directory.",
                )
        if wanted != found:
            edits.append(FileEdit(file.path, found, wanted, mode_of(path) or file.mode, file.storage))
            console.show_diff(diff_of(edits[-1], workspace))
    return edits


def diff_of(edit: FileEdit, workspace: Workspace) -> str:
    path, root = Path(edit.path), workspace.project.root
    name = path.relative_to(root).as_posix() if path.is_relative_to(root) else edit.path
    before, after = (None if data is None else _text(data) for data in (edit.before, edit.after))
    return text_diff(before, after, (name, name), Redactor(workspace.settings.redact))


def _with_item(text: str, item: str, path: Path) -> str:
    newline, lines = newline_of(text), split_lines(text)
    headings, is_open = _headings(lines)
    if is_open or has_open_fence(text):
        raise DreamError(f"{path} ends inside an open code fence or comment.", "Close it, then try again.")
    start = next((at for at in headings if lines[at].strip() == _HEADING), None)
    end = len(lines) if start is None else next((at for at in headings if at > start), len(lines))
    while start is not None and not lines[end - 1].strip():
        end -= 1
    head = "".join(lines[:end])
    gap = "\n" if head and not head.endswith(("\n", "\r")) else ""
    if start is None:
        gap += ("\n" if lines and lines[-1].strip() else "") + _HEADING + "\n\n"
    return head + with_newlines(f"{gap}{item}\n", newline) + "".join(lines[end:])


def _without_item(text: str, item: str) -> str | None:
    lines, wanted = split_lines(text), [line.rstrip() for line in item.split("\n")]
    keys = [line.rstrip() for line in lines]
    at = next((at for at in reversed(range(len(keys))) if keys[at : at + len(wanted)] == wanted), None)
    if at is None:
        return None
    end = at + len(wanted)
    if next(filter(None, keys[end:]), "")[:1].isspace():
        return None  # A line that was added to the item would go on another one.
    is_last = next(filter(None, keys[end:]), "#").startswith("#")
    if is_last and at >= 2 and keys[at - 2 : at] == [_HEADING, ""]:
        at -= 3 if at > 2 and not keys[at - 3] else 2
    return "".join(lines[:at] + lines[end:])


def _headings(lines: list[str]) -> tuple[list[int], bool]:
    """Return where the headings are, and whether a comment is left open."""
    found, fences, in_comment = [], Fences(), False
    for at, line in enumerate(lines):
        if in_comment or not fences.holds(line):
            line, in_comment = mask_comments(line, in_comment)
            found += [at] if re.match(r"#{1,6}\s", line) else []
    return found, in_comment


def _encoded(path: Path, text: str, before: bytes | None) -> bytes:
    encoding = decode(before)[1] if before else Encoding()
    encoding.require_exact(path)
    if not encoding.can_hold(text):
        raise DreamError(
            f"{path} is saved as Windows-1252, which cannot hold this rule. Nothing was written.",
            "Save the file as UTF-8, then try again.",
        )
    return encoding.encode(text)


def _text(data: bytes | None) -> str:
    return decode(data or b"")[0]
