"""The `claude` and `codex` back ends share this way to run a coding agent in isolation and to word its failures."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec

from dream.llm.protocol import BackendOptions, RequestFailed
from dream.redact.redactor import in_brief
from dream.util.errors import AwaitingAnswers, DreamError
from dream.util.shell import command_line

E = TypeVar("E")
QUESTION_SECONDS = 4.0
CALL_SECONDS = 20 * 60.0
# These tell a program that it runs inside a session, as dream itself may.
_SESSION_MARKS = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_PROJECT_DIR", "OLDPWD")


@dataclass(frozen=True)
class Output:
    status: int
    stdout: str
    stderr: str

    def events(self, kind: type[E]) -> list[E]:
        """Return the printed lines that are JSON of this kind. A launcher may print others."""
        events = []
        for line in self.stdout.split("\n"):
            with suppress(msgspec.DecodeError):
                events.append(msgspec.json.decode(line, type=kind))
        return events


@dataclass(frozen=True)
class Login:
    is_usable: bool
    state: str
    """The state completes a sentence that opens with the program's name."""
    bills_by_token: bool = False
    """This is also set where it is not known, so that a cap is never dropped in silence."""
    remedy: str = ""
    """With a remedy, it is certain that no call may be made until that is done."""


@dataclass(frozen=True)
class Program:
    name: str
    path: str

    @classmethod
    def find(cls, name: str) -> "Program | None":
        path = shutil.which(name)
        return cls(name, os.path.abspath(path)) if path else None

    @classmethod
    def require(cls, name: str) -> "Program":
        if program := cls.find(name):
            return program
        raise DreamError(
            f"The `{name}` back end needs the `{name}` program, which is not on PATH.",
            "Install it and log in, or choose another --backend; `rules` needs nothing.",
        )

    def ask_once(self, *arguments: str, **variables: str) -> Output | None:
        """Ask a question that needs no model, once a process. Return None if no answer comes in a few seconds."""
        return _cached_answer(self, arguments, frozenset((os.environ | variables).items()))

    def ask(self, arguments: Sequence[str], variables: Mapping[str, str], seconds: float) -> Output | None:
        try:
            with empty_folder() as folder:
                return self._run(arguments, folder, "", variables, seconds)
        except (OSError, subprocess.TimeoutExpired):
            return None

    def call(self, arguments: Sequence[str], folder: Path, prompt: str, variables: Mapping[str, str]) -> Output:
        try:
            return self._run(arguments, folder, prompt, variables, CALL_SECONDS)
        except subprocess.TimeoutExpired:
            # Not transient: each new try could take as long, and draw as much.
            cause = f"`{self.name}` gave no answer in {CALL_SECONDS / 60:g} minutes"
            raise RequestFailed("rejected", cause, is_unmetered=True) from None
        except OSError as error:
            raise self.unusable(f"cannot be started ({error.strerror})", "Install it again.") from None

    def unusable(self, cause: str, hint: str) -> DreamError:
        return DreamError(f"`{self.name}` {cause}. The store is untouched.", hint)

    def without_login(self, said: str, login_command: str) -> DreamError:
        hint = f"Run `{login_command}`, or correct the API key that it uses."
        return self.unusable(f"has no working login ({said})", hint)

    def without_credit(self, said: str) -> DreamError:
        return self.unusable(f"may spend no more ({said})", "Check the account's billing and limits.")

    def without_model(self, said: str) -> DreamError:
        return self.unusable(f"cannot use that model ({said})", "Check --model, and what your plan includes.")

    def too_much_input(self) -> RequestFailed:
        return RequestFailed("too long", f"it is more than `{self.name}` takes in")

    def without_result(self, output: Output) -> Exception:
        """Return the error for a call that ended before the program reported on it."""
        if output.status < 0:
            return RequestFailed("transient", f"`{self.name}` was ended by signal {-output.status}", is_unmetered=True)
        lines = [line for line in output.stderr.splitlines() if not line.startswith("WARNING")]
        said = in_brief(" ".join(lines).strip() or output.stdout) or "it said nothing"
        return self.unusable(
            f"exited with status {output.status} and no result: {said}",
            f"Check that `{self.name}` works by itself, and update it: dream needs the options of a recent version.",
        )

    def paused(self, said: str, options: BackendOptions) -> AwaitingAnswers:
        command = command_line(["dream", "run", "--backend", self.name, "--out", options.run_folder])
        model = " and the same model" if options.model else ""
        return AwaitingAnswers(
            f"Paused at your plan's limit. `{self.name}` says: {in_brief(said)}",
            f"The answers so far are saved. Once the limit resets, go on with `{command}`{model}.",
        )

    def _run(
        self, arguments: Sequence[str], folder: Path, stdin: str, variables: Mapping[str, str], seconds: float
    ) -> Output:
        environment = {**os.environ, **variables, "PWD": str(folder)}
        # Files, not pipes: a child that outlived the program would hold a pipe open.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(stdin.encode("utf-8", "replace"))
            given.seek(0)
            process = subprocess.Popen(
                [self.path, *arguments],
                cwd=folder,
                env={name: value for name, value in environment.items() if name not in _SESSION_MARKS},
                stdin=given,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            try:
                status = process.wait(seconds)
            except BaseException:
                _kill(process)
                raise
            out.seek(0)
            err.seek(0)
            return Output(status, out.read().decode("utf-8-sig", "replace"), err.read().decode("utf-8", "replace"))


@contextmanager
def empty_folder() -> Iterator[Path]:
    """Yield a private folder that holds no project's settings or instructions."""
    with tempfile.TemporaryDirectory(prefix="dream-call-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@lru_cache(maxsize=8)
def _cached_answer(
    program: Program, arguments: tuple[str, ...], variables: frozenset[tuple[str, str]]
) -> Output | None:
    return program.ask(arguments, dict(variables), QUESTION_SECONDS)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Kill the process with its children, since an npm package's command is only a launcher."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
