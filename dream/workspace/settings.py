"""Reads settings from the user's own config, then from the project's dream.toml.

dream.toml comes with a clone, so it may hold nothing that spends, sends or reaches outside the project.
"""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from dream.schema.spending import Amount, Price
from dream.util.errors import DreamError, suggestion
from dream.util.paths import config_home
from dream.util.records import TOMLDecodeError, read_toml
from dream.util.text import custom_pattern

Positive = Annotated[int, msgspec.Meta(ge=1)]
Days = Annotated[int, msgspec.Meta(ge=0, le=36_500)]
_SMALLEST_UNIT = 2_000
# A model may know further efforts, so only a near miss of these is an error.
_CHOICES = {"provider": ("bedrock", "vertex"), "effort": ("none", "minimal", "low", "medium", "high", "xhigh", "max")}
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list in [brackets]",
    "object": "a table",
}


@dataclass(frozen=True)
class _ProjectSettings:
    store: str = ""
    index_characters: Annotated[int, msgspec.Meta(ge=200)] = 8_500
    index_headings: Positive = 8
    pinned: list[str] = field(default_factory=list)
    redact: list[str] = field(default_factory=list)
    due_sources: Positive = 8
    due_days: Days = 30
    due_expiry_days: Days = 7
    quiet_days: Days = 3
    finish_on_commit: bool = False
    lookups: bool = True


@dataclass(frozen=True)
class Settings(_ProjectSettings):
    backend: str = ""
    model: str = ""
    organizer_model: str = ""
    effort: str = ""
    jobs: Positive | None = None
    keep_runs_days: Positive = 14
    server: str = ""
    context_tokens: Positive | None = None
    provider: Literal["", "bedrock", "vertex"] = ""
    max_units: Annotated[int, msgspec.Meta(ge=0)] | None = None
    max_cost: Amount | None = None
    unit_characters: Annotated[int, msgspec.Meta(ge=_SMALLEST_UNIT)] = 120_000
    prices: dict[str, Price] = field(default_factory=dict)
    former_paths: dict[str, list[str]] = field(default_factory=dict)
    transcripts: dict[str, list[str]] = field(default_factory=dict)


def user_config() -> Path:
    return config_home() / "config.toml"


def load_settings(project_root: Path) -> Settings:
    own = _read(user_config(), {field.name for field in fields(Settings)} - {"store"})
    shared = _read(project_root / "dream.toml", {field.name for field in fields(_ProjectSettings)})
    # A project may keep more back than the user does, never less.
    patterns = own.get("redact", []) + shared.get("redact", [])
    lookups = own.get("lookups", True) and shared.get("lookups", True)
    return msgspec.convert(own | shared | {"redact": patterns, "lookups": lookups}, Settings)


def _read(path: Path, allowed: set[str]) -> dict[str, Any]:
    try:
        table = {key.replace("-", "_"): value for key, value in read_toml(path).items()} if path.is_file() else {}
    except TOMLDecodeError as error:
        hint = "Correct that line."
        if re.search(r"hex value|Unescaped '\\'", str(error)):
            hint = "Put a Windows path or a pattern in 'single quotes', where a backslash is plain text."
        raise DreamError(f"{path} cannot be read: {error}.", hint) from None
    for key, value in table.items():
        if key not in allowed:
            raise _unknown_setting(path, key, allowed)
        _check(path, key, value)
    return table


def _check(path: Path, key: str, value: object) -> None:
    choices = _CHOICES.get(key, ())
    slip = suggestion(value, choices) if isinstance(value, str) and value not in choices else ""
    if slip:
        raise DreamError(f"{path} cannot be read: `{key}` cannot be “{value}”.", slip)
    try:
        for pattern in msgspec.convert({key: value}, Settings).redact:
            custom_pattern(pattern)
    except re.error as error:
        raise DreamError(f"{path} cannot be read: bad pattern in `redact`: {error}.", "Correct it.") from None
    except msgspec.ValidationError as error:
        cause = re.sub(
            r"`(\w+)(?: \| null)?`", lambda kind: _KINDS.get(kind[1], kind[0]), str(error).partition(" - at ")[0]
        )
        hint = f"Choose one of: {', '.join(choices)}." if choices else "Correct that setting, or remove it."
        raise DreamError(f"{path} cannot be read: `{key}` is wrong. {cause}.", hint) from None


def _unknown_setting(path: Path, key: str, allowed: set[str]) -> DreamError:
    if key == "store":
        return DreamError(f"{path} cannot name one store for every project.", "Use --store, or dream.toml.")
    if key in {field.name for field in fields(Settings)}:
        return DreamError(
            f"{path} cannot set `{key}`: that file comes with a clone, and this choice is yours alone.",
            f"Move it to {user_config()}.",
        )
    hint = suggestion(key, allowed) or f"It may set: {', '.join(sorted(allowed))}."
    return DreamError(f"{path} has an unknown setting, `{key}`.", hint)
