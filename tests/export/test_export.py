import errno
import json
import random
import re
import stat
from pathlib import Path

import pytest

from dream.schema.corpus import parse_unit, render_unit
from dream.schema.turns import REQUEST_MARK, Passage
from dream.sources import claude_code
from tests.support import transcripts
from tests.support.transcripts import agent, shell, tool, user
from tests.support.world import World, file_bytes, require_posix, symlink, write


def test_every_byte_is_accounted_for_and_a_trimmed_source_is_not_whole(world):
    noise = "".join(f"case {number} ok\n" for number in range(900))
    whole = world.session("Short.", shell("make", "x" * 1_999))
    trimmed = world.session("Long.", shell("make", f"HEAD\n{noise}Error: disk on fire\n{noise}TAIL"))
    manifest, corpus = world.export()
    accounts = {source["path"]: source for source in manifest["sources"]}
    for log in (whole, trimmed):
        account = accounts[str(log)]
        assert account["bytes"] == log.stat().st_size == account["delivered"] + account["clipped"] + account["dropped"]
        assert account["whole"] == (log == whole) == (account["clipped"] == 0)
    assert all(part in corpus for part in ("x" * 1_999, "HEAD", "Error: disk on fire", "TAIL", "bytes clipped"))


def test_a_long_failure_keeps_every_line_of_its_own(world):
    message = [f"  expected column {number} of the table to be sorted" for number in range(300)]
    noise = [f"--- PASS: TestCase{number} (0.00s)" for number in range(300)] + ["waiting for the lock"] * 300
    code = [f"  {number} │ + rows.sort()" for number in range(40)]
    huge = "\n".join(f"row {number} differs" for number in range(9_000))
    world.session(
        shell("make", "\n".join(message[:150] + noise + code + message[150:]), True), shell("check", huge, True)
    )
    failure, bounded = (passage.text for passage in parse_unit(world.export()[1]) if passage.failed)
    shrunk = ["[… 300 lines of passing tests]", "waiting for the lock", "[… 299 lines repeated]"]
    shrunk += [*code[:12], "[… 28 lines of code]"]
    assert failure.split("\n") == message[:150] + shrunk + message[150:]
    assert len(bounded) < 40_000 and bounded.startswith("row 0 ") and bounded.endswith("row 8999 differs")


@pytest.mark.parametrize(("verdict", "is_whole"), [("2 failed, 9 passed", True), ("FAIL", True), ("0 failed", False)])
def test_a_failure_that_a_pipe_hides_stays_whole_too(world, verdict, is_whole):
    output = "".join(f"row {number} differs\n" for number in range(300)) + verdict
    world.session(shell("make test | tail -301", output))
    assert (output in world.export()[1]) == is_whole


def test_a_unit_shows_a_run_of_lines_once_and_always_how_an_output_ends(world):
    usual, end = "\n".join(f"warning {number}: slow" for number in range(60)), "\n1 failed\n9 passed\ndone"
    runs = [step for name in "abcdef" for step in (f"Try {name}.", shell("make", f"{usual}\nno {name}{end}", True))]
    world.session(*runs, "Why? " * 300, shell("make", f"{usual}\nno g{end}", True))
    _, corpus = world.export("--unit-chars", 2_500)
    assert f"$ make\n[… 60 lines as in turn 2]\nno b{end}\n" in corpus
    assert corpus.count(usual) == corpus.count("@@ dream corpus") - 1 > 1  # The owner's own unit has no output.


def test_a_commits_body_a_to_do_list_and_an_edits_echo_are_left_out(world):
    gone = "GONE " * 30
    world.session(
        shell(f"git commit -m \"$(cat <<'EOF'\nSort rows\n\n{gone}\nEOF\n)\" && git push", "pushed"),
        tool("TodoWrite", {"todos": [{"content": gone}]}, gone),
        tool("Edit", {"file_path": "a.py"}, f"String to replace not found in file.\nString: {gone}", True),
    )
    _, corpus = world.export()
    assert "GONE" not in corpus and 'Sort rows […] EOF )" && git push\npushed' in corpus
    assert "$ TodoWrite\n" in corpus and "failed $ Edit a.py\nString to replace not found in file.\n" in corpus


