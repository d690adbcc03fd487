"""Reads and writes the versioned JSON files that dream stores, and reads TOML settings."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec
import orjson

from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.files import write_private
from dream.util.text import with_newlines

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TOMLDecodeError = tomllib.TOMLDecodeError


class Record(Protocol):
    VERSION: ClassVar[int]


R = TypeVar("R", bound=Record)


def plain(value: object) -> Any:
    """Return the value as dicts, lists and scalars."""
    return msgspec.to_builtins(value)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Return plain data with every string changed."""
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def to_json(value: object) -> bytes:
    options, content = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE, plain(value)
    try:
        return orjson.dumps(content, option=options)
    except orjson.JSONEncodeError:  # A stray byte, as in a file's name, is no valid UTF-8.
        return orjson.dumps(map_strings(content, lambda text: text.encode("utf-8", "replace").decode()), option=options)


def save(path: Path, record: Record, *, durable: bool = True) -> None:
    """Save a record. Without `durable` the file is still never half written, but a power cut may lose it."""
    write_private(path, encoded(record), durable=durable)


def encoded(record: Record) -> bytes:
    return to_json({"version": record.VERSION, **plain(record)})


def load(path: Path, kind: type[R], hint: str) -> R:
    """Read a record; `hint` says what to do if it is damaged."""
    try:
        content = orjson.loads(decode(path.read_bytes())[0])
        version = content.get("version") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise DreamError(f"{path} is damaged: it has no format version.", hint)
        require_readable(str(path), version, kind)
        return msgspec.convert(content, kind)
    except FileNotFoundError:
        raise DreamError(f"{path} is missing.", hint) from None
    except (orjson.JSONDecodeError, msgspec.ValidationError) as error:
        raise DreamError(f"{path} is damaged: {error}.", hint) from None


def require_readable(name: str, version: int, kind: type[Record]) -> None:
    if version > kind.VERSION:
        raise DreamError(
            f"{name} is in format {version}; this dream reads up to {kind.VERSION}.",
            "Upgrade dream to the release that wrote it.",
        )


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(with_newlines(decode(path.read_bytes())[0]))
