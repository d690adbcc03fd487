"""Settings that the agents themselves keep. What is wrong with such a file is for its agent to say."""

from pathlib import Path
from typing import Any

from dream.sources import claude_code
from dream.sources.jsonl import parse_leniently

CLAUDE_PROJECT_FILES = (".claude/settings.local.json", ".claude/settings.json")


def settings_in(path: Path) -> dict[str, Any]:
    try:
        return parse_leniently(path.read_bytes())
    except (OSError, ValueError):
        return {}


def claude_setting(project: Path, name: str) -> list[Any]:
    """Its values, the one that counts first."""
    files = [*(project / file for file in CLAUDE_PROJECT_FILES), claude_code.root() / "settings.json"]
    return [settings[name] for settings in map(settings_in, files) if name in settings]
