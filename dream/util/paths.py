"""Works out where a path really leads, and where dream's own folders are."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path, user_config_path, user_state_path

from dream.util.text import nfc


def resolved(path: Path | str) -> Path:
    """Follow symlinks; unlike Path.resolve, a loop of them raises nothing."""
    return Path(os.path.realpath(path))


def as_on_disk(path: Path) -> Path:
    """Resolve a path and spell it as its folders list it. macOS and Windows open other cases and accent forms."""
    path = resolved(path)
    place = Path(path.anchor)
    for name in path.parts[1:]:
        place /= _listed_name(place, name)
    return place


def is_within(path: Path, folder: Path) -> bool:
    return resolved(path).is_relative_to(resolved(folder))


def bundled(name: str) -> Path:
    """Return a top-level folder of the repository, which a wheel carries inside the package."""
    package = Path(__file__).resolve().parent.parent
    packaged = package / "bundled" / name
    return packaged if packaged.is_dir() else package.parent / name


def state_home() -> Path:
    return _folder("XDG_STATE_HOME", user_state_path)


def config_home() -> Path:
    return _folder("XDG_CONFIG_HOME", user_config_path)


def cache_home() -> Path:
    return _folder("XDG_CACHE_HOME", user_cache_path)


def _listed_name(folder: Path, name: str) -> str:
    with suppress(OSError):
        may_differ = not name.isascii() or (name.swapcase() != name and (folder / name.swapcase()).exists())
        if may_differ and (folder / name).exists() and name not in (names := os.listdir(folder)):
            return next((listed for listed in names if nfc(listed).casefold() == nfc(name).casefold()), name)
    return name


def _folder(variable: str, usual: Callable[..., Path]) -> Path:
    """Return dream's folder under an XDG variable, which counts on every system, or else in the usual place."""
    chosen = os.environ.get(variable, "")
    return Path(chosen) / "dream" if os.path.isabs(chosen) else usual("dream", appauthor=False)
