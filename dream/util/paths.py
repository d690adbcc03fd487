"""Works out where a path really leads, and where dream's own folders are."""

import os
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path, user_config_path, user_state_path


def resolved(path: Path | str) -> Path:
    """Follow symlinks; unlike Path.resolve, a loop of them raises nothing."""
    return Path(os.path.realpath(path))


def as_on_disk(path: Path) -> Path:
    """Resolved, and spelled as its folders list it: macOS and Windows also open it in another case or accent form."""
    path = resolved(path)
    place = Path(path.anchor)
    for name in path.parts[1:]:
        place /= _listed_name(place, name)
    return place


def _listed_name(folder: Path, name: str) -> str:
    def loosely(text: str) -> str:
        return unicodedata.normalize("NFC", text).casefold()

    with suppress(OSError):
        may_differ = not name.isascii() or (name.swapcase() != name and (folder / name.swapcase()).exists())
        if may_differ and (folder / name).exists() and name not in (names := os.listdir(folder)):
            return next((listed for listed in names if loosely(listed) == loosely(name)), name)
    return name


def is_within(path: Path, folder: Path) -> bool:
    return resolved(path).is_relative_to(resolved(folder))


def bundled(name: str) -> Path:
    """A top-level folder of the repository, which a wheel carries inside the package."""
    package = Path(__file__).resolve().parent.parent
    packaged = package / "bundled" / name
    return packaged if packaged.is_dir() else package.parent / name


def state_home() -> Path:
    return _folder("XDG_STATE_HOME", user_state_path)


def config_home() -> Path:
    return _folder("XDG_CONFIG_HOME", user_config_path)


def cache_home() -> Path:
    return _folder("XDG_CACHE_HOME", user_cache_path)


def _folder(variable: str, usual: Callable[..., Path]) -> Path:
    chosen = os.environ.get(variable, "")
    return Path(chosen) / "dream" if os.path.isabs(chosen) else usual("dream", appauthor=False)
