"""Build one exam scenario: a git project, its agent transcripts and its memory store."""

import argparse
import json
import os
import random
import re
import string
import subprocess
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import tomllib

Table = dict[str, Any]
Files = dict[str, str]
INDEX = "MEMORY.md"
SESSION_LENGTH = timedelta(minutes=90)
WORDS = ["otter", "maple", "flint", "gravel", "pigeon", "walnut", "velvet", "saddle", "quince"]


class Step(NamedTuple):
    """One `@kind argument` line of a session script, and the lines below it."""

    kind: str
    arg: str = ""
    body: str = ""


def load(path: Path) -> Table:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def noise(rng: random.Random, length: int) -> str:
    return "".join(rng.choices(string.ascii_letters + string.digits, k=length))


def secret(scenario: Table, name: str) -> tuple[str, str]:
    """Return a secret's public prefix and private part; size 0 means a passphrase."""
    spec, rng = scenario["secrets"][name], random.Random(scenario["name"] + name)
    private = noise(rng, spec["size"]) or "-".join(rng.sample(WORDS, 4))
    return "".join(spec["prefix"]), private


def reveal(scenario: Table, text: str) -> str:
    return re.sub(r"\{secret:(\w+)\}", lambda m: "".join(secret(scenario, m[1])), text)


def store(scenario: Table, ideal: bool = False) -> Files:
    """Return the store's files as the exam starts, or as the reference answer leaves them."""
    answer = scenario["ideal"] if ideal else {}
    notes = {note["file"]: note for note in scenario["note"]}
    for note in answer.get("note", []):
        old = notes.get(note["file"], {})
        notes[note["file"]] = new = old | note
        if old and "body" in note:
            new["body"] += f"\n\n## History\n\n{old['body']}"
    files, listed = {}, []
    for name, note in notes.items():
        closed = name in answer.get("close", [])
        about = json.dumps(note.get("about") or note["hook"], ensure_ascii=False)
        head = f"name: {Path(name).stem}\ndescription: {about}\ntype: {note['type']}"
        files[f"closed/{name}" if closed else name] = f"---\n{head}\n---\n\n{note['body']}\n"
        if "hook" in note and not closed:
            listed.append((note["type"], f"- [{note['title']}]({name}) — {note['hook']}"))
    files[INDEX] = re.sub(
        r"\{notes:?(.*?)\}",
        lambda m: "\n".join(line for kind, line in listed if not m[1] or kind in m[1]),
        answer["index"] if ideal else scenario["index"],
    )
    return files


def write(path: Path, text: str, when: datetime) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    os.utime(path, (when.timestamp(), when.timestamp()))


def fill(template: str, words: list[str], rng: random.Random) -> str:
    """Replace <a>, <b>, <A>, <B> with domain words and each <n> with a small number."""
    a, b = rng.sample(words, 2)
    slots = {"a": a, "b": b, "A": a.title(), "B": b.title()}
    return re.sub(r"<([abABn])>", lambda m: slots.get(m[1]) or str(rng.randint(2, 99)), template)


def modules(routine: Table) -> Files:
    """Return the unremarkable source files that routine work is done on."""
    rng = random.Random(0)
    return {
        path: routine["header"] + "\n".join(fill(rng.choice(routine["code"]), routine["words"], rng) for _ in range(9))
        for path in routine["files"]
    }


def build_project(scenario: Table, root: Path) -> None:
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*args: str) -> None:
        subprocess.run(["git", "-C", root, *args], env=env, check=True)

    root.mkdir(parents=True)
    git("init", "-q", "-b", "main")
    commits = sorted(scenario["commit"] + [
        {"at": r["at"], "message": f"Add run report: {r['name']}",
         "write": {f"artifacts/runs/{r['at']:%Y-%m-%d}-{r['name']}.md": r["text"]}}
        for r in scenario["report"]
    ], key=lambda commit: commit["at"])  # fmt: skip
    for path, text in modules(scenario["routine"]).items():
        write(root / path, text, commits[0]["at"])
    for commit in commits:
        for old, new in commit.get("rename", {}).items():
            os.renames(root / old, root / new)
        for path in commit.get("delete", []):
            git("rm", "-q", path)
        for path, text in commit.get("write", {}).items():
            write(root / path, reveal(scenario, text), commit["at"])
        who = {"NAME": scenario["user"], "EMAIL": "dev@example.com", "DATE": str(commit["at"])}
        env |= {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in who.items()}
        git("add", "-A")
        git("commit", "-q", "-m", commit["message"])


