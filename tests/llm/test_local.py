"""The `local` back end against a loopback server."""

import threading

import pytest

from dream.llm.backends.local import LocalBackend
from dream.llm.protocol import BackendOptions, Request, RequestFailed
from dream.llm.schemas import ANALYSIS_SCHEMA
from dream.util.errors import DreamError
from tests.support.api import KEY
from tests.support.chat_server import ChatServer, completion, text_of, tokens_of
from tests.support.script import op
from tests.support.world import file_bytes

RULE = "Always run the linter before you commit."
BARE = {"/v1/models": {"data": [{"id": "small"}]}}


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture
def run(world, dream, server):
    world.note("known", "The kiosk runs on battery.")
    world.session(RULE)
    return lambda *more, **options: dream(
        "run", "--yes", "--backend", "local", "--server", server.url, *more, **options
    )


@pytest.fixture
def backend(server, tmp_path):
    return lambda **options: LocalBackend(BackendOptions(tmp_path, **{"server": server.url} | options))


def request(prompt="Read this.", max_tokens=1_000):
    return Request("one", "analyze", "Be brief.", prompt, ANALYSIS_SCHEMA, max_tokens)


def test_a_dream_uses_no_hosted_key_and_no_proxy(world, dream, server, run):
    server.on("linter", op("add", "lint", RULE, title="Lint", hook="lint before a commit", type="feedback", body=RULE))
    with ChatServer() as proxy:
        said = run(http_proxy=proxy.url, OPENAI_API_KEY=KEY).stderr
    assert f"{server.host}: 2 units" in said and not proxy.heard
    assert KEY not in str(server.heard) and "Authorization" not in str(server.heard)
    assert all('"additionalProperties":false' in text_of(body) for body in server.chats)
    dream("apply", "--yes")
    assert RULE in world.text("lint.md")


def test_the_server_has_its_own_key(server, run):
    assert "same as ANTHROPIC_API_KEY" in run(expect=2, DREAM_SERVER_KEY=KEY).stderr and not server.heard
    server.instead = lambda path, body: None if "Authorization" in server.heard[-1][1] else (401, {"error": "no key"})
    assert "Set DREAM_SERVER_KEY" in run(expect=2).stderr
    run(DREAM_SERVER_KEY="own-key\r\n")
    assert server.heard[-1][1]["Authorization"] == "Bearer own-key"


