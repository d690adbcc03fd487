"""Export's CPU time against parsing alone, its memory, its use of cores, and how it scales.

    python benchmarks/export.py [--mb 1000] [--rival PATH_TO_claude-code-log]
    python benchmarks/export.py FOLDER

FOLDER is a real history with home/ and project/, as real_history.py lays it out. Without one, histories
are generated, which needs free space for 1.3 times the size. For Linux or macOS.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
GENERATOR = CHECKOUT / "benchmarks" / "generate_history.py"
PARSE_ONLY = """
import glob, sys, orjson
for path in glob.glob(sys.argv[1] + "/.claude/projects/**/*.jsonl", recursive=True):
    with open(path, "rb", buffering=2**20) as file:
        for line in file:
            try:
                orjson.loads(line)
            except ValueError:
                pass
"""
WITHOUT_THE_SEARCH = """
import runpy
from dream.export import passages
assert passages.find_stale
passages.find_stale = lambda *arguments: []
runpy.run_module("dream", run_name="__main__")
"""
"""The search of git for stale claims grows with the repository's history, and not with the transcripts."""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    """The largest resident size of any one process."""


class History:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.home, self.project = folder / "home", folder / "project"
        self.run, self.state = scratch / "run", scratch / "state"

    @classmethod
    def generated(cls, folder: Path, megabytes: float, *options: str) -> "History":
        history = cls(folder, folder)
        history.project.mkdir(parents=True)
        command = [sys.executable, "-B", GENERATOR, history.home, history.project, "--mb", str(megabytes), *options]
        subprocess.run(command, check=True)
        return history

    def cost_of(self, *command: object) -> Cost:
        """Return the cost of one run, children included."""
        environment = {"HOME": str(self.home), "XDG_STATE_HOME": str(self.state), "PATH": os.environ["PATH"]}
        environment["PYTHONPATH"] = str(CHECKOUT)
        start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, command)), cwd=self.project, env=environment, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        resident = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, resident)

    def compare(self, repeats: int) -> Cost:
        """Print export's cost beside that of parsing. They take turns, and the cheapest run of each counts."""
        rounds = [(self.parse(), self.export("-c", WITHOUT_THE_SEARCH), self.export()) for _ in range(repeats)]
        parse, unsearched, export = map(min, zip(*rounds, strict=True))
        print(f"CPU time: parsing {parse.cpu:.2f} s, export {export.cpu:.2f} s")
        print(f"export / parsing: {export.cpu / parse.cpu:.2f} (at most 3)")
        print(f"export less the search of git for stale claims / parsing: {unsearched.cpu / parse.cpu:.2f}")
        print(f"cores in use: {export.cpu / export.wall:.2f} of {os.cpu_count()}")
        print(f"largest process: {export.megabytes:.0f} MB (under 150)")
        print(f"corpus / raw bytes: {self.corpus_share():.1%} (at most 8%)")
        return export

    def parse(self) -> Cost:
        return self.cost_of(sys.executable, "-c", PARSE_ONLY, self.home)

    def export(self, *program: str) -> Cost:
        shutil.rmtree(self.run, ignore_errors=True)
        return self.cost_of(sys.executable, *(program or ("-m", "dream")), "export", "--out", self.run)

    def corpus_share(self) -> float:
        raw = sum(source["bytes"] for source in json.loads((self.run / "manifest.json").read_bytes())["sources"])
        return sum(path.stat().st_size for path in (self.run / "corpus").iterdir()) / raw


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--mb", type=float, default=1000)
    parser.add_argument("--rival", help="the claude-code-log program, to measure on a fiftieth of the size")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, size = Path(scratch).resolve(), arguments.mb
        if arguments.folder:
            History(arguments.folder.resolve(), folder).compare(repeats=15)
            return
        export = History.generated(folder / "large", size).compare(repeats=3)
        single = History.generated(folder / "single", size / 5, "--sessions", "1").export()
        small = History.generated(folder / "small", size / 10)
        tenth = min(small.export() for _ in range(3))
        print(f"largest process, one session of {size / 5:g} MB: {single.megabytes:.0f} MB (under 150)")
        print(f"10 times the input: {export.cpu / tenth.cpu:.1f} times the CPU time (at most 11)")
        if arguments.rival:
            share = History.generated(folder / "share", size / 50)
            logs = next((share.home / ".claude" / "projects").iterdir())
            rival = share.cost_of(arguments.rival, logs, "--no-cache", "--output", folder / "rival.md")
            print(f"claude-code-log / parsing, on {size / 50:g} MB: {rival.cpu / share.parse().cpu:.0f}")


if __name__ == "__main__":
    main()
