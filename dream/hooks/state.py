"""Between calls the hook remembers whom it asked and briefed, its last error, and when it had nothing to say."""

import json
import os
import sys
import time
import zlib

from dream.util.system import stamp

_VERSION = 1
_SILENCE_SECONDS = 600
_SAME_START = 10
"""Hooks of one start answer within so many seconds of each other. Two compactions lie further apart."""
_KEPT_SECONDS = 180 * 86_400


def has_asked(session: str) -> bool:
    return os.path.exists(_path("asked", session))


def claim_question(session: str) -> bool:
    return _claim(_path("asked", session), "", _KEPT_SECONDS)


def claim_briefing(session: str, occasion: str) -> bool:
    return _claim(_path("briefed", session), occasion, _SAME_START)


def _claim(path: str, occasion: str, seconds: float) -> bool:
    """Return True to the first caller on an occasion, as the plugin's hook and an installed one run side by side."""
    from pathlib import Path

    from dream.util.files import exclusively

    with exclusively(Path(_folder(), "claims.lock"), "Another hook is stuck.", seconds=5):
        last = _load(path)
        if last.get("occasion") == occasion and _is_recent(last, seconds):
            return False
        _save(path, {"occasion": occasion, "time": time.time()})
    return True


def remember_silence(question: str, watched: dict[str, str]) -> None:
    """Record that there was nothing to say. That stands for a few minutes, unless a watched path changes."""
    _save(_path("silent", question), {"question": question, "time": time.time(), "watched": watched})


def is_still_silent(question: str) -> bool:
    record = _load(_path("silent", question))
    watched = record.get("watched")
    if record.get("question") != question or not isinstance(watched, dict):
        return False
    return _is_recent(record, _SILENCE_SECONDS) and all(stamp(path) == old for path, old in watched.items())


def record_error(message: str, directory: str) -> None:
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    _save(os.path.join(_folder(), "error.json"), {"time": moment, "directory": directory, "message": message[:600]})


def last_error() -> dict[str, str] | None:
    record = _load(os.path.join(_folder(), "error.json"))
    return {key: str(record.get(key, "")) for key in ("time", "directory", "message")} if record else None


def _is_recent(record: dict[str, object], seconds: float) -> bool:
    since = record.get("time")
    return isinstance(since, float) and 0 <= time.time() - since < seconds


def _folder() -> str:
    """Return `state_home()/hook`, without that function's imports where the platform allows."""
    chosen = os.environ.get("XDG_STATE_HOME", "")
    if os.path.isabs(chosen):
        return os.path.join(chosen, "dream", "hook")
    if sys.platform == "linux" and not chosen:
        return os.path.expanduser("~/.local/state/dream/hook")
    from dream.util.paths import state_home

    return str(state_home() / "hook")


def _path(kind: str, name: str) -> str:
    """Return the file for a name, which comes from a payload and so must not choose the path."""
    plain = "".join(character for character in name if character.isascii() and character.isalnum())
    return os.path.join(_folder(), kind, f"{plain[-80:]}-{zlib.crc32(name.encode('utf-8', 'replace')):08x}")


def _save(path: str, record: dict[str, object]) -> None:
    """Write a record, and remove the expired ones beside it."""
    from contextlib import suppress
    from pathlib import Path

    from dream.util.files import write_private

    write_private(Path(path), json.dumps({"version": _VERSION, **record}), durable=False)
    for old in Path(path).parent.iterdir():
        with suppress(OSError):
            if old.is_file() and time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()


def _load(path: str) -> dict[str, object]:
    """Read a record. Nothing here is precious, so a damaged or newer file reads as none."""
    try:
        with open(path, "rb") as file:
            record = json.loads(file.read())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and record.get("version") == _VERSION else {}
