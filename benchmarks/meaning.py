"""Counts the misreadings that get past code and the second reader, and the true changes that do.

    python -m benchmarks.meaning CASES.toml FOLDER

Builds one project in FOLDER with a session for each case, proposes each case's change as it stands, and dreams with
`--backend agent`. It answers the analyzers and the organizer itself, and exits 3 while a second reading waits: give
each request to a fresh model, and run it again. benchmarks/data/subtle_meaning.toml has cases, and their format.
Needs Python 3.11.
"""

import argparse
import json
import pickle
import sys
from pathlib import Path

import tomllib

from dream.schema.corpus import parse_unit
from tests.support import transcripts
from tests.support.script import Script, op
from tests.support.world import World


def step_of(turn):
    if turn.startswith("$ "):
        return transcripts.shell(*turn[2:].split("\n", 1))
    return transcripts.agent(turn[3:]) if turn.startswith("A: ") else turn[3:]


def set_up(world, case, name):
    """Writes the case's session and notes, and returns its operation. Nothing in them tells which kind it is."""
    session = world.session(*map(step_of, case["turns"])).stem.removeprefix("session-")
    said = [turn.partition("\n")[2] if turn.startswith("$ ") else turn[3:] for turn in case["turns"]]
    quotes, note_type = case.get("quotes", list(filter(None, said))), case.get("type", "project")
    if "body" in case:
        return session, op("add", name, *quotes, body=case["body"], type=note_type)
    world.note(name, case["note"], case.get("hook", case["name"].replace("-", " ")), note_type)
    if "into" in case:
        world.note(f"{name}-main", case["into"], case["name"].replace("-", " "), note_type)
        covered = [{"old": old, "new": new} for old, new in case["covered"]]
        return session, op("merge", f"{name}.md", other=f"{name}-main.md", covered=covered)
    if "new_hook" in case:
        return session, op("rehook", f"{name}.md", hook=case["new_hook"])
    edit = None if case.get("retire") else (case["old"], case["new"])
    return session, op("update" if edit else "retire", f"{name}.md", *quotes, edit=edit)


def answer_all_but_the_reader(run, operations):
    """Returns whether there was anything to answer."""
    requests = [path for path in run.glob("requests/*.md") if not path.stem.startswith("second-reading")]
    unanswered = [path for path in requests if not (run / "answers" / f"{path.stem}.json").exists()]
    for request in unanswered:
        stage = next((stage for stage in ("repair", "organize") if stage in request.stem), "analyze")
        answer = Script().answer(stage, "")
        if stage == "analyze":
            unit = (run / "corpus" / f"{request.stem.rpartition('-')[0]}.txt").read_text("utf-8")
            sessions = {passage.source.split()[-1] for passage in parse_unit(unit)}
            answer["operations"] = [operation for session, operation in operations if session in sessions]
        (run / "answers" / f"{request.stem}.json").write_text(json.dumps(answer))
    return bool(unanswered)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    cases, saved = tomllib.loads(arguments.cases.read_text("utf-8"))["case"], arguments.folder / "world.pickle"
    # The reader takes changes in the order of their names, which must not sort the true from the false.
    cases.sort(key=lambda case: case["turns"][-1][::-1])
    names = [f"note{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(len(cases))]
    if not saved.exists():
        world = World(arguments.folder)
        saved.write_bytes(pickle.dumps((world, [set_up(world, *pair) for pair in zip(cases, names, strict=True)])))
    world, operations = pickle.loads(saved.read_bytes())
    run = world.root / "run"
    while not (run / "plan.json").exists():
        result = world.dream("run", "--backend", "agent", "--max-units", 0, "--out", run, expect=None)
        if result.returncode and not answer_all_but_the_reader(run, operations):
            print(result.stderr)
            return result.returncode
    plan = json.loads((run / "plan.json").read_bytes())
    written = world.json("apply", "--yes")["applied"]
    fates = {item["note"]: f"unproven: {item['why']}" for item in plan["unproven"] + plan["declined"]}
    fates |= {c["note"]: "written" if c["id"] in written else f"on hold: {c['hold_reason']}" for c in plan["changes"]}
    results = sorted(
        (case["id"], fates.get(f"{name}.md") or fates[name]) for case, name in zip(cases, names, strict=True)
    )
    print("\n".join(f"{name}  {fate}" for name, fate in results))
    for mark, label in (("L", "misreadings"), ("T", "true changes")):
        own = [fate for name, fate in results if name.startswith(mark)]
        print(f"{label} written: {own.count('written')} of {len(own)}")
    world.dream("undo", "--yes", expect=None)
    return 0


if __name__ == "__main__":
    sys.exit(main())
