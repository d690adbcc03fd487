"""Locks between processes. The system frees one whose holder dies, so none is ever stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dream.base.errors import DreamError
from dream.base.files import PRIVATE_FILE, make_private_folder


class Busy(DreamError):
    pass


@contextmanager
def exclusively(lock_file: Path, if_busy: str, seconds: float = 60) -> Iterator[None]:
    """A thread may take a lock again that it holds."""
    from filelock import FileLock, Timeout

    make_private_folder(lock_file.parent)
    lock = FileLock(lock_file, mode=PRIVATE_FILE, is_singleton=True)
    try:
        lock.acquire(seconds)
    except Timeout:
        raise Busy(if_busy, "Try again when it ends.") from None
    try:
        yield
    finally:
        lock.release()


def is_held_elsewhere(lock_file: Path) -> bool:
    if not lock_file.exists():
        return False
    try:
        with exclusively(lock_file, "", seconds=0):
            return False
    except Busy:
        return True
