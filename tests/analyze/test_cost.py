"""Never pay twice, and never more than was agreed."""

import json
import shutil

import pytest

from tests.support.api import Fault
from tests.support.script import op, proposal_id, remark, session_of
from tests.support.world import file_bytes, write

pytestmark = pytest.mark.sdk
MOVED = "The dev server port is 8123 now."


def sources(model):
    return "".join(map(session_of, model.prompts("analyze")))


def test_a_dry_run_tells_the_price_by_model_and_sends_nothing(world, dream, model):
    world.session("Hello.")
    said = dream("run", "--dry-run", "--organizer-model", "claude-opus-5-6").stdout
    assert model.url[7:] in said and "1 unit" in said and "Nothing was sent." in said
    assert "claude-sonnet-5-6: 1 call, about" in said and "claude-opus-5-6: 4 calls, about" in said
    direct, batched = (json.loads(dream("run", "--dry-run", "--json", *flag).stdout) for flag in ([], ["--batch"]))
    assert 0 < batched["models"]["claude-sonnet-5-6"]["usd"] < direct["models"]["claude-sonnet-5-6"]["usd"]
    assert not model.requests and not file_bytes(world.home / "state")
    assert "5 calls, about 4 minutes" in dream("run", "--dry-run", "--backend", "agent").stdout


def test_a_lost_run_costs_nothing_again_and_is_proved_against_the_store_as_it_is(world, dream, model):
    world.note("dev-server", "The dev server listens on port 8000.")
    world.session(MOVED)
    model.on(
        MOVED, op("update", "dev-server.md", MOVED, edit=("8000", "8123")), op("retire", "dev-server.md", "Made up.")
    )
    shutil.rmtree(dream.plan()["run"])
    calls = len(model.requests)
    assert json.loads(dream("run", "--json").stdout)["changes"] and len(model.requests) == calls

    write(world.store / "dev-server.md", world.text("dev-server.md").replace("8000", "9000"))
    assert not dream.plan()["changes"] and sources(model).count(MOVED) == 1


@pytest.mark.parametrize("change", [["--model", "claude-opus-5-6"], ["--no-cache"], "prompt"])
def test_another_model_or_prompt_is_asked_again(world, dream, model, change):
    world.session("Hello.")
    dream.plan()
    if change == "prompt":
        write(world.project / ".dream/prompts/policy.md.j2", "Keep little.")
    dream.plan("--all", *([] if change == "prompt" else change))
    assert sources(model).count("Hello.") == 2


def test_a_backlog_is_read_in_slices_newest_first(world, dream, model):
    world.note("a", "A note.")
    write(world.project / "runs/2026-01-01-a.md", "A report.")
    for day in range(1, 6):
        world.session(f"Day {day}.", day=f"2026-03-0{day}")
    plan = dream.dream_and_apply("--max-units", 5)
    assert [text in sources(model) for text in ("A note.", "A report.", "Day 5.", "Day 4.", "Day 3.")] == [True] * 4 + [
        False
    ]
    assert json.loads(dream("due", "--json").stdout)["new"] == 3
    assert "it stays unread (3)" in plan["notices"][0]
    assert "left out on the record" in dream("verify", plan["run"], expect=1).stdout
    dream.dream_and_apply("--max-units", 5)
    assert [sources(model).count(f"Day {day}.") for day in range(1, 6)] == [1] * 5


def test_the_rest_of_a_backlog_can_be_written_off(world, dream, model):
    for day in range(1, 10):
        world.session(f"Day {day}.", day=f"2026-03-0{day}")
    dream("write-off", expect=2)
    assert "Wrote off 7 sources" in dream("write-off", "--before", "2026-03-08", "--yes").stdout
    assert json.loads(dream("due", "--json").stdout)["new"] == 2 == len(world.export()[0]["sources"])
    assert len(world.export("--all")[0]["sources"]) == 9
    dream("undo", "--yes")
    assert json.loads(dream("due", "--json").stdout)["new"] == 9


