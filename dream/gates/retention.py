"""How long each harness keeps a transcript that is no longer written to."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dream.sources.protocol import harness_home
from dream.workspace.agent_settings import claude_setting, settings_in

_USUAL_DAYS = 30
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


def days_kept(harness: str, project: Path) -> float | None:
    """None where the harness deletes nothing."""
    return _RETENTION[harness](project) if harness in _RETENTION else None


def _claude_code(project: Path) -> float | None:
    chosen = claude_setting(project, "cleanupPeriodDays")
    return next((days for days in chosen if isinstance(days, int | float) and days > 0), _USUAL_DAYS)


def _gemini(project: Path) -> float | None:
    chosen: dict[str, Any] = {}
    for folder in (harness_home("GEMINI_CLI_HOME", ""), project):
        general = settings_in(folder / ".gemini" / "settings.json").get("general")
        if isinstance(general, dict) and isinstance(general.get("sessionRetention"), dict):
            chosen |= general["sessionRetention"]
    if chosen.get("enabled") is False:
        return None
    age = re.fullmatch(r"(\d{1,6})([hdwm])", str(chosen.get("maxAge")))
    return int(age[1]) * _DAYS_IN[age[2]] if age else _USUAL_DAYS


_RETENTION: dict[str, Callable[[Path], float | None]] = {"claude-code": _claude_code, "gemini": _gemini}
