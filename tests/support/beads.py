"""A beads database behind the stand-in `bd`."""

import json
import os
import sys
from pathlib import Path

from tests.support.world import require_posix, write


class Beads:
    def __init__(self, world, memories, place=None):
        require_posix("a script as a program")
        self.folder = (place or world.project) / ".beads"
        (self.folder / "embeddeddolt").mkdir(parents=True)
        self.save({f"memory.{key}": text for key, text in memories.items()})
        source = Path(__file__).with_name("fake_bd.py").read_text()
        write(world.root / "bin" / "bd", f"#!{sys.executable} -IS\n{source}").chmod(0o755)
        world.env["PATH"] = f"{world.root / 'bin'}{os.pathsep}{world.env['PATH']}"

    def save(self, rows):
        write(self.folder / "rows.json", json.dumps(rows))

    def rows(self):
        return json.loads((self.folder / "rows.json").read_text())

    def memories(self):
        return {row[7:]: text for row, text in self.rows().items() if row.startswith("memory.")}
