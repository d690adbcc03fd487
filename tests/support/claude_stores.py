"""Settings, and the folder that Claude Code then loads. `integration/` puts the same table to the real program."""

import json
from dataclasses import dataclass, field

from tests.support.world import write

LOCAL, SHARED, USER = (
    "project/.claude/settings.local.json",
    "project/.claude/settings.json",
    "home/.claude/settings.json",
)
MANAGED, DROP_INS = "etc/claude-code/managed-settings.json", "etc/claude-code/managed-settings.d"
REMOTE = "CLAUDE_CODE_REMOTE_MEMORY_DIR"
USUAL = "home/.claude/projects/SLUG/memory"


@dataclass
class Case:
    store: str
    files: dict = field(default_factory=dict)
    """A file's text is its `autoMemoryDirectory`, or a table of settings. ROOT stands for the test's folder."""
    env: dict = field(default_factory=dict)
    start: str = "project"

    def set_up(self, world):
        """Return the directory to start in, the variables to set, and the store to expect."""
        if self.start == "tree":
            world.git("worktree", "add", "-q", world.root / "tree")
        root = world.root.as_posix()
        for name, value in self.files.items():
            settings = value if isinstance(value, dict) else {"autoMemoryDirectory": value}
            write(world.root / name, json.dumps(settings).replace("ROOT", root))
        env = {name: value.replace("ROOT", root) for name, value in self.env.items()}
        return world.root / self.start, env, world.root / self.store.replace("SLUG", world.logs.name)


CASES = {
    "the user's setting": Case("home/moved", {USER: "~/moved"}),
    "a worktree follows the main checkout": Case("a", {LOCAL: "ROOT/a"}, start="tree"),
    "even against its own file": Case(
        "a", {LOCAL: "ROOT/a", "tree/.claude/settings.local.json": "ROOT/b"}, start="tree"
    ),
    "which counts when alone": Case("b", {"tree/.claude/settings.local.json": "ROOT/b"}, start="tree"),
    "but not its shared file": Case(USUAL, {SHARED: "ROOT/a"}, start="tree"),
    "a relative value hides the others": Case(USUAL, {LOCAL: "notes", USER: "ROOT/a"}),
    "null does not": Case("a", {LOCAL: None, USER: "ROOT/a"}),
    "the home itself": Case(USUAL, {USER: "~/"}),
    "remote": Case("far/projects/SLUG/memory", env={REMOTE: "ROOT/far"}, start="tree"),
    "remote in the user's settings": Case("far/projects/SLUG/memory", {USER: {"env": {REMOTE: "ROOT/far"}}}),
    "remote in the project's": Case(USUAL, {LOCAL: {"env": {REMOTE: "ROOT/far"}}}),
    "a setting before remote": Case("a", {USER: "ROOT/a"}, {REMOTE: "ROOT/far"}),
    "the override before a setting": Case("b", {USER: "ROOT/a"}, {"CLAUDE_COWORK_MEMORY_PATH_OVERRIDE": "ROOT/b"}),
    "managed": Case("m", {MANAGED: "ROOT/m", LOCAL: "ROOT/a"}),
    "managed drop-ins": Case("b", {MANAGED: "ROOT/m", f"{DROP_INS}/1.json": "ROOT/a", f"{DROP_INS}/2.json": "ROOT/b"}),
}
