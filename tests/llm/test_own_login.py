"""The `claude` and `codex` back ends and the default choice, with stand-ins for the programs."""

import json
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from dream.llm.backends import BACKENDS, program
from dream.llm.protocol import BackendOptions, Request, RequestFailed
from dream.llm.schemas import ANALYSIS_SCHEMA
from dream.util.errors import DreamError
from tests.support.programs import FakeClaude, FakeCodex
from tests.support.script import Script, op
from tests.support.world import file_bytes, symlink, write

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")
both = pytest.mark.parametrize("kind", [FakeClaude, FakeCodex])
RULE = "Always set $TZ to UTC before running the tests."


@pytest.fixture(autouse=True)
def _sources(world, model):
    model.env = {}
    (world.root / "git-only").mkdir()
    symlink(world.root / "git-only" / "git", shutil.which("git"))
    world.env["PATH"] = str(world.root / "git-only")
    world.note("known", "The kiosk runs on battery.")
    world.session(RULE)


@pytest.fixture
def backend(world, monkeypatch):
    def make(fake):
        monkeypatch.setenv("PATH", world.env["PATH"])
        return BACKENDS[fake.NAME](BackendOptions(world.root))

    return make


def request(prompt="Read this."):
    return Request("one", "analyze", "Be brief.", prompt, ANALYSIS_SCHEMA)


def adding(rule):
    added = op("add", "utc", rule, title="UTC", hook="tests need UTC", type="feedback", body=rule)
    return Script().answer("analyze", "") | {"operations": [added]}


def value_of(call, flag):
    return call["arguments"][call["arguments"].index(flag) + 1]


@both
def test_a_dream_runs_outside_the_project_with_the_chosen_models(world, dream, kind):
    fake = kind(world)
    fake.on("to UTC", fake.answer(adding(RULE)))
    chosen = ("--backend", fake.NAME, "--model", "small", "--organizer-model", "large")
    dream("run", "--yes", *chosen, CLAUDECODE="1")
    dream("apply", "--yes")
    assert RULE in world.text("utc.md")
    calls = fake.calls()
    models = {(call["stage"], value_of(call, "--model" if kind is FakeClaude else "-m")) for call in calls}
    assert models == {("analyze", "small"), ("organize", "large"), ("second-reading", "large")}
    for call in calls:
        assert not Path(call["cwd"]).exists() and "CLAUDECODE" not in call["env"]
        assert "battery" not in str(call["arguments"]) and "UTC" not in str(call["arguments"])


@both
def test_nothing_is_sent_without_a_yes(world, dream, kind):
    fake = kind(world)
    assert f"through `{fake.NAME}`" in dream("run", expect=2).stderr and not fake.calls()


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        (FakeClaude, FakeClaude.failure("You've hit your limit · resets 3pm", 429, api_error="usage_limit_reached")),
        (FakeClaude, FakeClaude.failure("Your team's budget is gone until 3pm", 429, api_error="usage_limit_reached")),
        (FakeClaude, FakeClaude.limited("You've hit your session limit · resets 3pm", rateLimitType="five_hour")),
        (FakeCodex, FakeCodex.failure("You hit your spend cap. It resets at 3pm.")),
        (FakeCodex, FakeCodex.failure("You’ve hit your usage limit. Try again at 3pm.")),
    ],
)
def test_a_plan_limit_pauses_the_run_and_the_hint_resumes_it(world, dream, kind, limit):
    fake, before = kind(world), file_bytes(world.store)
    fake.prints(organize=limit)
    said = dream("run", "--yes", expect=3).stderr
    assert "3pm" in said and file_bytes(world.store) == before
    paid = len(fake.calls())
    fake.prints(organize=fake.answer(Script().answer("organize", "")))
    dream(*said.rpartition("`dream ")[2].partition("`")[0].split(), "--yes")
    assert [call["stage"] for call in fake.calls()[paid:]] == ["organize"]


