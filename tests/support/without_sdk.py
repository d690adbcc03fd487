"""Hands a request straight to the scripted model, for the tests that are about what dream does with an answer."""

import json
import os

from dream.llm.backends import anthropic as anthropic_api
from tests.support.api import INPUT_TOKENS, OUTPUT_TOKENS


def skip_the_sdk(monkeypatch, api):
    """The model still checks each request's schema. A test that scripts a failure gets the real SDK after all."""
    through_the_sdk = anthropic_api.AnthropicBackend.answer

    def answer(backend, request):
        if api.may_fail() or any(os.environ.get(name) != value for name, value in api.env.items()):
            return through_the_sdk(backend, request)
        fault, text = api.respond(json.loads(json.dumps(backend.parameters(request))))
        assert fault.status == 200, fault.message
        return anthropic_api.Reply(json.loads(text), anthropic_api.Usage(INPUT_TOKENS, 0, 0, OUTPUT_TOKENS))

    monkeypatch.setattr(anthropic_api.AnthropicBackend, "answer", answer)
