import os
import socket
import time
from pathlib import Path

import pytest

from tests.support.transcripts import shell
from tests.support.world import file_bytes, write

pytestmark = pytest.mark.sdk
RULE = "Never force-push the release branch."


def test_clean_removes_runs_wherever_they_are_and_keeps_what_waits(world, dream):
    world.session(RULE, "A passing remark.")
    own, named = Path(dream.plan("--backend", "rules")["run"]), world.root / "named"
    dream.plan("--out", named)
    write(named / "mine.txt", "the user's")
    assert "2 run directories and 3 cached answers" in dream("clean", "--answers", "--yes").stdout
    assert not own.exists() and list(file_bytes(named)) == ["mine.txt"]
    assert not any(b"passing remark" in data for data in file_bytes(world.home / "state").values())
    dream("apply", "--yes")
    assert "force-push" in world.text()


def test_clean_removes_what_a_killed_run_was_writing(world, dream):
    world.session(RULE)
    run = Path(dream("export").stdout.strip())
    write(run / ".dream-0123456789ab.tmp", RULE)
    dream("clean")
    assert not run.exists()


def test_a_run_on_a_drive_that_was_away_is_still_cleaned(world, dream):
    world.session(RULE)
    dream("export", "--out", world.root / "usb" / "run")
    (world.root / "usb").rename(world.root / "away")
    dream("export")
    (world.root / "away").rename(world.root / "usb")
    dream("clean")
    assert not file_bytes(world.root / "usb")


def test_a_run_expires(world, dream):
    world.session("Hello.")
    old, recent = (Path(dream("export").stdout.strip()) for _ in range(2))
    os.utime(old, (time.time() - 15 * 86_400,) * 2)
    dream("export")
    assert not old.exists() and recent.exists()


def test_no_command_but_a_model_call_touches_the_network(world, dream, monkeypatch):
    world.session(RULE)
    world.note("unlisted", "Nobody links here.", listed=False)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it tried to connect"))
    for command in (
        "status",
        "due",
        "export",
        "run --dry-run",
        "run --backend rules",
        "apply --yes",
        "check-index",
        "check-facts",
        "why never-force-push-the-release-branch",
        "undo --yes",
        "clean",
    ):
        dream(*command.split())


def test_secrets_are_found_in_utf16_output_behind_colours_and_with_decomposed_accents(world):
    token = "ghp_" + "Z1b2C3d4E5f6" * 3
    write(world.project / "dream.toml", 'redact = ["\\bTICKET-[0-9]+\\b", "Büro-[0-9]+"]\n')
    world.note("log", f"It printed {token[:2]}\x1b[0m{token[2:]}")
    printed = f"{token.replace('Z', 'Y')}\r\n".encode("utf-16-le").decode()
    world.session("See TICKET-77001 and Bu\u0308ro-77002.", shell("cat .env", printed))
    corpus = world.export()[1]
    assert corpus.count("[REDACTED:") == 4 and "7700" not in corpus
