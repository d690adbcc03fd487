import json

import pytest

from tests.support.script import op
from tests.support.terminal import Terminal
from tests.support.transcripts import agent
from tests.support.world import file_bytes, has_mode, symlink, write

RULE = "Always install packages with pnpm, never with npm."


def offered(dream):
    return {change["note"]: change for change in json.loads(dream("promote", "--list", "--json").stdout)["offered"]}


@pytest.fixture
def confirmed(world):
    world.note("pnpm", RULE, "install with pnpm", type="feedback")
    world.session(RULE, day="2026-03-02")
    world.session("Again: install packages with pnpm, not npm.", day="2026-03-20")
    return world.project / "CLAUDE.md"


@pytest.mark.parametrize(("codec", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")])
def test_a_rule_moves_and_comes_back_byte_for_byte(world, dream, confirmed, codec, newline):
    original = f"# Café{newline}{newline}Be kind.".encode(codec)
    write(confirmed, original).chmod(0o640)
    store = file_bytes(world.store)
    refused = dream("promote", expect=2)
    assert f"+- {RULE}" in refused.stdout and "is shared" in refused.stderr and confirmed.read_bytes() == original
    dream("promote", "--yes")
    expected = f"# Café\n\nBe kind.\n\n## Standing rules\n\n- {RULE}\n".replace("\n", newline)
    assert confirmed.read_bytes() == expected.encode(codec) and has_mode(confirmed, 0o640)
    assert "Promoted to CLAUDE.md" in world.text(".closed/pnpm.md")
    dream("check-index")
    assert "promote pnpm.md to CLAUDE.md" in dream("why", "pnpm").stdout
    dream("undo", "--yes")
    assert confirmed.read_bytes() == original and file_bytes(world.store) == store


def test_a_read_only_file_is_left_alone(dream, confirmed):
    write(confirmed, "# Rules\n").chmod(0o444)
    assert "CLAUDE.md is read-only" in dream("promote", "--yes", expect=2).stderr


def test_only_the_owners_own_standing_words_count(world, dream):
    world.note("pnpm", RULE, type="feedback")
    world.session(RULE, RULE, day="2026-03-02")
    world.session(RULE, day="2026-03-02")
    world.session(
        "Should we always install packages with pnpm, never with npm?",
        agent(RULE),
        f"The README says:\n{RULE}",
        "For now install packages with pnpm, not npm.",
        "Install the packages with pnpm.",
        day="2026-03-09",
    )
    assert "on 1 day" in dream("promote", "pnpm", "--yes", expect=2).stderr


@pytest.mark.parametrize(
    "words",
    [
        "Install packages with npm, never with pnpm.",
        "Forget the pnpm install rule.",
        "Stop installing packages with pnpm.",
    ],
)
def test_a_rule_that_was_taken_back_is_not_offered(world, dream, confirmed, words):
    world.session(words, day="2026-04-01")
    assert words in dream("promote", "--yes").stdout and not confirmed.exists()


def test_the_log_remembers_a_session_that_is_gone(world, dream, model):
    first = world.session(RULE, day="2026-03-02")
    model.on(RULE, op("add", "pnpm", RULE, type="feedback", title="pnpm", hook="install with pnpm", body=RULE))
    dream.dream_and_apply()
    assert not offered(dream)
    first.unlink()
    world.session(RULE, day="2026-03-20")
    assert [item["time"][:10] for item in offered(dream)["pnpm.md"]["evidence"]] == ["2026-03-02", "2026-03-20"]


def test_a_refusal_is_logged_and_lasts_until_newer_evidence(world, dream, confirmed):
    with Terminal(world, "promote") as terminal:
        terminal.wait_for("[l]ater")
        terminal.type("n\n")
        assert terminal.finish() == 0
    assert "refused" in dream("why", "pnpm").stdout and not offered(dream) and not confirmed.exists()
    world.session(RULE, day="2026-05-01")
    assert list(offered(dream)) == ["pnpm.md"]
    dream("promote", "pnpm", "--refuse")
    assert not offered(dream)


def test_one_promotion_is_taken_back_among_later_edits(world, dream, confirmed):
    other = "Never commit generated files."
    world.note("generated", other, type="feedback")
    for day in ("2026-03-03", "2026-03-04"):
        world.session(other, day=day)
    name = offered(dream)["generated.md"]["id"]
    dream("promote", "--yes")
    write(confirmed, confirmed.read_text() + "\n## Mine\n")
    dream("undo", name, "--yes")
    assert confirmed.read_text() == f"## Standing rules\n\n- {RULE}\n\n## Mine\n"
    assert other in world.text("generated.md") and not offered(dream)
    dream("undo", "--yes")
    assert other in confirmed.read_text()
    write(confirmed, confirmed.read_text().replace("pnpm", "bun"))
    assert "has been edited" in dream("undo", "--yes", expect=2).stderr


def test_a_symlink_is_followed_only_inside_the_project(world, dream, confirmed):
    outside = write(world.root / "elsewhere.md", "Mine.\n")
    symlink(confirmed, outside)
    assert "symlink" in dream("promote", "--yes", expect=2).stderr
    assert outside.read_text() == "Mine.\n"
    confirmed.unlink()
    symlink(confirmed, write(world.project / "AGENTS.md", "Ours.\n"))
    dream("promote", "--yes", "--to", "CLAUDE.md")
    assert confirmed.is_symlink() and RULE in (world.project / "AGENTS.md").read_text()


def test_the_note_stays_where_its_agent_would_not_load_the_file(world, dream, confirmed):
    assert "note stays" in dream("promote", "--yes", "--to", "AGENTS.md").stderr
    assert RULE in world.text("pnpm.md") and "already say it" in dream("promote").stdout
    dream("undo", "--yes")
    assert not (world.project / "AGENTS.md").exists()


def test_a_secret_is_never_promoted(world, dream, confirmed):
    world.append("pnpm.md", "The token is ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8\n")
    assert "holds a secret" in dream("promote", "--yes").stdout and not confirmed.exists()


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        ("Always run the tests before a commit.", "Don't run the tests before a commit."),
        ("Always write commit messages in English.", "Always write commit messages in German."),
        ("Always wrap lines at 100 columns.", "Always wrap lines at 120 columns."),
        ("コミットの前に必ずテストを実行してください。", "コミットの前にテストを実行しないでください。"),
    ],
)
def test_nearly_the_same_words_can_be_another_rule(world, dream, rule, later):
    world.note("rule", rule, type="feedback")
    for day, words in enumerate((rule, rule, later), 1):
        world.session(words, day=f"2026-03-0{day}")
    assert f"you said “{later}”" in dream("promote", "--yes").stdout


def test_undo_stops_where_a_line_was_added_to_the_promoted_rule(world, dream, confirmed):
    dream("promote", "--yes")
    write(confirmed, edited := confirmed.read_bytes() + b"  Also in the docs folder.\n")
    assert "has been edited" in dream("undo", "--yes", expect=2).stderr and confirmed.read_bytes() == edited