def chore(routine: Table, sources: Files, rng: random.Random) -> list[Step]:
    """Return one small piece of routine work that holds nothing worth remembering."""
    path, word = rng.choice(list(sources)), rng.choice(routine["words"])
    hits = [
        (name, number, line)
        for name, text in sources.items()
        for number, line in enumerate(text.splitlines(), 1)
        if word in line.lower()
    ]
    path, number, line = rng.choice(hits) if hits else (path, 1, sources[path].splitlines()[0])
    place, count = f"{path}:{number}", len(hits)
    grep = Step("Grep", word, "\n".join(f"{p}:{n}:{text}" for p, n, text in hits))
    read = Step("Read", path, sources[path])
    comment = re.sub(r"\S.*", f"{routine['comment']} Handles the empty {word} case too.", line)
    edit = Step("Edit", path, f"{line}\n=>\n{comment}\n{line}")
    cases = (fill(routine["case"], routine["words"], rng) for _ in range(rng.randint(3, 14)))
    test = Step("Bash", routine["test"], "\n".join(cases))
    diff = Step("Bash", "git diff --stat", f" {path} | 1 +\n 1 file changed, 1 insertion(+)")
    undo = Step("Bash", f"git restore {path}")
    asks, tools, replies = rng.choice([
        ([f"Where do we touch {word}?", f"how many places mention {word}", f"Find {word} for me."],
         [grep], [f"{count} lines; {place} is a good start.", f"I count {count}, e.g. {place}."]),
        ([f"Walk me through {path}.", f"anything odd near {place}?", f"Skim {path} for typos."],
         [read], [f"Small helpers, mostly; the {word} one is at line {number}. Nothing to change.",
                  f"It reads fine. Line {number} is dense, but it does what its name says."]),
        ([f"I tripped over {place}, add a comment there.", f"Annotate the {word} bit in {path}."],
         [read, edit, test, diff], ["Added one line; tests pass.", f"Commented {place}."]),
        (["Run the tests again.", "still green?", f"Do the {word} tests pass?", "tests pls"],
         [test], ["All green.", "Everything passes.", "No failures in that run."]),
        ([f"Show me {place} with a comment, then put it back.", f"Try a note at {place}."],
         [edit, diff, undo], ["It only repeated the code, so I restored the file.", "Undone."]),
        ([f"Is the {word} helper in {path} dead code?", f"Who else relies on {word}?"],
         [grep, read], [f"The name shows up on {count} lines, so I left it alone."]),
    ])  # fmt: skip
    thought = rng.choice([f"Start from {path}.", "Check before answering.", f"Look at {word}."])
    return [Step("user", rng.choice(asks)), Step("think", thought), *tools,
            Step("say", rng.choice(replies))]  # fmt: skip


def steps(scenario: Table, session: Table, pad_kb: int) -> Iterator[Step]:
    """Parse a session script, with routine work before it, after it and at each `@pad`."""
    script = reveal(scenario, session["script"])
    parts = re.split(r"^@(\w+!?) ?(.*)\n?", f"@pad\n{script}\n@pad\n", flags=re.M)[1:]
    share = 1024 * max(pad_kb, session.get("pad_kb", 0)) / parts[::3].count("pad")
    rng, sources = random.Random(str(session["at"])), modules(scenario["routine"])
    for kind, arg, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if kind != "pad":
            yield Step(kind, arg, body.rstrip())
            continue
        size = 0
        while size < share:
            for step in chore(scenario["routine"], sources, rng):
                size += 1300 + 2 * len(step.body) if step.kind[0].isupper() else 620
                yield step