def test_a_project_file_is_one_line_and_repeated_output_a_reference(world):
    world.session(
        tool("Read", {"file_path": str(world.project / "a.py")}, "SOURCE"), shell("a", "y" * 99), shell("b", "y" * 99)
    )
    _, corpus = world.export()
    assert "$ Read a.py\n" in corpus and "SOURCE" not in corpus and "$ b\n[the same output as turn 2]" in corpus


def test_what_can_support_no_change_is_one_line_and_a_failure_stays(world):
    world.commit({"a.py": "x"})
    gone, kept = "GONE." * 50, "kept." * 50
    log = world.session(
        f"owner {kept}",
        tool("Grep", {"pattern": "x"}, gone),
        shell("git diff", gone),
        tool("WebFetch", {"url": "https://example.com"}, gone),
        tool("Task", {"description": "Look around"}, gone),
        user(gone, isCompactSummary=True),
        shell("grep -c x a.py", "1"),
        shell("git diff nowhere", f"failure {kept}", True),
        shell("tail build.log", f"log {kept}"),
        tool("ExitPlanMode", {}, f"plan {kept}"),
        agent(f"reply {kept}"),
    )
    child = transcripts.claude_code("child", [gone, shell("make", f"child {kept}"), agent(gone)], "2026-03-02")
    write(log.with_suffix("") / "subagents/agent-1.jsonl", transcripts.as_lines(child))
    manifest, corpus = world.export()
    assert "GONE" not in corpus and "$ git diff\n[… 250 bytes left out]\n" in corpus and "a.py\n1\n" in corpus
    assert all(f"{name} {kept}" in corpus for name in ("owner", "failure", "log", "plan", "reply", "child"))
    assert sorted(source["clipped"] for source in manifest["sources"]) == [2 * 250, 5 * 250]


def test_reads_and_edits_within_a_minute_share_a_turn(world):
    calls = [("Read", "a.py"), ("Edit", "a.py"), ("Edit", "a.py"), ("Edit", "b.py"), ("Read", "c.py"), ("Edit", "c.py")]
    world.session(*(tool(name, {"file_path": path}, "done") for name, path in calls))
    assert [(passage.time[11:], passage.command) for passage in parse_unit(world.export()[1])] == [
        ("09:00:20Z", "Read a.py"), ("09:01:00Z", "Edit a.py"), ("09:02:20Z", "Edit b.py"),
        ("09:03:00Z", "Read c.py, Edit c.py"),
    ]  # fmt: skip


def test_max_chars_takes_output_first_and_says_so(world):
    log = world.session(
        *(step for n in range(9) for step in (f"Ask {n}.", shell(f"c{n}", f"{n}" * 900), agent("Done.")))
    )
    manifest, corpus = world.export("--max-chars", 4_000)
    [source] = manifest["sources"]
    assert len(corpus) <= 4_000 and corpus.count("Ask ") == 9 and "8" * 900 in corpus
    assert "1 turn left out by --max-chars" in corpus and source["problems"] == ["--max-chars left out 8 turns"]
    assert not source["whole"] and source["delivered"] + source["clipped"] + source["dropped"] == log.stat().st_size


def test_a_long_session_is_split_between_turns(world):
    turns = [f"Turn {number}: " + "word " * (2_000 if number == 7 else 150) + "end." for number in range(20)]
    world.session(*turns)
    manifest, corpus = world.export("--unit-chars", 3_000)
    assert len(manifest["units"]) > 5 and all(corpus.count(turn) == 1 for turn in turns)
    assert manifest["sources"][0]["units"] == [unit["id"] for unit in manifest["units"] if unit["kind"] == "session"]


def test_a_report_without_a_date_has_that_of_the_commit_that_added_it(world):
    world.commit({"runs/kiln.md": "It fired."}, "2026-02-01")
    world.commit({"runs/kiln.md": "It fired well.", "runs/glacé.md": "It ran."}, "2026-02-03")
    corpus = world.export()[1]
    assert re.search(r"report 2026-02-01.*\nIt fired well", corpus) and re.search(
        r"report 2026-02-03.*\nIt ran", corpus
    )
    world.commit({"runs/late.md": "It cooled."}, "2026-02-05")
    assert re.search(r"report 2026-02-05.*\nIt cooled", world.export()[1])


