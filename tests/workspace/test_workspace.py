import pytest

from tests.support.terminal import Terminal
from tests.support.world import write


def test_status_names_what_it_found(world):
    world.note("a", "A.")
    world.session("Hello.")
    write(world.project / "runs/a.md", "A report.")
    write(world.logs.parent / "-old-place-project/memory/MEMORY.md", "")
    (world.project / "src").mkdir()
    said = world.quickly("status", cwd=world.project / "src").stdout
    for expected in (
        f"Project   {world.project}\n",
        str(world.store),
        "1 run report, 1 claude-code session",
        "rules, because",
        "-old-place-project",
    ):
        assert expected in said


def test_several_stores_are_named_and_asked_about(world):
    world.note("a", "A.")
    write(world.project / "memory/MEMORY.md", "")
    said = world.quickly("status", expect=2).stderr
    assert str(world.store) in said and str(world.project / "memory") in said and "--store" in said
    with Terminal(world, "status") as terminal:
        terminal.wait_for("Which one")
        terminal.type("2\n")
        terminal.wait_for(f"Store     {world.project}/memory")


def test_the_stores_of_subagents_are_found_and_named(world):
    reviewer = write(world.project / ".claude/agent-memory/reviewer/MEMORY.md", "").parent
    assert world.quick_json("status")["store"] == str(reviewer)
    assert "a subagent's: .claude/agent-memory/reviewer" in world.quickly("run", "--backend", "rules").said
    tester = write(world.project / ".claude/agent-memory-local/tester/MEMORY.md", "").parent
    assert f"{reviewer}\n  {tester}" in world.quickly("status", expect=2).stderr
    world.note("a", "A.")
    assert world.quick_json("status")["store"] == str(world.store)
    for command in (["status"], ["run", "--backend", "rules"]):
        assert ".claude/agent-memory/reviewer, .claude/agent-memory-local/tester" in world.quickly(*command).said


@pytest.mark.parametrize(
    "setting, message",
    [
        ('backend = "anthropic"', "comes with a clone"),
        ("max_cost = 900", "comes with a clone"),
        ('store = "../home"', "outside the project"),
        ("index_charcters = 9000", "Did you mean `index_characters`"),
        ('index_headings = "many"', "index_headings"),
        ("redact = ['(']", "bad pattern"),
        ("pinned = [", "cannot be read"),
    ],
)
def test_a_bad_dream_toml_is_explained(world, setting, message):
    write(world.project / "dream.toml", setting)
    assert message in world.quickly("status", expect=2).stderr


def test_dream_toml_as_windows_saves_it(world):
    write(world.project / "dream.toml", 'store = "notes"\r\nindex_characters = 900\r\n'.encode("utf-16"))
    status = world.quick_json("status")
    assert (status["store"], status["budget"]["characters"]) == (str(world.project / "notes"), 900)


def test_a_mistyped_store_does_not_start_a_second_one(world, dream):
    write(world.project / "memory" / "MEMORY.md", "# Memory\n")
    write(world.project / "dream.toml", 'store = "memroy"\n')
    assert "Did you mean memory?" in dream("run", "--yes", expect=2).stderr


def test_a_backslash_in_double_quotes_gets_a_hint(world, dream):
    write(world.project / "dream.toml", 'redact = ["ACME-\\d+"]\n')
    assert "single quotes" in dream("status", expect=2).stderr


@pytest.mark.parametrize(
    "line, said",
    [
        ('effort = "hihg"', "Did you mean `high`?"),
        ('provider = "bedrok"', "Did you mean `bedrock`?"),
        ('provider = "aws"', "Choose one of: bedrock, vertex."),
        ('max_cost = "5"', "`max_cost` is wrong. Expected a number, got text in quotes."),
    ],
)
def test_a_mistyped_value_gets_a_suggestion(world, dream, line, said):
    write(world.home / "config" / "dream" / "config.toml", line)
    assert said in dream("status", expect=2).stderr


def test_a_mistyped_pin_store_or_command_is_pointed_out(world, dream):
    world.note("style", "Short lines.")
    write(world.project / "dream.toml", 'pinned = ["styel.md"]')
    world.session("Hello.")
    assert "Did you mean `style.md`?" in dream("run", "--backend", "rules").stdout
    assert "There is no store at" in dream("export", "--store", "memroy").stderr
    assert "Did you mean 'memories'?" in dream("search", "vpn", expect=2).stderr
    assert "--only 27a6f23" in dream("apply", "27a6f23", expect=2).stderr
    assert "git is not installed" in dream("check-facts", expect=2, PATH="").stderr