@pytest.mark.parametrize(
    ("kind", "output", "expected"),
    [
        (FakeClaude, FakeClaude.limited("Server is limiting requests (not your usage limit)"), "transient"),
        (FakeClaude, FakeClaude.limited("Slow down", rateLimitType="five_hour", isUsingOverage=True), "transient"),
        (FakeClaude, FakeClaude.failure("Prompt is too long", terminal_reason="blocking_limit"), "too long"),
        (FakeClaude, FakeClaude.failure("Full", turn={"api_error_params": {"cut": "context_window"}}), "too long"),
        (FakeClaude, FakeClaude.failure("Too many tokens", api_error="max_output_tokens"), "cut"),
        (FakeClaude, FakeClaude.failure("You've hit your rate limit for this minute", 429), "transient"),
        (FakeClaude, FakeClaude.one_request("max_tokens", {"type": "tool_use", "input": {}}), "cut"),
        (FakeClaude, FakeClaude.one_request("model_context_window_exceeded"), "too long"),
        (FakeClaude, FakeClaude.one_request("end_turn", {"type": "text", "text": "Sure!"}), "invalid"),
        (FakeClaude, FakeClaude.one_request(None, {"type": "thinking"}), "transient"),
        (FakeClaude, FakeClaude.failure("Declined", stop_reason="refusal"), "refused"),
        (FakeClaude, FakeClaude.failure("API Error: 400 bad input", 400), "rejected"),
        (FakeClaude, FakeClaude.answer(None), "invalid"),
        (FakeClaude, {"stderr": "stdin exceeds 10MB", "status": 1}, "too long"),
        (FakeCodex, FakeCodex.failure("last status: 429 Too Many Requests"), "transient"),
        (FakeCodex, FakeCodex.failure("Codex ran out of room"), "too long"),
        (FakeCodex, FakeCodex.failure("unexpected status 400 Bad Request"), "rejected"),
        (FakeCodex, FakeCodex.failure('{"detail": "That needs a newer version of Codex."}'), "rejected"),
        (FakeCodex, {"stdout": '{"type": "turn.completed"}'}, "invalid"),
        (FakeCodex, {"stdout": '{"type": "turn.started"}\n{"type": "it', "status": 1}, "transient"),
    ],
)
def test_one_request_fails_with_its_kind(world, backend, kind, output, expected):
    fake = kind(world)
    fake.prints(analyze=output)
    with pytest.raises(RequestFailed) as failure:
        backend(fake).answer(request())
    assert failure.value.kind == expected


@pytest.mark.parametrize(
    ("kind", "output", "next_step"),
    [
        (FakeClaude, FakeClaude.failure("Not logged in", turn={"error": "authentication_failed"}), "claude auth login"),
        (FakeClaude, FakeClaude.failure("Credit balance is too low", 400, {"error": "billing_error"}), "billing"),
        (FakeClaude, FakeClaude.failure("You have reached your specified API usage limits", 400), "billing"),
        (FakeClaude, FakeClaude.failure("Rejected", 429, api_error_code="enforced_spend_limit_reached"), "billing"),
        (FakeClaude, FakeClaude.failure("Disabled", 400, api_error="org_disabled_credential"), "claude auth login"),
        (FakeClaude, FakeClaude.failure("No such model", 404), "--model"),
        (FakeClaude, FakeClaude.limited("API Error: Usage credits required for 1M context"), "--model"),
        (
            FakeClaude,
            FakeClaude.failure("Rejected · Extra usage is required for long context requests", 429),
            "--model",
        ),
        (FakeClaude, {"stderr": "error: unknown option '--safe-mode'", "status": 1}, "update it"),
        (FakeCodex, FakeCodex.failure("unexpected status 401 Unauthorized"), "codex login"),
        (FakeCodex, FakeCodex.failure("The 'x' model is not supported on this plan"), "--model"),
    ],
)
def test_what_no_request_can_get_past_stops_the_run(world, backend, kind, output, next_step):
    fake = kind(world)
    fake.prints(analyze=output)
    with pytest.raises(DreamError) as error:
        backend(fake).answer(request())
    assert error.value.exit_code == 2 and next_step in error.value.hint


