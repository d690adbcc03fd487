"""Puts generated sessions where their harnesses would, and exports them in this process."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from types import SimpleNamespace
from unittest import mock

from dream.export import export
from dream.schema.corpus import ExportOptions, parse_unit
from dream.workspace.workspace import open_workspace
from tests.fuzz.damage import as_json
from tests.support import transcripts
from tests.support.world import first_copies, write


class Home:
    """Empty but for one sound session, which no damage to another file may cost."""

    def __init__(self, folder):
        self.folder, self.project, self.path = folder, folder / "project", folder / "home"
        for emptied in (self.path, self.project / "runs", self.project / ".beads"):
            shutil.rmtree(emptied, ignore_errors=True)
        (self.path / "texts").mkdir(parents=True)
        dsh_key, pi_key = (transcripts.folder_key(self.project, harness) for harness in ("dsh", "pi"))
        self.logs = {
            "claude_code": self.path / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.project)) / "a.jsonl",
            "codex": self.path / ".codex/sessions/rollout-one.jsonl",
            "dsh": self.path / ".dsh/sessions" / dsh_key / "session-one/session.v4.jsonl",
            "gemini": self.path / ".gemini/tmp/app/chats/session-one.jsonl",
            "pi": self.path / ".pi/agent/sessions" / pi_key / "one.jsonl",
            "issues": self.project / ".beads/issues.jsonl",
        }
        write(self.logs["issues"], "")
        sound = transcripts.claude_code("sound", ["SOUND"], "2026-03-01", cwd=str(self.project))
        write(self.logs["claude_code"].with_stem("sound"), transcripts.as_lines(sound))

    def log(self, harness, data, suffix=".jsonl"):
        if harness == "gemini":
            write(self.path / ".gemini/tmp/app/.project_root", str(self.project))
        return write(self.logs[harness].with_suffix(suffix), data)

    def opencode_files(self, rng, records):
        storage = self.path / ".local/share/opencode/storage"
        write(storage / "session/p/one.json", as_json(rng, records[0]))
        for number, record in enumerate(records[1:]):
            write(storage / f"message/one/m{number}.json", as_json(rng, record.get("message")))
            write(storage / f"part/m{number}/p{number}.json", as_json(rng, record.get("part")))

    def opencode_database(self, rng, records):
        def cell(record, *keys):
            for key in keys:
                record = record.get(key) if isinstance(record, dict) else None
            return record if type(record) is int and record < 2**63 else as_json(rng, record).strip(b'"').decode()

        path = write(self.path / ".local/share/opencode/opencode.db", b"")
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(
                """PRAGMA page_size = 512; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;
                CREATE TABLE session (id, directory, revert, time_created);
                CREATE TABLE message (id, session_id, time_created, data);
                CREATE TABLE part (id, message_id, data);"""
            )
            header = str(self.project), cell(records[0], "revert"), cell(records[0], "time", "created")
            database.execute("INSERT INTO session VALUES ('one', ?, ?, ?)", header)
            for record in records[1:]:
                name, time = cell(record, "id"), cell(record, "message", "time", "created")
                database.execute("INSERT INTO message VALUES (?, 'one', ?, ?)", (name, time, cell(record, "message")))
                database.execute("INSERT INTO part VALUES (?, ?, ?)", (f"p{name}", name, cell(record, "part")))
        return path

    def export(self):
        """The other sources' passages and accounts, once what holds for every export is checked."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.path), "USERPROFILE": str(self.path)}
        with mock.patch.dict(os.environ, environment, clear=True), mock.patch("os.fsync"):
            options = ExportOptions(transcripts=(str(self.path / "texts"),))
            run = export(_workspace(self.project), options, self.path / "run", SimpleNamespace(say=str.encode))
        passages = [turn for path in first_copies(run.folder) for turn in parse_unit(path.read_text("utf-8"))]
        accounts = json.loads((run.folder / "manifest.json").read_bytes())["sources"]
        assert [turn.speaker for turn in passages if turn.text == "SOUND"] == ["owner"]
        assert len(passages) == sum(account["turns"] for account in accounts)
        for account in accounts:
            shares = [account[share] for share in ("delivered", "clipped", "dropped")]
            assert min(shares) >= 0 and sum(shares) == account["bytes"], account
        return [turn for turn in passages if turn.text != "SOUND"], [a for a in accounts if "sound" not in a["key"]]


@cache
def _workspace(project):
    return open_workspace(project, project / "memory")
