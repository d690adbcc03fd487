"""Writes sessions in the harnesses' formats. A step is a string from the owner, or one of the helpers here."""

import json
import re
import sys
from datetime import datetime, timedelta

from dream.schema.corpus import parse_unit

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def agent(text):
    return [{"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}]


def user(content, **fields):
    return [{"type": "user", "message": {"content": content}, **fields}]


def tool(name, arguments, output, failed=False, **fields):
    call = {"type": "tool_use", "id": "call", "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "call", "content": output, "is_error": failed}
    return [{"type": "assistant", "message": {"content": [call]}}, *user([result], **fields)]


def shell(command, output="", failed=False):
    return tool("Bash", {"command": command}, output, failed)


def claude_code(name, steps, day, **fields):
    records, parent = [], None
    rows = (row for step in steps for row in (user(step) if isinstance(step, str) else step))
    for number, row in enumerate(rows):
        time = datetime.fromisoformat(f"{day}T09:00:00") + timedelta(seconds=20 * number)
        place = {"uuid": f"{name}-{number}", "parentUuid": parent, "timestamp": f"{time.isoformat()}.000Z"}
        records.append({"sessionId": name, "gitBranch": "main", **place, **fields, **row})
        parent = records[-1]["uuid"]
    return records


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zstd_frames(records):
    """One checksummed frame a record, as DeepSeek Harness writes them."""
    options = {zstd.CompressionParameter.checksum_flag: 1}
    return [zstd.compress(as_lines([record]).encode(), options=options) for record in records]


def folder_key(project, harness):
    """The name that DeepSeek Harness or pi gives a project's folder. They differ only after a drive letter."""
    return "--" + re.sub(r"[/\\:]+" if harness == "dsh" else r"[/\\:]", "-", str(project).removeprefix("/")) + "--"


def said_by(corpus, speaker):
    return [passage.text for passage in parse_unit(corpus) if passage.speaker == speaker]
