"""A project and a home in a temporary folder, and the real command run inside them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import forks, transcripts
from tests.support.in_process import run_in_process

COMMAND = [sys.executable, "-m", "dream"]
_FIRST_COMMIT = {}


def require_posix(what):
    if os.name != "posix":
        pytest.skip(f"needs {what}")


def symlink(path, target):
    require_posix("symlinks")
    path.symlink_to(target)


def has_mode(path, mode):
    """Windows has no modes to keep."""
    return os.name != "posix" or path.stat().st_mode & 0o777 == mode


def file_bytes(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def first_copies(run):
    return [path for path in sorted(run.glob("corpus/*")) if not path.name.startswith("owner")]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


class World:
    def __init__(self, root, name="project", git=True):
        self.root = root.resolve()
        self.home, self.project = self.root / "home", self.root / name
        self.logs = self.home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.project))
        self.store = self.logs / "memory"
        self.project.mkdir(parents=True)
        self.logs.mkdir(parents=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_STATE_HOME": str(self.home / "state"),
            "XDG_CONFIG_HOME": str(self.home / "config"),
            "TMPDIR": str(self.root),
            "GIT_CONFIG_NOSYSTEM": "1",
            "DREAM_MANAGED_SETTINGS": str(self.root / "etc" / "claude-code"),
            "TZ": "UTC",
        }
        if os.name == "nt":
            self.env |= {"USERPROFILE": str(self.home), "TEMP": str(self.root)}
            needed = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "WINE")
            self.env |= {name: value for name, value in os.environ.items() if name.startswith(needed)}
        write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n")
        self._sessions = 0
        if git:
            self._start_repository()

    def _start_repository(self):
        """Git makes the first, and the others are copies."""
        for name, data in _FIRST_COMMIT.items():
            write(self.project / name, data)
        if not _FIRST_COMMIT:
            self.git("init", "-q", "-b", "main", "--template=")
            self.commit({"README.md": "A project.\n"}, "2026-01-01")
            _FIRST_COMMIT.update(file_bytes(self.project))

    def git(self, *arguments, cwd=None):
        run = subprocess.run(["git", *map(str, arguments)], cwd=cwd or self.project, env=self.env, capture_output=True)
        assert run.returncode == 0, run.stderr.decode()
        return run.stdout.decode()

    def commit(self, files, day="2026-02-01", cwd=None):
        """A text of None deletes the file."""
        for path, text in files.items():
            target = (cwd or self.project) / path
            target.unlink() if text is None else write(target, text)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-qm", "Work", f"--date={day}T12:00:00Z", cwd=cwd)

    def note(self, name, body, hook="", type="project", listed=True, front=""):
        hook = hook or f"about {name}"
        write(
            self.store / f"{name}.md", f"---\nname: {name}\ndescription: {hook}\ntype: {type}\n{front}---\n\n{body}\n"
        )
        self.append("MEMORY.md", f"- [{name.replace('-', ' ').capitalize()}]({name}.md) — {hook}\n" if listed else "")

    def append(self, name, text):
        path = self.store / name
        write(path, (path.read_bytes() if path.exists() else b"") + text.encode())

    def text(self, name="MEMORY.md"):
        return (self.store / name).read_bytes().decode()

    def live(self, name):
        return self.text(name).partition("## History")[0]

    def session(self, *steps, day="2026-03-02", **fields):
        """Write a Claude Code session. transcripts.py says what its steps can be."""
        self._sessions += 1
        name = f"session-{self._sessions:04}"
        records = transcripts.claude_code(name, steps, day, **{"cwd": str(self.project), **fields})
        return write(self.logs / f"{name}.jsonl", transcripts.as_lines(records))

    def start(self, *arguments, cwd=None, afresh=False, terminal=None, **env):
        """Start dream in a process of its own, which is a fork where that will do, unless `afresh` forbids it."""
        arguments, place = list(map(str, arguments)), {"cwd": cwd or self.project, "env": self.env | env}
        if not afresh and COMMAND[0] == sys.executable and forks.can_fork(place["env"]):
            return forks.Fork(arguments, terminal=terminal, **place)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal or subprocess.PIPE)
        return subprocess.Popen([*COMMAND, *arguments], encoding="utf-8", **place, **streams)

    def dream(self, *arguments, expect=0, stdin="", **options):
        with self.start(*arguments, **options) as process:
            output = process.communicate(stdin)
        return self._checked(subprocess.CompletedProcess(arguments, process.returncode, *output), expect)

    def quickly(self, *arguments, expect=0, cwd=None, **env):
        """The same without a process of its own, for tests that are not about starting one."""
        return self._checked(run_in_process(list(map(str, arguments)), cwd or self.project, self.env | env), expect)

    def _checked(self, result, expect):
        result.said = result.stdout + result.stderr
        assert "Traceback" not in result.said and "bug in dream" not in result.said, result.said + self.crash_log()
        assert expect is None or result.returncode == expect, result.said
        return result

    def json(self, *arguments, **options):
        return json.loads(self.dream(*arguments, "--json", **options).stdout)

    def quick_json(self, *arguments, **options):
        return json.loads(self.quickly(*arguments, "--json", **options).stdout)

    def yes_to_all(self):
        """The command that accepts every waiting change, those on hold included."""
        waiting = json.loads(self.quickly("review", "--json").stdout)["changes"]
        return ["apply", "--yes", "--only", ",".join(change["id"] for change in waiting)]

    def export(self, *arguments):
        """The run's manifest, and its corpus without the second copy of the owner's turns."""
        command = self.quickly if COMMAND[0] == sys.executable else self.dream
        run = Path(command("export", *arguments).stdout.strip())
        corpus = "".join(path.read_text("utf-8") for path in first_copies(run))
        return json.loads((run / "manifest.json").read_text("utf-8")), corpus

    def crash_log(self):
        log = self.home / "state" / "dream" / "crash.log"
        return log.read_text() if log.exists() else ""
