"""Runs git with fixed arguments, never through a shell."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from dream.util.text import nfc

# A git hook sets these for its own repository, which need not be the one that we ask about.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_SETTINGS = ("core.fsmonitor=false", "core.quotePath=false", "log.showSignature=false", "color.ui=false")


def run_git(folder: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(_command(folder, arguments), env=_environment(), input=stdin, capture_output=True)


def stream_git(folder: Path, separator: bytes, *arguments: str) -> Iterator[bytes]:
    """Yield output that may not fit in memory, piece by piece. Raise CalledProcessError at its end if git died."""
    command, nowhere = _command(folder, arguments), subprocess.DEVNULL
    with subprocess.Popen(command, env=_environment(), stdin=nowhere, stdout=subprocess.PIPE, stderr=nowhere) as git:
        rest = b""
        while git.stdout and (block := git.stdout.read(max(1 << 20, len(rest)))):
            *pieces, rest = (rest + block).split(separator)
            yield from pieces
        yield rest
    if git.returncode not in (0, 1):  # A search that finds nothing exits with 1.
        raise subprocess.CalledProcessError(git.returncode, "git")


def ask_git(folder: Path, *arguments: str) -> str | None:
    """Return git's output, or None where it fails or is not installed."""
    output = ask_git_for_bytes(folder, *arguments)
    return None if output is None else output.decode("utf-8", "replace")


def ask_git_for_bytes(folder: Path, *arguments: str) -> bytes | None:
    try:
        result = run_git(folder, *arguments)
    except (OSError, ValueError):
        return None
    return result.stdout if result.returncode == 0 else None


def git_root(folder: Path) -> Path | None:
    """Return the top of the checkout that holds the folder. Most stores lie in none, which needs no call to git."""
    real = Path(os.path.realpath(folder))
    if not any(os.path.lexists(above / ".git") for above in (real, *real.parents)):
        return None
    answer = ask_git(folder, "rev-parse", "--show-toplevel")
    return Path(answer.rstrip("\r\n")) if answer else None


def main_checkout_of(root: Path) -> Path:
    """Return the checkout of which `root` is a worktree, or else `root` itself."""
    shared = ask_git(root, "rev-parse", "--git-common-dir") if (root / ".git").is_file() else None
    folder = Path(os.path.realpath(root / shared.rstrip("\r\n"))) if shared else root
    return folder.parent if folder.name == ".git" else root


def why_no_git(folder: Path) -> str:
    """Return the reason why `git_root` finds nothing."""
    try:
        said = run_git(folder, "rev-parse", "--show-toplevel").stderr
    except OSError:
        return "git is not installed, or not on PATH"
    if b"safe.directory" in said:
        return f"git does not trust {folder}, which another user owns (see its `safe.directory` setting)"
    return f"{folder} is not a git repository"


def last_commit_times(folder: Path, pathspec: str, *more: str) -> dict[str, int]:
    """Return when each file was last committed, in seconds since 1970, by its path from the folder."""
    options = ("-z", "--name-only", "--relative", "--no-renames", "--format=%x01%at", *more)
    times: dict[str, int] = {}
    for commit in nfc(ask_git(folder, "log", *options, "--", pathspec) or "").split("\0\x01"):
        time, *names = commit.lstrip("\x01").split("\0")
        for name in filter(None, names):
            times.setdefault(name.removeprefix("\n"), int(time or 0))
    return times


def literal(path: str) -> str:
    """Return a pathspec that matches only this path."""
    return f":(literal){path}"


def _command(folder: Path, arguments: tuple[str, ...]) -> list[str]:
    return ["git", *(part for setting in _SETTINGS for part in ("-c", setting)), "-C", str(folder), *arguments]


def _environment() -> dict[str, str]:
    kept = {key: value for key, value in os.environ.items() if key not in _REDIRECTS}
    return kept | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