def test_a_unit_that_the_server_cut_in_silence_is_not_taken_as_read(world, server, run):
    before = file_bytes(world.store)
    sound = '{"summary": "Read it.", "health": [], "operations": [], "thin": []}'
    server.instead = lambda path, body: body and "linter" in text_of(body) and completion(sound, tokens_of(body) // 2)
    assert "silently cut" in run(expect=2).stderr and file_bytes(world.store) == before


@pytest.mark.parametrize(
    "pages",
    [
        {"/v1/models": {"data": [{"id": "small", "max_model_len": 9000}]}},
        {"/v1/models": {"data": [{"id": "small", "meta": {"n_ctx": 9000, "n_ctx_train": 128_000}}]}},
        {"/props": {"default_generation_settings": {"n_ctx": 9000}}},
        {"/api/v1/models": {"models": [{"key": "small", "loaded_instances": [{"config": {"context_length": 9000}}]}]}},
        {
            "/api/ps": {
                "models": [{"name": "big", "context_length": 1}, {"name": "small:latest", "context_length": 9000}]
            }
        },
    ],
)
def test_the_context_is_learnt_and_the_user_can_only_lower_it(server, backend, pages):
    server.pages = BARE | pages
    assert [backend(context_tokens=given).traits.context_tokens for given in (0, 8000, 99_000)] == [9000, 8000, 9000]


def test_ollama_is_made_to_load_the_model_first(server, backend):
    server.pages = BARE | {"/api/ps": {"models": []}, "/api/generate": {}}
    loaded = {"/api/ps": {"models": [{"name": "small", "context_length": 4096}]}}
    server.instead = lambda path, body: body and server.pages.update(loaded)
    assert backend().traits.context_tokens == 4096


def test_why_ollama_cannot_load_the_model_is_told(server, backend):
    server.pages = BARE | {"/api/ps": {"models": []}}
    server.instead = lambda path, body: body and (500, {"error": "model requires more system memory"})
    with pytest.raises(DreamError, match="more system memory"):
        backend()


def test_what_cannot_be_learnt_is_asked_for(server, run):
    server.pages = {"/v1/models": {"data": [{"id": "small"}, {"id": "large"}]}}
    assert "several models: small, large" in run(expect=2).stderr
    assert "--context-tokens" in run("--model", "large", expect=2).stderr and not server.chats
    run("--model", "large", "--context-tokens", 32_000)
    assert {body["model"] for body in server.chats} == {"large"}


@pytest.mark.parametrize("form", ["{}", " http://{}/ ", "http://{}/v1/", "http://{}/v1/chat/completions"])
def test_the_address_in_any_usual_form(server, backend, form):
    assert backend(server=form.format(server.host)).answer(request()).content["summary"]


@pytest.mark.parametrize("form", ["", "ftp://{}", "http://{}x", "http://[", "http://me:hunter2@{}"])
def test_a_bad_address_is_an_error(server, backend, form):
    with pytest.raises(DreamError) as error:
        backend(server=form.format(server.host))
    assert error.value.hint and "hunter2" not in str(error.value) and not server.heard


def test_a_redirect_is_not_followed(server, run):
    with ChatServer() as other:
        server.instead = lambda path, body: (302, other.url + path)
        assert "redirects" in run(expect=2, DREAM_SERVER_KEY="own-key").stderr and not other.heard


def test_only_the_proxy_of_the_scheme_is_used_and_no_proxy_turns_it_off(server, backend, monkeypatch):
    monkeypatch.setattr("dream.llm.backends.local.is_loopback", lambda origin: False)
    for name in ("http_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    with ChatServer() as proxy:
        proxy.pages = {server.url + path: page for path, page in server.pages.items()}
        monkeypatch.setenv("all_proxy", proxy.url)
        backend()
        assert (len(server.heard), len(proxy.heard)) == (1, 0)
        monkeypatch.setenv("http_proxy", proxy.host)
        backend()
        assert (len(server.heard), len(proxy.heard)) == (1, 1)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        backend()
        assert (len(server.heard), len(proxy.heard)) == (2, 1)


def test_a_call_that_times_out_is_not_tried_again(server, backend, monkeypatch):
    connected, given_up = backend(), threading.Event()
    monkeypatch.setattr("dream.llm.backends.local.CALL_SECONDS", 0.05)
    server.instead = lambda path, body: given_up.wait(30) and (500, {})
    with pytest.raises(RequestFailed) as failure:
        connected.answer(request())
    given_up.set()
    assert failure.value.kind == "rejected"


def test_a_server_that_is_down_stops_the_run(server, backend):
    connected = backend()
    server.close()
    for attempt in (backend, lambda: connected.answer(request())):
        with pytest.raises(DreamError, match="No model server answers"):
            attempt()


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        ((400, {"error": {"type": "exceed_context_size_error", "message": "no"}}), "too long"),
        ((400, {"message": "This model's maximum context length is 4096 tokens"}), "too long"),
        (completion("{}", 32_000, "stop", 900), "too long"),
        (completion('{"summ', 900, "length"), "cut"),
        (completion("Here is my analysis.", 900), "invalid"),
        (completion(None, 900, "content_filter"), "refused"),
        ((503, {"error": {"message": "Loading model"}}), "transient"),
        ((200, "<html>"), "transient"),
        ((422, {"detail": ["bad field"]}), "rejected"),
    ],
)
def test_one_request_fails_with_its_kind(server, backend, response, kind):
    server.instead = lambda path, body: body and response
    with pytest.raises(RequestFailed) as failure:
        backend().answer(request())
    assert failure.value.kind == kind


def test_no_request_outgrows_the_context(server, backend):
    server.instead = lambda path, body: body and completion("{", tokens_of(body), "length")
    for asked in (request("word " * 30_000), request(max_tokens=64_000)):
        with pytest.raises(RequestFailed) as failure:
            backend().answer(asked)
        assert failure.value.kind == "too long"
    [body] = server.chats
    assert tokens_of(body) + body["max_tokens"] < 32_768


@pytest.mark.parametrize(("line", "tokens"), [("=" * 79, 3), (" " * 60 + "pass", 3), ("これは日本語の文章です。", 7)])
def test_text_that_packs_well_is_not_taken_for_a_cut(server, backend, line, tokens):
    server.instead = lambda path, body: body and completion("<think>Hm.</think>\n```json\n[]\n```", 450 + 500 * tokens)
    assert backend().answer(request(f"{line}\n" * 500)).content == []


def test_an_answer_that_lm_studio_files_as_reasoning_is_read(server, backend):
    choice = {"message": {"content": "", "reasoning_content": '{"summary": "Read."}'}, "finish_reason": "stop"}
    server.instead = lambda path, body: body and (200, {"choices": [choice]})
    assert backend().answer(request()).content == {"summary": "Read."}


def test_a_server_that_takes_no_schema_still_dreams(world, dream, server, run):
    server.on("linter", op("add", "lint", RULE, title="Lint", hook="lint before a commit", type="feedback", body=RULE))
    refusal = (400, {"error": "This response_format type is unavailable"})
    server.instead = lambda path, body: body and "response_format" in body and refusal
    assert "goes in the prompt" in run().stderr
    dream("apply", "--yes")
    assert RULE in world.text("lint.md")
    assert all(text_of(body).count("of this schema") == 1 for body in server.chats)