def test_what_was_read_before_the_cap_can_be_organized_under_it(world, dream, model):
    for day in range(1, 10):
        world.session(f"Day {day}.", day=f"2026-03-0{day}")
    run = world.root / "run"
    cap, said = dream.stop_at_cap(run)
    assert "--partial" in said
    read = sources(model).count("Day ")
    plan = json.loads(dream("organize", run, "--partial", "--yes", "--json", "--max-cost", cap).stdout)
    assert 0 < read < 9 and plan["notices"][0].count("claude-code session") == 9 - read and plan["cost_usd"] <= cap
    assert len(world.export()[0]["sources"]) == 9 - read


def test_the_owner_can_go_on_without_a_refused_unit(world, dream, model):
    world.session("Harmless.")
    world.session("Touchy.")
    model.fault = lambda _, prompt: Fault(stop_reason="refusal") if "Touchy" in prompt else None
    assert "session 0002: the model refused" in dream("run", "--yes", expect=2).stderr
    assert "session 0002" in dream.dream_and_apply("--partial")["notices"][0]
    dream.plan()
    assert sources(model).count("Touchy.") == 1


def test_a_unit_that_is_too_long_is_split_and_asked_again(world, dream, model):
    world.note("dev-server", "The dev server listens on port 8000.")
    world.session("zord " * 3_000, "more " * 600 + f"\n{MOVED}")
    model.on(MOVED, op("update", "dev-server.md", MOVED, edit=("8000", "8123")))
    model.longest_prompt = 9_000
    assert dream.plan()["changes"]
    assert "".join(map(session_of, model.billed)).count("zord") == 3_000


def test_many_short_sessions_share_calls(world, dream, model):
    for number in range(40):
        world.session(f"Session {number} here.")
    dream.dream_and_apply()
    assert len(model.prompts("analyze")) == 3 and sources(model).count(" here.") == 40
    assert not world.export()[0]["units"]


def test_no_request_outgrows_a_small_model_and_hindsight_still_reaches_back(world, dream, model):
    for number in range(300):
        world.note(f"topic-{number}", f"Topic {number} has the code word w{number}x, and a long tail. " * 3)
    facts = [f"Depot d{number}q opens gate g{number}z for lorry l{number}k." for number in range(40)]
    for number, fact in enumerate(facts):
        world.session(fact, "Also w123x.", day=f"2026-{3 + number // 28:02}-{1 + number % 28:02}")
        model.on(fact, op("add", f"depot-{number}", fact, body=fact))
    world.session("Forget that d0q business.", day="2026-05-01")
    model.on("Forget that", remark("reversal", "d0q", "Forget that d0q business."))

    def organizer(prompt):
        is_joined = facts[0] in prompt and "Forget that" in prompt
        return {"drop": [{"proposal": proposal_id(prompt, facts[0]), "reason": "Called off."}] if is_joined else []}

    model.organizer = organizer
    plan = dream.plan("--context-tokens", 20_000)
    assert (
        max(
            len(body["system"][0]["text"] + body["messages"][0]["content"]) / 2.5 + body["max_tokens"]
            for _, body in model.requests
        )
        <= 20_000
    )
    assert len(model.prompts("organize")) > 1 and sum(change["kind"] == "add" for change in plan["changes"]) == 39
    assert "Called off." in plan["declined"][0]["why"]
    related = next(prompt for prompt in model.prompts("analyze") if facts[0] in prompt).partition("# The source")[0]
    assert "topic-123.md" in related and related.count("===") < 60


@pytest.mark.parametrize("provider, message", [("bedrock", "`bedrock` extra"), ("vertex", "`vertex` extra")])
def test_a_cloud_needs_a_model_and_its_extra(world, dream, monkeypatch, provider, message):
    world.session("Hello.")
    assert "--model" in dream("run", "--provider", provider, expect=2).stderr
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert message in dream("run", "--provider", provider, "--model", "m", expect=2).stderr


def test_a_token_is_as_good_as_a_key(world, dream, model):
    world.session("Hello.")
    said = dream("run", "--yes", ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN="dummy-key").stderr
    assert "ANTHROPIC_AUTH_TOKEN is set" in said and len(model.requests) == 2