@pytest.mark.parametrize(
    ("has_begun", "output", "may_be_billed"),
    [
        (False, FakeClaude.failure("API Error: 529 Overloaded", 529), False),
        (False, FakeClaude.failure("API Error: Connection refused (ECONNREFUSED)"), False),
        (False, FakeClaude.failure("API Error: Connection to the API was lost (ECONNRESET)"), True),
        (True, FakeClaude.failure("API Error: Overloaded", 529), True),
        (True, {"stdout": '{"is_error": false, "structured_output": {}}'}, True),
        (True, FakeClaude.one_request("stop_sequence"), True),
        (True, FakeClaude.one_request("max_tokens"), False),
    ],
)
def test_a_request_of_claudes_that_broke_off_has_an_unknown_cost(world, backend, has_begun, output, may_be_billed):
    claude = FakeClaude(world)
    claude.prints(analyze=output | {"stdout": '{"type": "stream_event", "event": {}}\n' * has_begun + output["stdout"]})
    with pytest.raises(RequestFailed) as failure:
        backend(claude).answer(request())
    assert failure.value.is_unmetered == may_be_billed


def test_a_missing_program_or_login_is_named(world, dream):
    assert "not on PATH" in dream("run", "--yes", "--backend", "claude", expect=2).stderr
    codex = FakeCodex(world, logged_in=False)
    assert "codex login" in dream("run", "--yes", "--backend", "codex", expect=2).stderr and not codex.calls()


def test_a_call_that_hangs_is_ended(world, backend, monkeypatch):
    claude = FakeClaude(world)
    claude.prints(analyze={"sleep": 600})
    monkeypatch.setattr(program, "CALL_SECONDS", 0.2)
    with pytest.raises(RequestFailed, match="gave no answer"):
        backend(claude).answer(request())


def test_claude_is_given_no_command_and_may_print_more_than_its_result(world, backend):
    claude = FakeClaude(world)
    claude.prints(analyze={"stdout": f'Update available\n{{"type": "system"}}\n{claude.answer([1])["stdout"]}\n'})
    reply = backend(claude).answer(request("/clear"))
    assert (reply.content, reply.usage.total_input) == ([1], 1000)
    assert not claude.calls()[0]["prompt"].startswith("/")


def test_a_login_by_api_key_is_not_shown_as_free(world, backend):
    assert backend(FakeClaude(world, method="api_key")).traits.is_paid
    assert not backend(FakeCodex(world)).traits.is_paid


@pytest.mark.parametrize(
    ("kind", "printed"),
    [
        (FakeClaude, {"auth": {"status": 1}}),
        (FakeCodex, {"login": {"status": 1}}),
        (FakeCodex, {"login": {"stderr": "Logged in using Amazon Bedrock AWS access keys"}}),
    ],
)
def test_only_a_known_subscription_counts_as_free(world, backend, kind, printed):
    fake = kind(world)
    fake.prints(**printed)
    assert backend(fake).traits.is_paid


def test_codex_sees_no_skill_name_and_its_quotes_still_match(world, backend):
    codex = FakeCodex(world)
    codex.prints(analyze=codex.answer("run $\u2060deploy"))
    assert backend(codex).answer(request("run $deploy")).content == "run $deploy"
    [call] = codex.calls()
    assert "$deploy" not in call["prompt"] and 'mcp_servers={"team.wiki"={enabled=false}}' in call["arguments"]
    disabled = [
        name for flag, name in zip(call["arguments"], call["arguments"][1:], strict=False) if flag == "--disable"
    ]
    assert disabled == ["hooks", "shell_tool"]


def chosen(dream, **env):
    status = json.loads(dream("status", "--json", **env).stdout)
    return status["backend"], status["backend_reason"]


@pytest.mark.parametrize(
    ("claude", "codex", "name", "reason"),
    [
        (True, True, "claude", "`claude` is logged in"),
        (False, True, "codex", "`claude` is not logged in, and `codex` is logged in"),
        (None, False, "rules", "`claude` is not installed, `codex` is not logged in"),
    ],
)
def test_the_default_is_the_first_usable(world, dream, claude, codex, name, reason):
    if claude is not None:
        FakeClaude(world, claude)
    FakeCodex(world, codex)
    backend, why = chosen(dream)
    assert backend == name and reason in why
    assert chosen(dream, ANTHROPIC_API_KEY="dummy")[0] == "anthropic"


def test_the_choice_passes_over_a_program_that_hangs_or_cannot_start(world, dream, monkeypatch):
    FakeClaude(world).prints(auth={"sleep": 600})
    FakeCodex(world).path.write_bytes(b"\0not a program")
    monkeypatch.setattr(program, "QUESTION_SECONDS", 0.2)
    backend, why = chosen(dream)
    assert backend == "rules" and why.count("did not say") == 2