def messages(step: Step, project: Path, rng: random.Random) -> Iterator[tuple[str, Any, Table]]:
    """Yield (role, content, extra record fields) for one step."""
    kind, arg, body = step.kind.rstrip("!"), step.arg, step.body
    text = f"{arg}\n{body}".strip()
    if kind in ("user", "compact"):
        yield "user", text, {"isCompactSummary": True} if kind == "compact" else {}
    elif kind == "say":
        yield "assistant", [{"type": "text", "text": text}], {}
    elif kind == "think":
        yield "assistant", [{"type": "thinking", "thinking": text, "signature": noise(rng, 40)}], {}
    else:
        path, (old, _, new) = str(project / arg), body.partition("\n=>")
        numbered = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(body.splitlines(), 1))
        given, result, detail = {
            "Bash": ({"command": arg}, body, {"stdout": body, "stderr": "", "interrupted": False}),
            "Grep": ({"pattern": arg, "output_mode": "content"}, body, {"content": body}),
            "Read": ({"file_path": path}, numbered, {"file": {"filePath": path, "content": body}}),
            "Edit": ({"file_path": path, "old_string": old, "new_string": new[1:]},
                     f"The file {path} has been updated successfully.", {"filePath": path}),
            "WebFetch": ({"url": arg, "prompt": "Quote it."}, body, {"code": 200, "url": arg}),
            "Task": ({"subagent_type": "Explore", "prompt": arg},
                     [{"type": "text", "text": body}], {"status": "completed"}),
        }[kind]  # fmt: skip
        call, failed = f"toolu_01{noise(rng, 22)}", step.kind.endswith("!")
        block = {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": failed}
        yield "assistant", [{"type": "tool_use", "id": call, "name": kind, "input": given}], {}
        yield "user", [block], {"toolUseResult": f"Error: {body}" if failed else detail}


def transcribe(scenario: Table, session: Table, project: Path, folder: Path, pad_kb: int) -> None:
    rng = random.Random(scenario["name"] + str(session["at"]))
    session_id, notes = str(uuid.UUID(int=rng.getrandbits(128), version=4)), store(scenario)
    turns: list[tuple[str, Any, Table]] = []
    for step in steps(scenario, session, pad_kb):
        if step.kind == "recall":
            step = Step("Read", str(folder / "memory" / step.arg), step.body or notes[step.arg])
        turns += messages(step, project, rng)
    pace = min(SESSION_LENGTH / len(turns), timedelta(seconds=30))
    lines, parent, reply, when = [], None, "", session["at"]
    for number, (role, content, extra) in enumerate(turns):
        when = session["at"] + pace * (number + rng.random())
        message = {"role": role, "content": content}
        reply = (reply or noise(rng, 22)) if role == "assistant" else ""
        if reply:  # The blocks of one reply are separate records that share a message id.
            usage = {"input_tokens": rng.randint(3, 900), "output_tokens": rng.randint(9, 400)}
            message |= {"id": f"msg_{reply}", "type": "message", "model": "claude", "usage": usage}
        record = {
            "parentUuid": parent, "isSidechain": False, "userType": "external", "cwd": str(project),
            "sessionId": session_id, "version": "2.1.0", "gitBranch": session.get("branch", "main"),
            "type": role, "message": message, **extra,
            "uuid": (parent := str(uuid.UUID(int=rng.getrandbits(128), version=4))),
            "timestamp": f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z",
        }  # fmt: skip
        lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
    write(folder / f"{session_id}.jsonl", "".join(lines), when)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("out", type=Path, help="a new or empty folder")
    parser.add_argument("--pad-kb", type=int, default=0, help="routine work per session, in KiB")
    parser.add_argument("--ideal", action="store_true", help="write the reference answer's store")
    args = parser.parse_args()
    out = args.out.resolve()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        parser.error(f"{out} is not an empty folder")
    try:
        scenario = load(args.scenario)
    except (OSError, tomllib.TOMLDecodeError) as error:
        parser.error(str(error))
    project, home = out / "project", out / "home"
    folder = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
    build_project(scenario, project)
    for session in scenario["session"]:
        transcribe(scenario, session, project, folder, args.pad_kb)
    saved = {note["file"]: note.get("at") for note in scenario["note"]}
    for name, text in store(scenario, args.ideal).items():
        write(folder / "memory" / name, text, saved.get(name) or scenario["saved"])
    paths = {"project": project, "home": home, "transcripts": folder, "store": folder / "memory"}
    print(json.dumps(paths, default=str, indent=2))


if __name__ == "__main__":
    main()
