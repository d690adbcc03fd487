"""Makes the disk fail a command at each of its steps in turn."""

import contextlib
import errno
import os
import re
import shutil

from tests.support.world import file_bytes, write

RULE = "Always install packages with pnpm, never with npm."
_CHANGES = ("open", "fsync", "chmod", "replace", "unlink", "mkdir", "rmdir")


class Death(BaseException):
    """Raised by every later step too, so that no clean-up reaches the disk, as after a kill."""


def killed(name, is_first):
    raise Death


def disk_full(name, is_first):
    if name in ("open", "fsync", "mkdir"):
        raise OSError(errno.ENOSPC, "No space left on device")


def read_only(name, is_first):
    raise OSError(errno.EROFS, "Read-only file system")


def ctrl_c(name, is_first):
    if is_first:
        raise KeyboardInterrupt


@contextlib.contextmanager
def failing(monkeypatch, step, fault):
    """From that step on, `fault` has a say in each change to the disk. Yields the steps that it saw."""
    seen = []

    def faulty(name, call):
        def change(path, *arguments, **options):
            is_lock = str(path).endswith("lock")
            is_idle = (name == "open" and not arguments[0] & os.O_CREAT) or (name == "mkdir" and os.path.isdir(path))
            if not (is_lock or is_idle or (name == "unlink" and not os.path.lexists(path))):
                seen.append(name)
                if len(seen) > step:
                    fault(name, len(seen) == step + 1)
            return call(path, *arguments, **options)

        return change

    with monkeypatch.context() as patch:
        for name in _CHANGES:
            patch.setattr(os, name, faulty(name, getattr(os, name)))
        yield seen


def _plan(world, dream):
    world.commit({"tools/seed.py": "seed\n"})
    world.commit({"tools/seed.py": None})
    world.note("seed", "Run `tools/seed.py`.", "run tools/seed.py")
    world.session("Never force-push the release branch.")
    return dream.plan("--backend", "rules")


def apply(world, dream):
    _plan(world, dream)
    return world.yes_to_all()


def undo(world, dream):
    dream(*apply(world, dream))
    return ["undo", "--yes"]


def undo_one(world, dream):
    retire = next(change for change in _plan(world, dream)["changes"] if change["kind"] == "retire")
    dream(*world.yes_to_all())
    return ["undo", retire["id"], "--yes"]


def remember(world, dream):
    world.note("ports", "The dev server listens on port 8000.")
    return ["remember", "Staging needs the VPN", "--key", "vpn"]


def forget(world, dream):
    world.note("ports", "The dev server listens on port 8000.")
    return ["forget", "ports"]


def fix_index(world, dream):
    world.note("ports", "The dev server listens on port 8000.")
    world.append("MEMORY.md", "- [Gone](gone.md) — lost long ago\n")
    return ["check-index", "--fix", "--yes"]


def fix_facts(world, dream):
    world.commit({"tools/seed.py": "seed the database\n"})
    world.commit({"tools/seed.py": None, "scripts/seed.py": "seed the database\n"})
    world.note("seed", "Run `tools/seed.py`.", "run tools/seed.py")
    return ["check-facts", "--fix", "--yes"]


def promote(world, dream):
    world.note("pnpm", RULE, "install with pnpm", type="feedback")
    write(world.project / "CLAUDE.md", "# Notes\n")
    world.session(RULE, day="2026-03-02")
    world.session(RULE, day="2026-03-20")
    return ["promote", "--yes"]


WRITES = (apply, undo, undo_one, remember, forget, fix_index, fix_facts, promote)
"""Each prepares a world, and returns the command that writes."""


class Trial:
    """A prepared write, which can be run again and again from the same start."""

    def __init__(self, world, dream, prepare):
        self.world, self.command = world, prepare(world, dream)
        self.old = self.files()
        shutil.copytree(world.home, world.root / "start")
        dream(*self.command)
        self.new = self.files()
        assert self.new != self.old

    def files(self):
        """The store, and the file that a rule is promoted to."""
        files = file_bytes(self.world.store) | {p.name: p.read_bytes() for p in self.world.project.glob("CLAUDE.md")}
        return {name: re.sub(rb"T\d\d:\d\d:\d\dZ", b"", data) for name, data in files.items()}

    def reset(self):
        shutil.rmtree(self.world.home)
        shutil.copytree(self.world.root / "start", self.world.home)
        self.reset_project()

    def reset_project(self):
        if "CLAUDE.md" in self.old:
            write(self.world.project / "CLAUDE.md", self.old["CLAUDE.md"])

    def check_whole(self, dream):
        """The next command finds it wholly old or wholly new, and says so if it had to see to that."""
        found, said = self.files(), dream("memories").stderr
        assert self.files() in (self.old, self.new)
        assert self.files() == found or "rolled back" in said
        return self.files() == self.new


def fail_at_each_step(world, dream, monkeypatch, prepare, fault, stride=1):
    """Returns how many steps there were. A stride leaves out the steps in between."""
    trial = Trial(world, dream, prepare)
    for step in range(0, 1_000, stride):
        trial.reset()
        result = None
        with failing(monkeypatch, step, fault) as seen, contextlib.suppress(Death):
            result = dream(*trial.command, expect=None)
        if len(seen) <= step:
            return len(seen)
        if result and fault is not read_only:
            assert trial.files() in (trial.old, trial.new), f"half written, and it said: {result.stderr}"
        if result and "as it was" in result.stderr:
            assert trial.files() == trial.old, result.stderr
        is_written = trial.check_whole(dream)
        if result and fault is not ctrl_c:
            assert result.returncode == (0 if is_written else 2), result.said
    raise AssertionError("the command never ends")