def test_codex_with_its_own_provider_needs_that_key_and_no_login(world, dream):
    FakeCodex(world, logged_in=False)
    provider = '[model_providers.own]\nbase_url = "http://me:hunter2@127.0.0.1:9/v1"\nenv_key = "OWN_KEY"\n'
    write(world.home / ".codex" / "config.toml", f'model_provider = "own"\n{provider}')
    assert "`codex` lacks OWN_KEY" in chosen(dream)[1]
    said = dream("run", expect=2, OWN_KEY="dummy").stderr
    assert "127.0.0.1:9 through `codex`" in said and "hunter2" not in said


@pytest.mark.parametrize(
    "config", ["", 'model_provider = "own"\n[model_providers.own]\nbase_url = "https://own.invalid"']
)
def test_a_cap_that_codex_cannot_keep_is_refused_before_any_call(world, dream, config):
    codex = FakeCodex(world)
    codex.prints(login={"stderr": "Logged in using an API key"})
    write(world.home / ".codex/config.toml", config)
    write(world.home / "config/dream/config.toml", "[prices.gpt]\ninput = 1\noutput = 1\n")
    said = dream("run", "--yes", "--model", "gpt", "--max-cost", 50, expect=2).stderr
    assert "cannot keep to --max-cost" in said and not codex.calls()


def test_under_a_cap_claude_makes_one_request_a_call_and_no_more_is_set_aside(world, dream):
    claude = FakeClaude(world, method="api_key")
    claude.on("to UTC", claude.one_request("tool_use", {"type": "tool_use", "input": adding(RULE)}))
    assert "no price" in dream("run", "--yes", "--max-cost", 2, expect=2).stderr and not claude.calls()
    assert dream.plan("--max-cost", 0.3, "--model", "claude-sonnet-5-6")["changes"]
    for call in claude.calls():
        assert 0 < float(value_of(call, "--max-budget-usd")) < 0.00001 and call["env"]["CLAUDE_CODE_MAX_RETRIES"] == "0"


def codex_home(world, login_kept_in):
    home = world.home / ".codex"
    write(home / "config.toml", f'cli_auth_credentials_store = "{login_kept_in}"')
    for name in ("AGENTS.md", "auth.json", "sessions/one.jsonl"):
        write(home / name, "{}")
    return home


@pytest.mark.parametrize("allows_symlinks", [True, False])
def test_codex_gets_a_home_with_its_login_and_without_the_global_instructions(
    world, backend, monkeypatch, allows_symlinks
):
    codex, home, seen = FakeCodex(world), codex_home(world, "file"), {}
    before, call = file_bytes(home), program.Program.call

    def look_and_call(self, arguments, folder, prompt, variables):
        seen.update({path.name: path.samefile(home / path.name) for path in Path(variables["CODEX_HOME"]).iterdir()})
        return call(self, arguments, folder, prompt, variables)

    monkeypatch.setattr(program.Program, "call", look_and_call)
    if not allows_symlinks:
        monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=PermissionError))
    backend(codex).answer(request())
    assert seen["auth.json"] and seen["config.toml"] and "AGENTS.md" not in seen and file_bytes(home) == before


def test_codex_with_its_login_in_the_keyring_waits_for_a_second_one_and_never_sends_the_instructions(world, dream):
    codex, home = FakeCodex(world), codex_home(world, "keyring")
    codex.prints(login_elsewhere={"stderr": "Not logged in", "status": 1})
    assert "needs a second login" in chosen(dream)[1]
    said = dream("run", "--yes", "--backend", "codex", expect=2).stderr
    second = Path(said.partition("CODEX_HOME=")[2].partition(". ")[0])
    assert not codex.calls() and file_bytes(second) == {"config.toml": (home / "config.toml").read_bytes()}
    codex.prints(login_elsewhere={"stderr": "Logged in using ChatGPT"})
    program._cached_answer.cache_clear()
    dream("run", "--yes")
    assert {call["env"]["CODEX_HOME"] for call in codex.calls()} == {str(second)}
