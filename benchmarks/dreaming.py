"""A dream's tokens, memory and parallelism, with the real SDK against a loopback server.

    python -m benchmarks.dreaming [tokens] [memory] [parallel] [growth] [facts] [shapes]

Needs the `test` extra.
"""

import json
import math
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.export import GENERATOR
from tests.support.api import Api
from tests.support.script import op
from tests.support.world import COMMAND, World, write


def fill_store(world: World, notes: int) -> None:
    rng = random.Random(0)
    words = [
        "".join(rng.choices("bdfgklmnprstv", k=1) + rng.choices("aeiou", k=1) + rng.choices("lmnrst", k=2))
        for _ in range(3_000)
    ]
    lines = []
    for number in range(notes):
        hook, body = " ".join(rng.sample(words, 8)), " ".join(rng.sample(words, 70))
        write(
            world.store / f"n{number}.md", f"---\nname: n{number}\ndescription: {hook}\ntype: project\n---\n\n{body}.\n"
        )
        lines.append(f"- [Note {number}](n{number}.md) — {hook}\n")
    write(world.store / "MEMORY.md", "".join(lines))


def generate(world: World, *options: str) -> None:
    subprocess.run([sys.executable, "-B", GENERATOR, world.home, world.project, *options], check=True)


def tokens(world: World, api: Api) -> None:
    """Characters stand in for tokens on both sides of the ratio."""
    generate(world, "--mb", "100")
    fill_store(world, 200)
    run = Path(world.json("run", "--yes", **api.env)["run"])
    corpus = sum(len(path.read_text("utf-8")) for path in (run / "corpus").iterdir())
    cached, paid = set(), 0.0
    for _, body in api.requests:
        prefix = body["system"][0]["text"]
        paid += len(prefix) * (0.1 if prefix in cached else 1)
        paid += len(body["messages"][0]["content"]) + len(json.dumps(body["output_config"]))
        cached.add(prefix)
    print(f"input of {len(api.requests)} calls / corpus: {paid / corpus:.2f} (at most 1.3)")
    world.dream("apply", "--yes")
    api.requests.clear()
    world.dream("run", "--yes", **api.env)
    print(f"calls of a repeat dream: {len(api.requests)} (none)")


def memory(world: World, api: Api) -> None:
    generate(world, "--mb", "200", "--sessions", "2000")
    fill_store(world, 5_000)
    for rule in json.loads((world.home / "truth.json").read_bytes())["needles"][::40]:
        api.on(rule, op("add", rule[:10], rule, body=rule, type="feedback"))
    start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*COMMAND, "run", "--yes"], cwd=world.project, env=world.env | api.env, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    longest = max(len(body["system"][0]["text"] + body["messages"][0]["content"]) for _, body in api.requests)
    print(
        f"2,000 sessions and 5,000 notes: exit {status}, {usage.ru_maxrss / 1024:.0f} MB (under 500), "
        f"{time.perf_counter() - start:.0f} s, {len(api.requests)} calls, the longest of {longest:,} characters"
    )


def parallel(world: World, api: Api) -> None:
    world.session(*(f"Turn {number}. " + "word " * 350 for number in range(64)))
    arrivals = []

    def slowly(stage: str, _: str) -> None:
        arrivals.append(time.perf_counter())
        time.sleep(stage == "analyze")

    api.fault = slowly
    world.dream("run", "--yes", "--jobs", "16", "--unit-chars", "2000", **api.env)
    # From the first unit's call to the organizer's, which follows the last answer.
    taken, units = arrivals[-1] - arrivals[0], len(arrivals) - 1
    print(f"{units} units at 1 s, 16 at a time / the ideal: {taken / math.ceil(units / 16):.2f} (at most 1.3)")


def growth(world: World, api: Api) -> None:
    seconds = []
    for size in ("20", "200"):
        history = World(world.root / size)
        generate(history, "--mb", size)
        before = os.times()
        history.dream("run", "--backend", "rules", afresh=True)
        seconds.append(sum(os.times()[2:4]) - sum(before[2:4]))
    print(f"CPU time of a rules dream on 200 MB / on 20 MB: {seconds[1] / seconds[0]:.1f} (at most 10)")


