"""The real SDK against a loopback server."""

import json
import threading
from pathlib import Path

import pytest

from dream.llm.backends.anthropic import AnthropicBackend, credential_source
from dream.llm.protocol import BackendOptions, Request, RequestFailed
from dream.llm.schemas import ANALYSIS_SCHEMA
from tests.support.api import Fault
from tests.support.script import op, session_of
from tests.support.world import file_bytes, write


@pytest.fixture(autouse=True)
def _sources(world):
    world.note("known", "The kiosk runs on battery.")
    for word in ("alpha", "beta", "gamma"):
        world.session(f"Work on {word}.")


def test_nothing_is_sent_without_a_yes(dream, model):
    said = dream("run", expect=2).stderr
    assert f"To send to {model.url[7:]}: 5 units" in said and "9 calls" in said and "Estimated cost: about $" in said
    assert "because ANTHROPIC_API_KEY is set" in said and not model.requests


def test_us_only_inference_costs_a_tenth_more(dream, monkeypatch):
    monkeypatch.setattr("tests.support.api.INFERENCE_GEO", "us")
    assert dream.plan()["cost_usd"] == pytest.approx(6 * 0.003 * 1.1)


def test_a_whole_dream_in_a_real_process(world, model):
    plan = world.json("run", "--yes", "--organizer-model", "claude-opus-5-6", afresh=True, **model.env)
    assert [body["model"] for _, body in model.requests] == ["claude-sonnet-5-6"] * 5 + ["claude-opus-5-6"]
    assert plan["cost_usd"] == pytest.approx(5 * 0.003 + 0.006)
    [system] = {json.dumps(body["system"]) for _, body in model.requests if "Work on" in str(body["messages"])}
    assert "The kiosk runs on battery." in system and "ephemeral" in system
    page = next((Path(plan["run"]) / "proposals").glob("*.md")).read_text("utf-8")
    assert page.count("\n## ") == 5


@pytest.mark.parametrize("name, tokens", [("claude-haiku-4-5", 200_000), ("claude-sonnet-5-6", 1_000_000)])
def test_a_models_name_tells_its_context(tmp_path, name, tokens):
    assert AnthropicBackend(BackendOptions(tmp_path, model=name)).traits.context_tokens == tokens


def test_units_are_analyzed_in_parallel(dream, model):
    together, seen = threading.Barrier(4, timeout=30), []
    model.fault = lambda stage, _: (
        seen.append(together.wait()) if stage == "analyze" and len(model.requests) > 1 else None
    )
    dream.plan()
    assert sorted(seen) == [0, 1, 2, 3]


def test_a_wrong_key_stops_the_run_at_once(world, dream, model):
    before = file_bytes(world.store)
    said = dream("run", "--yes", expect=2, ANTHROPIC_API_KEY="wrong").stderr
    assert "did not accept the credentials" in said and "ANTHROPIC_API_KEY" in said
    assert len(model.requests) == 1 and file_bytes(world.store) == before


def test_no_credentials_is_a_clear_message(world, model):
    said = world.quickly("run", "--yes", "--backend", "anthropic", expect=2, ANTHROPIC_BASE_URL=model.url).stderr
    assert "no usable credentials" in said and "--backend rules" in said


@pytest.mark.parametrize(
    "fault, message",
    [
        (Fault(stop_reason="refusal"), "refused to read it"),
        (Fault(stop_reason="max_tokens", text='{"summ'), "cut short"),
        (Fault(text="Sure!"), "not JSON"),
        (Fault(text="{}"), "does not match the schema"),
        (Fault(text='{"summary":" ","health":[],"operations":[],"thin":[]}'), "needs a summary"),
        (Fault(529), "529"),
        (Fault(400, "no such thing"), "no such thing"),
        (Fault(400, "Output blocked", after_events=3), "400: Output blocked"),
    ],
)
def test_one_failed_unit_leaves_the_others_saved(world, dream, model, fault, message):
    model.fault = lambda _, prompt: fault if "beta" in session_of(prompt) else None
    run = world.root / "run"
    assert message in dream("run", "--yes", "--out", run, expect=2).stderr
    assert "has no answer" in dream("verify", run, expect=1).stdout
    for command in ("organize", "apply"):
        assert "does not cover its sources" in dream(command, run, "--yes", expect=2).stderr
    model.fault, model.requests = lambda *_: None, []
    assert "Resuming" in dream("run", "--yes").stderr
    assert [stage for stage, _ in model.requests] == ["analyze", "organize"]
    dream("verify", run)


@pytest.mark.parametrize(
    "fault",
    [
        Fault(429),
        Fault(500),
        Fault(400, "schema_enforcement_failed"),
        Fault(breaks=True),
        Fault(stop_reason="schema_enforcement_failed"),
        Fault(stop_reason="max_tokens"),
    ],
)
def test_a_passing_fault_is_retried(dream, model, fault):
    faults = [fault]
    model.fault = lambda *_: faults.pop() if faults else None
    dream.plan("--jobs", 1)
    assert len(model.requests) == 7 and all("output_config" in body for _, body in model.requests)