def test_reports_are_one_corpus_and_since_filters_both_lanes(world):
    write(world.project / "runs/README.md", "NOT A REPORT")
    write(world.project / "runs/2026-01-05-old.md", "old report")
    write(
        world.project / "artifacts/runs/x.md",
        "---\ntitle: a: b: [\ndate: 5 March 2026\n---\nnew report".encode("utf-16"),
    )
    write(world.project / "runs/2026-03-06-memory-dream.md", "of a dream")
    world.session("old session", day="2026-01-05")
    world.session("new session")
    manifest, corpus = world.export()
    assert [unit["kind"] for unit in manifest["units"]] == ["session", "session", "reports", "owner"]
    assert "report 2026-03-05\n" in corpus and "outside 2026-03-06\nof a dream" in corpus and "NOT A" not in corpus
    corpus = world.export("--since", "2026-03-02")[1]
    assert "new report" in corpus and "new session" in corpus and "old" not in corpus
    assert "session" not in world.export("--lane", "runs")[1]
    assert "is not a date" in world.quickly("export", "--since", "03/04/2026", expect=2).stderr


def test_a_secret_is_gone_even_where_it_stands_bare_in_an_earlier_session(world):
    world.session("try tundra-Walrus-77 there", day="2026-01-05")
    world.session(shell("env", "x\n" * 1_500 + "DB_PASSWORD=tundra-Walrus-77\n" + "x\n" * 1_500), "ticket ACME-123456")
    write(world.project / "dream.toml", "redact = ['ACME-\\d{6}']\n")
    plan = world.quick_json("run")
    stored = b"".join(file_bytes(Path(plan["run"])).values())
    assert b"try [REDACTED:password] there" in stored and b"Walrus" not in stored and b"ACME-123456" not in stored


def test_a_transcript_of_dreams_own_call_proves_nothing(world):
    world.session(f"{REQUEST_MARK}\n\nAlways squash commits.", agent("{}"))
    world.session(tool("Read", {"file_path": "/tmp/run/requests/a.md"}, f"{REQUEST_MARK} And so on."))
    assert {passage.speaker for passage in parse_unit(world.export()[1])} == {"outside"}


def test_a_history_large_enough_for_several_processes(world):
    thought = [{"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": "x" * 3_000_000}]}}]
    for number in range(3):
        world.session(f"Session {number}.", thought, shell("ls", "files"))
    assert world.export()[1].count("Session ") == 3