def facts(world: World, api: Api) -> None:
    """A first dream of a long history proposes more notes than the index has room for."""
    chance, seconds = random.Random(1), []
    for number in (100, 600):
        history = World(world.root / str(number))
        history.note("start", "The project has begun.")
        words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(3 * number)]
        rules = [f"Always {' the '.join(words[at : at + 3])}." for at in range(0, len(words), 3)]
        for at in range(0, number, 10):
            history.session(*rules[at : at + 10])
        for rule in rules:
            api.on(rule, op("add", rule[7:14], rule, body=rule, type="feedback"))
        before = os.times()
        history.dream("run", "--yes", afresh=True, **api.env)
        history.dream("apply", "--yes", afresh=True)
        seconds.append(sum(os.times()[2:4]) - sum(before[2:4]))
        assert history.text().count("\n- ") >= min(number, 190)
    print(
        f"CPU time of a dream and its apply with 600 new notes / with 100: {seconds[1] / seconds[0]:.1f} (at most 12)"
    )


def unmerged_branch(world: World, api: Api, scale: int) -> list[str]:
    world.git("checkout", "-qb", "spike")
    world.commit({"jobs.py": "".join(f"job_{word()} = call({word()})\n" for _ in range(2_000 * scale))})
    world.git("checkout", "-q", "main")
    said = [f"The job `job_{word()}` reads conf/{word()}.toml." for _ in range(10 * scale)]
    world.session(*said, gitBranch="spike")
    for fact in said:
        api.on(fact, op("add", word(), fact, body=fact))
    return ["run", "--yes"]


def renames_in_a_note(world: World, api: Api, scale: int) -> list[str]:
    files = {f"src/{word()}.py": f"{word()} = 1\n" for _ in range(20 * scale)}
    world.commit(files, "2026-01-02")
    world.note("map", "\n".join(f"- The {word()} lives in `{path}`." for path in files))
    world.git("mv", "src", "lib")
    world.commit({})
    return ["check-facts", "--fix", "--yes"]


def long_note(world: World, api: Api, scale: int) -> list[str]:
    lines = [f"The {word()} of the {word()} is 8000." for _ in range(300 * scale)]
    world.note("ports", "\n\n".join(lines))
    said = {line.replace("8000", "8123"): line for line in lines[::50]}
    world.session(*said)
    for new, old in said.items():
        api.on(new, op("update", "ports.md", new, edit=(old, new)))
    return ["run", "--yes"]


def wiki_links(world: World, api: Api, scale: int) -> list[str]:
    names = [word() for _ in range(200 * scale)]
    for name, other in pairwise(names):
        world.note(name, f"The {word()} feeds the {word()}.\n\n" * 5 + f"See [[{other}]].")
    said = {f"We removed {name} for good.": name for name in names[::20]}
    world.session(*said)
    for words, name in said.items():
        api.on(words, op("retire", f"{name}.md", words))
    return ["run", "--yes"]


def undated_reports(world: World, api: Api, scale: int) -> list[str]:
    for _ in range(20 * scale):
        world.commit({f"runs/{word()}.md": f"The {word()} ran." for _ in range(5)})
    return ["export"]


def word() -> str:
    return "".join(random.choices(string.ascii_lowercase, k=7))


def shapes(world: World, api: Api) -> None:
    """Each of these grows in two ways at once, so that work for every pair would take 36 times as long."""
    random.seed(1)
    for shape in (unmerged_branch, renames_in_a_note, long_note, wiki_links, undated_reports):
        seconds = []
        for scale in (1, 6):
            history = World(world.root / f"{shape.__name__}-{scale}")
            command, before = shape(history, api, scale), os.times()
            history.dream(*command, afresh=True, **api.env)
            seconds.append(sum(os.times()[2:4]) - sum(before[2:4]))
        print(f"CPU time with six times the {shape.__name__}: {seconds[1] / seconds[0]:.1f} (at most 8)")


if __name__ == "__main__":
    for measure in (tokens, memory, parallel, growth, facts, shapes):
        if measure.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                server = Api()
                measure(World(Path(scratch)), server)
                server.close()
