"""Writes files durably and privately, and takes locks between processes."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dream.util.errors import DreamError
from dream.util.text import digest

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
_SCRATCH = ".dream-*.tmp"
_PAUSES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


def make_private_folder(folder: Path) -> None:
    """Create the folder and its missing parents for this user alone."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=PRIVATE_FOLDER, exist_ok=True)


def write_private(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    make_private_folder(path.parent)
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    replace_file(path, data, PRIVATE_FILE, durable=durable)


def open_private(path: Path) -> BinaryIO:
    return _create(path, PRIVATE_FILE)


def replace_file(path: Path, data: bytes, mode: int | None, *, durable: bool = True) -> None:
    """Write beside the target and rename, so that no reader or crash ever sees half a file."""
    scratch = path.with_name(_SCRATCH.replace("*", os.urandom(6).hex()))
    try:
        _write_scratch(scratch, path, data, mode, durable=durable)
        _rename(scratch, path, durable=durable)
    except BaseException:
        with suppress(OSError):
            remove_file(scratch)
        raise


def stage(path: Path, data: bytes, mode: int | None) -> None:
    """Do the half of `replace_file` that needs space and permission. Only the holder of a lock may stage a file."""
    unstage(path)
    _write_scratch(_staged(path), path, data, mode, durable=True)


def put_in_place(path: Path) -> None:
    _rename(_staged(path), path, durable=True)


def is_staged(path: Path) -> bool:
    """Return whether a staged file is waiting. After a crash, that means it was never put in place."""
    return os.path.lexists(_staged(path))


def unstage(path: Path) -> None:
    if is_staged(path):
        remove_file(_staged(path))


def remove_file(path: Path) -> None:
    _change(path, lambda: path.unlink(missing_ok=True))
    _sync_folder(path.parent)


def remove_scratch_files(folder: Path) -> None:
    """Remove what a killed write left behind."""
    for scratch in folder.glob(_SCRATCH):
        remove_file(scratch)


def remove_empty_folders(folders: Sequence[str | Path]) -> None:
    """Remove the folders that are empty. They must be given outermost first."""
    for folder in reversed(folders):
        with suppress(OSError):
            os.rmdir(folder)


def read_or_none(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def mode_of(path: Path) -> int | None:
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else None


def is_read_only(path: Path) -> bool:
    """Return whether the file's mode forbids writing. Neither root nor a rename into its place would be stopped."""
    mode = mode_of(path)
    return mode is not None and not mode & 0o222


class _Busy(DreamError):
    """Another process holds the lock."""


@contextmanager
def exclusively(lock_file: Path, if_busy: str, seconds: float = 60) -> Iterator[None]:
    """Hold a lock, which a thread may take again. The system frees it if its holder dies, so it is never stale."""
    from filelock import FileLock, Timeout

    make_private_folder(lock_file.parent)
    lock = FileLock(lock_file, mode=PRIVATE_FILE, is_singleton=True)
    try:
        lock.acquire(seconds)
    except Timeout:
        raise _Busy(if_busy, "Try again when it ends.") from None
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
    except _Busy:
        return True


def _staged(path: Path) -> Path:
    return path.with_name(_SCRATCH.replace("*", digest(path.name, 12)))


def _write_scratch(scratch: Path, target: Path, data: bytes, mode: int | None, *, durable: bool) -> None:
    with _naming(target), _create(scratch, 0o666 if mode is None else mode) as file:
        file.write(data)
        if durable:
            file.flush()
            _sync(file.fileno())
    if sys.platform != "win32" and os.geteuid() == 0:
        with suppress(OSError):  # Under sudo or in a container, the file stays its owner's.
            owner = (target if target.exists() else target.parent).stat()
            if owner.st_uid:
                os.chown(scratch, owner.st_uid, owner.st_gid, follow_symlinks=False)
    if mode is not None:
        with suppress(OSError):  # FAT and many network shares have no modes.
            scratch.chmod(mode)


def _rename(scratch: Path, target: Path, *, durable: bool) -> None:
    with _naming(target):
        _change(target, lambda: os.replace(scratch, target))
    if durable:
        _sync_folder(target.parent)


def _change(path: Path, change: Callable[[], None]) -> None:
    """Retry a change on Windows, which will not touch a read-only file, nor one that another program has open."""
    if sys.platform == "win32":
        for pause in _PAUSES:
            with suppress(PermissionError):
                return change()
            with suppress(OSError):
                path.chmod(stat.S_IREAD | stat.S_IWRITE)
            time.sleep(pause)
    return change()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make an error name the file that the user knows, and not its scratch copy."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise


def _sync(handle: int) -> None:
    os.fsync(handle)
    if sys.platform == "darwin":  # Its fsync stops at the drive's cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)


def _sync_folder(folder: Path) -> None:
    """Sync a folder where that can be done. Windows and many network shares do not allow it."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _create(path: Path, mode: int) -> BinaryIO:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    return os.fdopen(os.open(path, flags, mode), "wb")
