"""dream's own folders. An XDG variable counts on every system, and else the system's usual place does."""

import os
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path, user_config_path, user_state_path


def state_home() -> Path:
    return _folder("XDG_STATE_HOME", user_state_path)


def config_home() -> Path:
    return _folder("XDG_CONFIG_HOME", user_config_path)


def cache_home() -> Path:
    return _folder("XDG_CACHE_HOME", user_cache_path)


def _folder(variable: str, usual: Callable[..., Path]) -> Path:
    chosen = os.environ.get(variable, "")
    return Path(chosen) / "dream" if os.path.isabs(chosen) else usual("dream", appauthor=False)