@pytest.mark.parametrize("said", ["prompt is too long: 9 tokens", "Input is too long for requested model."])
def test_each_platforms_words_for_a_long_prompt_are_known(tmp_path, model, monkeypatch, said):
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    model.fault = lambda *_: Fault(400, said)
    with pytest.raises(RequestFailed) as failure:
        AnthropicBackend(BackendOptions(tmp_path)).answer(Request("one", "analyze", "Be brief.", "Hi", ANALYSIS_SCHEMA))
    assert failure.value.kind == "too long"


def test_a_profile_is_found_where_the_sdk_keeps_it_on_windows(tmp_path, monkeypatch):
    write(tmp_path / "Anthropic/configs/default.json", "{}")
    with monkeypatch.context() as patch:
        patch.setenv("APPDATA", str(tmp_path))
        patch.setattr("sys.platform", "win32")
        found = credential_source()
    assert found == f"a profile in {tmp_path / 'Anthropic'}"


def test_a_long_overload_is_waited_out_with_fewer_calls_at_a_time(dream, model):
    model.fault = lambda *_: Fault(529, "Overloaded") if len(model.requests) <= 14 else None
    said = dream("run", "--yes", "--jobs", 2).stderr
    assert "busy (the service answered 529: Overloaded)" in said and "with 1 call at a time" in said
    assert len(model.billed) == 6


def test_an_overload_without_end_is_waited_for_once_and_not_once_a_unit(dream, model):
    model.fault = lambda *_: Fault(529)
    said = dream("run", "--yes", "--jobs", 1, expect=2).stderr
    assert said.count("is busy") == 15 and len(model.requests) == 15 + 5


@pytest.mark.parametrize("options", [[], ["--batch", "--wait"]])
def test_a_schema_that_the_service_refuses_goes_in_the_prompt(world, dream, model, options):
    said = "The kiosk runs on mains now."
    world.session(said)
    model.on(said, op("update", "known.md", said, edit=("battery", "mains")))
    model.most_properties = 10
    assert "grammar is too large" in dream("run", "--yes", "--jobs", 1, *options).stderr
    dream("apply", "--yes")
    assert "mains" in world.live("known.md")
    refused = len(model.requests) - len(model.billed)
    assert (len(model.batches), refused) == ((2, 7) if options else (0, 2))
    assert "output_config" in model.requests[-1][1], "the second reader's schema is small enough"


def test_the_cap_holds_and_the_run_resumes(world, dream, model):
    run = world.root / "run"
    assert "Stopped at the cap" in dream.stop_at_cap(run)[1]
    assert 0 < len(model.requests) < 6
    dream.plan("--out", run, "--max-cost", 1)
    dream("organize", run)
    assert len(model.requests) == 6


@pytest.mark.parametrize(
    "fault", [Fault(breaks=True), Fault(529, "Overloaded", after_events=3), Fault(after_events=-1)]
)
def test_a_stream_that_broke_off_counts_against_the_cap_at_its_worst(dream, model, fault):
    model.fault = lambda *_: fault
    for _ in ("the run", "and its resumption"):
        assert "Stopped at the cap" in dream("run", "--yes", "--jobs", 1, "--max-cost", 0.6, expect=2).stderr
    assert 0 < sum(body["max_tokens"] for _, body in model.requests) * 10 / 1e6 < 0.6


@pytest.mark.parametrize("after_events", [None, 0])
def test_an_overload_before_the_answer_began_is_free(dream, model, after_events):
    model.fault = lambda *_: Fault(529, "Overloaded", after_events=after_events) if len(model.requests) < 9 else None
    dream.plan("--jobs", 1, "--max-cost", 0.6)
    assert len(model.billed) == 6


def test_an_unknown_price_is_not_zero(world, dream):
    assert "unknown" in dream("run", "--model", "other", expect=2).stderr
    assert "no price" in dream("run", "--yes", "--model", "other", "--max-cost", 5, expect=2).stderr
    write(world.home / "config/dream/config.toml", "[prices.other]\ninput = 10\noutput = 100\n")
    assert dream.plan("--model", "other")["cost_usd"] == pytest.approx(6 * 0.02)


def test_a_projects_own_prompt_is_named_and_sandboxed(world, dream, model):
    prompt = write(world.project / ".dream/prompts/policy.md.j2", "Keep only facts about kiosks.")
    assert ".dream/prompts/policy.md.j2" in dream("run", "--yes").stderr
    assert "Keep only facts about kiosks." in model.requests[0][1]["system"][0]["text"]
    write(prompt, "{{ ''.__class__.__mro__[1].__subclasses__() }}")
    assert "does not render" in dream("run", "--yes", "--all", expect=2).stderr
