"""The `agent` back end hands each request as a file to whoever runs dream, so it needs no key."""

import re

import orjson

from dream.llm.protocol import BackendOptions, Reply, Request, RequestFailed, Schema, Traits
from dream.util.encodings import decode
from dream.util.files import PRIVATE_FILE, make_private_folder, write_private
from dream.workspace.run import Run

_HOW_TO_ANSWER = """\
# How to answer

This file holds everything that you need: open no other file and run no command.
Write one JSON object, and nothing else, to this path:

    {path}

Set its `request` to "{id}". It must match this JSON schema:

```json
{schema}
```
"""


class AgentBackend:
    def __init__(self, options: BackendOptions) -> None:
        self.traits = Traits("agent", answers_later=True, uses_allowance=True, jobs=4)
        self._run = Run(options.run_folder)

    def answer(self, request: Request) -> Reply:
        path = self._run.answer_path(request.id)
        make_private_folder(path.parent)
        schema = orjson.dumps(_with_request_id(request.schema, request.id)).decode()
        instructions = _HOW_TO_ANSWER.format(path=path, id=request.id, schema=schema)
        text = f"{request.system}\n\n{request.prompt}\n\n{instructions}"
        write_private(self._run.requests_folder / f"{request.id}.md", text, durable=False)
        if not path.is_file():
            raise RequestFailed("unanswered")
        path.chmod(PRIVATE_FILE)
        written = decode(path.read_bytes())[0].strip()
        try:
            content = orjson.loads(re.sub(r"\A```\w*\s|\s```\Z", "", written))
        except orjson.JSONDecodeError as error:
            raise RequestFailed("invalid", f"it is not JSON ({error})" if written else "it is empty") from None
        if isinstance(content, dict) and content.get("request", request.id) != request.id:
            raise RequestFailed("invalid", f'it answers another request: its `request` is not "{request.id}"')
        return Reply(content)


def _with_request_id(schema: Schema, request_id: str) -> Schema:
    properties = {"request": {"type": "string", "enum": [request_id]}, **schema["properties"]}
    return schema | {"properties": properties, "required": list(properties)}