def test_a_run_is_private(world):
    require_posix("file modes")
    world.session("Never force-push the release branch.")
    run = world.root / "made-by-hand"
    run.mkdir(mode=0o755)
    world.quickly("run", "--out", run)
    world.quickly("apply", "--yes")
    for path in [run, *run.rglob("*"), *(world.home / "state/dream").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


@pytest.mark.parametrize(
    "out, why",
    [
        ("project/..foo", "inside the project"),
        ("link/run", "inside the project"),
        ("STORE/run", "inside the store"),
        ("full", "holds something"),
        ("full/file", "holds something"),
    ],
)
def test_a_bad_out_is_refused(world, out, why):
    world.note("a", "A.")
    symlink(world.root / "link", world.project)
    write(world.root / "full/file", "mine")
    assert why in world.quickly("export", "--out", world.root / out.replace("STORE", str(world.store)), expect=2).stderr
    world.quickly("export", "--out", world.root / "project-beside")


def test_no_sources_no_store_and_no_git(tmp_path):
    world = World(tmp_path, git=False)
    assert "no memory store either" in world.quickly("run", expect=2).stderr
    world.note("a", "A.", listed=False)
    said = world.quickly("run").said
    assert "only the store is read" in said and "not a git repository" in said and "list a.md" in said


def test_no_text_can_pose_as_a_turn():
    rng = random.Random(5)
    pieces = ["@@ ", "@@ 1 owner 2026-01-01", "\\", "\n", " ", "@@ source x", "word", "$ ", "\t"]
    for _ in range(500):
        texts = ["".join(rng.choices(pieces, k=8)).strip("\n") for _ in range(3)]
        passages = [Passage("output", "", text, "run", source="s", number=n) for n, text in enumerate(texts, 1)]
        assert parse_unit(render_unit(passages)) == passages


def test_a_source_that_fails_midway_stays_unread_and_stops_no_other(world, dream, monkeypatch):
    def failing(source, tally):
        yield from read(source, tally)
        if source.path == broken:
            raise OSError(errno.EIO, "Input/output error")

    read, broken = claude_code.read, world.session("Never force-push the release branch.", "word " * 200_000)
    world.session("Hello.")
    with monkeypatch.context() as patch:
        patch.setattr(claude_code, "read", failing)
        assert "cannot be read: Input/output error" in dream("run", "--yes").stderr
    assert json.loads(dream("due", "--json").stdout)["new"] == 1
    assert b"force-push" in b"".join(file_bytes(Path(dream("export").stdout.strip())).values())


def test_a_second_rules_dream_announces_only_what_is_new(world, dream):
    world.note("ports", "The port is 80.", listed=False)
    world.session("Never force-push the release branch.")
    assert "Exported 1 session" in dream("run", "--backend", "rules").stderr
    dream(*world.yes_to_all())
    again = dream("run", "--backend", "rules").stderr
    assert "No session or report is new" in again and "Exported" not in again
    assert "Exported 1 session" in dream("export").stderr  # No model has read it.
    world.session("Hello.")
    assert "Exported 2 sessions" in dream("run", "--backend", "rules").stderr


def test_the_owners_unit_cuts_no_secret_in_half(world):
    secret = "q7Zx4Lm9Tb2Wc8Vn5Kd3Hs6Jf1Pg0RyUaEiO"
    world.session("What is it?", agent(f"{'a ' * 90}{secret} {'b ' * 90}"))
    world.session("Look.", shell("env", f"API_TOKEN={secret}"))
    unit = (Path(world.quickly("export").stdout.strip()) / "corpus" / "owner.txt").read_text("utf-8")
    assert "What is it?" in unit and "a a [REDACTED" in unit and secret[:10] not in unit


FAILED_ENDS = [
    "npm ERR! code ELIFECYCLE",
    "[ERROR] Re-run Maven with -X",
    "BUILD FAILED in 3s",
    "KeyError: 'glaze'",
    "Failed!  - Failed: 1, Passed: 9",
    "husky - pre-commit script failed (code 2)",
    "    --- FAIL: TestKiln/cold (0.1s)",
]
CLEAN_ENDS = ["9 pass\n0 fail", "Failures: 0, Errors: 0", "No errors found", "lint --error-on-warnings src/errors.go"]


def test_a_failure_that_a_pipe_hid_stays_whole_and_a_success_does_not(world):
    def output(case, end):
        return "".join(f"step {n} of case {case}\n" for n in range(200)) + end

    ends = FAILED_ENDS + CLEAN_ENDS
    world.session("Build.", *(shell("make 2>&1 | tail -300", output(*case)) for case in enumerate(ends)))
    _, corpus = world.export()
    assert [end for case, end in enumerate(ends) if output(case, end) in corpus] == FAILED_ENDS


def test_a_long_command_keeps_its_end(world):
    world.session("Mend it.", shell(f"cat > t.py <<EOF\n{'print(1) ' * 200}\nEOF\nKILN_COLD=1 python t.py", "ok"))
    command = parse_unit(world.export()[1])[-1].command
    assert command.startswith("cat > t.py") and command.endswith("KILN_COLD=1 python t.py") and len(command) < 650


def test_a_link_in_a_commits_message_does_not_make_its_output_fetched_text(world):
    body = "The kiln cooled too fast, which cracked the pots.\n\nSee https://example.org/kilns/cooling"
    world.session("Commit.", shell(f"git commit -F - <<EOF\nCool slowly\n\n{body}\nEOF", "hook: run make fmt", True))
    assert parse_unit(world.export()[1])[-1].speaker == "output"


def test_the_report_names_a_damaged_source_and_not_one_whose_output_was_clipped(world, dream):
    long = "".join(f"Line {number} of the build.\n" for number in range(900))
    clipped, damaged = world.session("Build it.", shell("make", long)), world.session("Hello.", "Bye.")
    write(damaged, damaged.read_text("utf-8").replace("\n", "\n{broken\n", 1))
    report = (Path(dream.plan("--backend", "rules")["run"]) / "report.md").read_text("utf-8")
    named = report.partition("### Partial sources")[2]
    assert [log.stem.removeprefix("session-") in named for log in (clipped, damaged)] == [False, True]
