import pytest

from tests.support.transcripts import agent, user
from tests.support.world import write


def test_what_is_not_understood_is_named_once_and_stays_unread(world):
    chats = world.root / "chats"
    write(world.home / "config/dream/config.toml", f"[transcripts]\n'{world.project}' = ['{chats}']\n")
    for number in range(8):
        write(chats / f"odd-{number}.txt", f"Moi: Never fire twice.\n\nAGENT: UNDERSTOOD {number}\n")
    write(chats / ".kept/chat.md", "USER: hidden\n")
    write(chats / ".gitignore", "*\n")
    write(chats / "good.txt", "USER: one\n\nAGENT: ok\n")
    world.session(agent("UNDERSTOOD"))
    run = world.root / "run"

    said = world.quickly("run", "--backend", "rules", "--yes", "--out", run).said
    assert said.count("found no prompt") == said.count("it is hidden") == 1 and "9 sources were not read" in said
    assert "Exported 1 session" in said and ".gitignore" not in said
    assert not any("UNDERSTOOD" in path.read_text("utf-8") for path in (run / "corpus").iterdir())
    assert len(world.quickly("verify", run, expect=1).stdout.splitlines()) == 3
    assert len(world.quick_json("verify", run, expect=1)["gaps"]) == 10
    due = world.quick_json("due")
    assert (due["new"], due["due"]) == (10, False)

    write(chats / "odd-0.txt", "USER: Never fire twice.\n\nAGENT: UNDERSTOOD 0\n")
    manifest, corpus = world.export()
    assert "Never fire twice" in corpus and "UNDERSTOOD 0" in corpus
    unread = {source["key"] for source in manifest["sources"] if source["unread"]}
    assert len(unread) == 9 and not unread & {*manifest["marks"], *manifest["stamps"]}


@pytest.mark.parametrize(
    "opening",
    [
        user("<command-name>/init</command-name>"),
        user("Implement the following plan:\n\nFire once."),
        user("Fire once.", entrypoint="sdk-cli"),
        user("Fire once.", isSidechain=True),
    ],
    ids=["command", "plan", "script", "subagent"],
)
def test_a_session_that_the_owner_did_not_open_with_words_is_understood(world, opening):
    world.session(opening, agent("Done."))
    manifest, corpus = world.export()
    assert "Done." in corpus and manifest["marks"] and not manifest["sources"][0]["unread"]


def test_a_secret_in_a_refused_source_is_swept_from_the_others(world):
    secret = "q7Zt4Lm9Xw2Rb8Kd3Vn6"
    world.session(agent(f"I set API_TOKEN={secret} for you."))
    world.session(f"Why does {secret} not work?", agent("It expired."))
    manifest, corpus = world.export()
    assert sum(source["unread"] for source in manifest["sources"]) == 1
    assert "not work?" in corpus and secret not in corpus


def test_a_named_folder_has_its_reports_read_and_its_other_chats_named(world):
    write(world.project / "runs/2026-03-02-kiln.md", "# Kiln\n\nIt fired.\n")
    write(world.project / "runs/chat.json", '{"requests": []}')
    write(world.project / "runs/chat.pdf", b"%PDF-1.7\n\xff\xfe\x00")
    write(world.project / "runs/kiln.png", b"\x89PNG")
    said = world.quickly("export", "--transcripts", "runs").said
    assert "Exported 1 run report" in said and "2 sources were not read" in said
    assert "save the chat as text" in said and "kiln" not in said


def test_damage_in_many_logs_is_told_once(world):
    for number in range(1, 7):
        log = world.session(f"prompt {number}", agent("ok"))
        write(log, log.read_text() + "{broken\n" * number)
    said = world.quickly("export").said
    assert said.count("read only in part") == 1 and "6 sources" in said and "3 more" in said
