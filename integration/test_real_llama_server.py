"""A real llama-server, with a real model that is far too small for the job."""

import json
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from dream.llm.backends.local import LocalBackend, fewest_tokens
from dream.llm.protocol import BackendOptions, Request, RequestFailed
from tests.support.chat_server import ChatServer, text_of
from tests.support.world import file_bytes, write

CONTEXT = 8192
# conda-forge's build uses no AVX, which makes half precision several times slower.
_FOR_A_PLAIN_CPU = "-t 1 -fa off -ctk f32 -ctv f32"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_SAYING = {"type": "object", "properties": {"say": {"type": "string", "minLength": 40}}, "required": ["say"]}


def _send(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        response = _DIRECT.open(request, timeout=600)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


@pytest.fixture
def llama(tmp_path):
    program = shutil.which("llama-server")
    weights = Path(program or ".").parent.parent / "share" / "small-model.gguf"
    if not program or not weights.is_file():
        pytest.skip("needs llama-server and its model; see .ci/install/llama.sh")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"-c {CONTEXT} -np 1 --seed 1 --offline --host 127.0.0.1 --port {port} {_FOR_A_PLAIN_CPU}".split()
    log, url = tmp_path / "llama.log", f"http://127.0.0.1:{port}"
    with log.open("wb") as out:
        server = subprocess.Popen(
            [program, "-m", weights, *options], env={"HOME": str(tmp_path)}, stdout=out, stderr=out
        )
    try:
        deadline = time.monotonic() + 60
        while not _is_up(url):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield url
    finally:
        server.kill()
        server.wait()


def _is_up(url):
    with suppress(OSError):
        return _send(f"{url}/health")[0] == 200
    return False


def _bounded(schema, name=""):
    """Holds the model to one short new note with one quote, so that it has to quote and cannot run on."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: _bounded(value, key) for key, value in schema.items()}
    if {"action", "quotes"} <= set(schema.get("properties", ())):
        needed = ["action", "note", "type", "body", "quotes"]
        return schema | {"properties": {key: schema["properties"][key] for key in needed}, "required": needed}
    if schema.get("type") == "integer":
        return schema | {"enum": [1]}
    if schema.get("type") == "array":
        items = int(name in ("operations", "quotes"))
        return schema | {"minItems": items, "maxItems": items}
    if name == "action":
        return schema | {"enum": ["add"]}
    if name == "type" and schema.get("type") == "string":
        return schema | {"enum": ["project"]}
    if schema.get("type") == "string" and "enum" not in schema:
        is_needed = name in ("summary", "note", "text", "body")
        return schema | ({"pattern": "^[A-Za-z][A-Za-z ]{20,40}$"} if is_needed else {"enum": [""]})
    return schema


@pytest.mark.long
def test_a_dream_completes_and_invented_quotes_do_no_harm(world, llama):
    # A note would be one more unit, and a minute more.
    world.append("MEMORY.md", "# Memory\n")
    # It reads a few tokens a second, and the real prompts would be lost on it.
    for name in ("system", "analyze", "organize", "repair"):
        write(world.project / f".dream/prompts/{name}.md.j2", "Propose a note." + " {{ text }}" * (name == "analyze"))
    world.session("Please rename the price column.")
    before, answers = file_bytes(world.store), []

    def forward(path, body):
        if body is None:
            return _send(llama + path)
        wanted = body["response_format"]["json_schema"]
        wanted["schema"] = _bounded(wanted["schema"])
        if wanted["name"] == "organize":
            wanted["schema"]["properties"]["operations"] |= {"minItems": 0, "maxItems": 0}
        status, answer = _send(llama + path, body)
        answers.append((body, answer))
        return status, answer

    with ChatServer() as relay:
        relay.instead = forward
        plan = world.json("run", "--yes", "--backend", "local", "--server", relay.url)

    run = Path(plan["run"])
    corpus = "".join(path.read_text("utf-8") for path in (run / "corpus").iterdir())
    written = [json.loads(answer["choices"][0]["message"]["content"]) for _, answer in answers]
    quotes = [quote["text"] for answer in written for new in answer.get("operations", []) for quote in new["quotes"]]
    invented = [quote for quote in quotes if quote.strip().lower() not in corpus.lower()]
    assert invented and any("is not in the source" in refused["why"] for refused in plan["unproven"]), written
    assert plan["read_by_model"] and not plan["changes"]
    world.dream("verify", run)
    world.dream("apply", "--yes")
    assert file_bytes(world.store) == before
    for body, answer in answers:
        assert fewest_tokens(text_of(body)) < answer["usage"]["prompt_tokens"] <= CONTEXT - body["max_tokens"]


def test_the_context_is_learnt_the_schema_enforced_and_an_overflow_named(llama, tmp_path):
    backend = LocalBackend(BackendOptions(tmp_path, server=llama))
    assert (backend.traits.model, backend.traits.context_tokens) == ("small-model.gguf", CONTEXT)

    def ask(prompt, schema=_SAYING, max_tokens=50):
        return backend.answer(Request("one", "analyze", "Be brief.", prompt, schema, max_tokens))

    pinned = {"type": "object", "properties": {"say": {"enum": ["plum"]}}, "required": ["say"]}
    assert ask("Write a poem.", pinned | {"additionalProperties": False}).content == {"say": "plum"}
    with pytest.raises(RequestFailed) as cut:
        ask("Write a poem.", max_tokens=3)
    assert cut.value.kind == "cut"
    # Each digit is a token, so this passes the estimate and the server itself refuses it.
    with pytest.raises(RequestFailed, match="400") as overflow:
        ask("1234567890" * 1_000)
    assert overflow.value.kind == "too long"
