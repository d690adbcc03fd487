"""A note's fields and live text. Most notes are plain enough for one pattern, at a quarter of the parser's time."""

import re

from dream.base.text import one_line, with_newlines
from dream.store.note import parse_note

# Fields of one line each, at the top level or under a last bare key such as `metadata:`.
_FIELD = r"""[\w-]+: (?:[^\s"'|>\[{#-][^\r\n#]*|"[^"\\\r\n]*")\n"""
_PLAIN_FRONT = re.compile(rf"---\n((?:{_FIELD})+(?:[\w-]+:\n(?:  {_FIELD})+)?)---\n")


def skim(path: str, text: str) -> tuple[dict[str, str], str]:
    """Of two fields with one name, the less indented counts, and then the first."""
    front = _PLAIN_FRONT.match(text)
    if front and not ("##" in text and "history" in text.lower()):
        lines = (line.partition(":") for line in front[1].split("\n")[-2::-1])
        fields = {name.lstrip().lower(): _unquoted(one_line(value)) for name, _, value in lines}
        return fields, with_newlines(text[front.end() :])
    note = parse_note(path, text)
    return {field.key.lower(): note.front.get(field.key) for field in note.front.fields}, with_newlines(note.live)


def _unquoted(value: str) -> str:
    return value[1:-1] if value.startswith('"') else value
