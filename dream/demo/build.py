"""Writes the fiction to disk, as git and Claude Code would have."""

import shutil
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

from dream.base.errors import DreamError
from dream.base.git import run_git
from dream.base.paths import bundled
from dream.demo import fiction


def build_project(root: Path) -> None:
    def git(*arguments: str) -> None:
        result = run_git(root, "-c", "user.name=Demo", "-c", "user.email=demo@example.com", *arguments)
        if result.returncode:
            raise DreamError(
                f"git failed: {result.stderr.decode(errors='replace').strip()}",
                "The demo needs git 2.28 or later.",
            )

    shutil.copytree(bundled("runs"), root / "runs", ignore=shutil.ignore_patterns("README.md"))
    git("init", "--quiet", "--initial-branch=main")
    for day, message, files in fiction.COMMITS:
        for path, text in files.items():
            if text is None:
                (root / path).unlink()
            else:
                _write(root / path, text)
        git("add", "--all")
        git("commit", "--quiet", f"--date={day}T10:00:00Z", "--message", message)


def write_store(store: Path) -> None:
    _write(store / "MEMORY.md", fiction.INDEX)
    for name, (note_type, description, body) in fiction.NOTES.items():
        _write(
            store / f"{name}.md",
            f"---\nname: {name}\ndescription: {description}\nmetadata:\n  type: {note_type}\n---\n\n{body}\n",
        )


def write_sessions(project: Path, folder: Path) -> None:
    for day, steps in fiction.SESSIONS.items():
        session, parent, lines = str(uuid.uuid5(uuid.NAMESPACE_OID, day)), None, []
        for number, (role, content) in enumerate(message for step in steps for message in _messages(*step)):
            time = datetime.fromisoformat(f"{day}T09:00:00") + timedelta(minutes=number)
            record = {"type": role, "message": {"role": role, "content": content}, "parentUuid": parent}
            parent = f"{session}-{number}"
            place = {"uuid": parent, "sessionId": session, "cwd": str(project), "gitBranch": "main"}
            lines.append(orjson.dumps(record | place | {"timestamp": f"{time.isoformat()}Z"}).decode() + "\n")
        _write(folder / f"{session}.jsonl", "".join(lines))


def _messages(speaker: str, text: str) -> list[tuple[str, Any]]:
    if speaker in ("user", "assistant"):
        return [(speaker, text)]
    call = {
        "type": "tool_use",
        "id": "call",
        "name": "Bash",
        "input": {"command": speaker.removeprefix("$ ")},
    }
    return [
        ("assistant", [call]),
        ("user", [{"type": "tool_result", "tool_use_id": "call", "content": text}]),
    ]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
