"""Calls `bd`, the beads command line, on one named database and no other."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from dream.redact.redactor import in_brief
from dream.util.errors import DreamError
from dream.util.paths import config_home, resolved

MEMORY = "memory."
"""A memory is the key-value row of this prefix and its key."""
_SECONDS = 120
_OTHER_DESTINATIONS = ("BEADS_DB", "BD_DB")
_LONGEST_HOOK_OUTPUT = 10_000
"""Of more than this, Claude Code gives its model only a short preview."""
_PRIMES_OWN_TEXT = 5_700
"""This is its longest form, for a repository with a remote."""
_PRIMES_HEADING = 300


class Bd:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def require_destination(self) -> None:
        """Check that bd answers for this folder. If it holds no database, bd silently uses the nearest one above."""
        found = self._object(self._run("--readonly", "--json", "where")).get("path")
        if not isinstance(found, str) or resolved(self.folder.parent / found) != resolved(self.folder):
            raise DreamError(
                f"bd answers for {found}, not for {self.folder}. Nothing was read or written.",
                "`bd where` shows which database it uses; name that folder with --store if it is the one you mean.",
            )

    def rows(self) -> dict[str, str]:
        """Return every row, memories included. Unlike `bd memories`, this hides none behind `schema_version`."""
        listed = self._object(self._run("--readonly", "--json", "kv", "list"))
        return {key: value for key, value in listed.items() if isinstance(value, str)}

    def memory(self, key: str) -> str | None:
        result = self._run("--readonly", "--json", "recall", "--", key)
        answer = _parsed(result.stdout) or {}
        return None if answer.get("found") in (False, "false") else str(self._object(result).get("value", ""))

    def put(self, row: str, value: str | None) -> None:
        """Set a row, or with None remove it. From 1.1.0 `kv` does not take the rows of memories."""
        key = row.removeprefix(MEMORY)
        if key != row:
            arguments = ["forget", "--", key] if value is None else ["remember", f"--key={key}", "--", value]
        else:
            arguments = ["kv", "clear", "--", row] if value is None else ["kv", "set", "--", row, value]
        self._output(self._run("--json", *arguments))

    def prime_files(self) -> list[Path]:
        """Return the files that can replace `bd prime`'s own text, of which the first counts.

        bd 1.3 prints the memories after that file. Up to 1.1 it printed the file alone.
        """
        homes = (os.environ.get("APPDATA"), str(config_home().parent))  # Go keeps a user's settings there.
        files = (self.folder / "PRIME.md", *(Path(home, "beads", "PRIME.md") for home in homes if home))
        return list(filter(os.path.isfile, files))

    def room_in_prime(self) -> int:
        """Return how many characters of memories `bd prime` can add to its own text, and still arrive whole."""
        own = _PRIMES_OWN_TEXT
        with suppress(OSError, IndexError):
            own = len(self.prime_files()[0].read_text("utf-8", "replace"))
        return max(0, _LONGEST_HOOK_OUTPUT - _PRIMES_HEADING - own)

    def cap(self, name: str) -> float:
        """Return the limit that a setting such as `prime.max-memories` sets. An older bd knows none."""
        answer = _parsed(self._run("--readonly", "--json", "config", "get", name).stdout) or {}
        value = str(answer.get("value"))
        return (int(value) if value.isdecimal() else 0) or float("inf")

    def export(self) -> bytes:
        return self._output(self._run("--readonly", "export"))

    def _run(self, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
        if not self.folder.is_dir():
            raise DreamError(f"{self.folder} is not a beads store: there is no such folder.", "Check --store.")
        environment = {name: value for name, value in os.environ.items() if name not in _OTHER_DESTINATIONS}
        try:
            return subprocess.run(
                ["bd", "--sandbox", *arguments],  # --sandbox turns off the automatic push.
                cwd=self.folder.parent,
                env=environment | {"BEADS_DIR": str(self.folder), "BD_DISABLE_METRICS": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise self._failure(f"no answer in {_SECONDS} seconds") from None
        except OSError as error:
            raise DreamError(
                f"{self.folder} is a beads database, and `bd` cannot be run: {error.strerror}.",
                "Put beads' `bd` on PATH, or name a Markdown store with --store.",
            ) from None

    def _output(self, result: "subprocess.CompletedProcess[bytes]") -> bytes:
        if result.returncode:
            errors = ((_parsed(stream) or {}).get("error") for stream in (result.stdout, result.stderr))
            said = next(filter(None, errors), None) or (result.stderr or result.stdout).decode("utf-8", "replace")
            raise self._failure(str(said) or f"exit status {result.returncode}")
        return result.stdout

    def _object(self, result: "subprocess.CompletedProcess[bytes]") -> dict[str, Any]:
        answer = _parsed(self._output(result))
        if answer is None:
            raise self._failure("its answer is not a JSON object")
        return answer

    def _failure(self, cause: str) -> DreamError:
        return DreamError(
            f"bd failed on {self.folder}: {in_brief(cause)}.",
            f"Run `bd doctor` in {self.folder.parent}, then try again.",
        )


def _parsed(output: bytes) -> dict[str, Any] | None:
    """Return the JSON object in bd's output, taken out of its envelope if it has one."""
    try:
        answer = orjson.loads(output)
    except orjson.JSONDecodeError:
        return None
    if isinstance(answer, dict) and "schema_version" in answer and isinstance(answer.get("data"), dict):
        answer = answer["data"]
    return answer if isinstance(answer, dict) else None
