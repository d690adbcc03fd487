"""Everything that reaches the terminal goes through here, so no text from a file can steer it."""

import os
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

import click

from dream.util.errors import Declined, DreamError
from dream.util.system import is_closed_pipe, is_terminal
from dream.util.text import escape_controls, printable

_DIFF_STYLES: dict[str | tuple[str, ...], dict[str, Any]] = {
    ("+++ b/", "--- a/", "+++ /dev/null", "--- /dev/null"): {"bold": True},
    "@@": {"fg": "cyan"},
    "+": {"fg": "green"},
    "-": {"fg": "red"},
}


def show(text: str = "", *, err: bool = False, **style: Any) -> None:
    text = printable(text)
    _echo(click.style(text, **style) if style and not os.environ.get("NO_COLOR") else text, err=err)


def _echo(text: str | bytes, *, err: bool = False, nl: bool = True) -> None:
    try:
        click.echo(text, err=err, nl=nl)
    except OSError as error:
        give_up_on_output(error, err=err)


def flush_questions() -> None:
    """Flush standard error. A question that click left unsent in a closed pipe would make Python exit with 120."""
    _echo("", err=True, nl=False)


def give_up_on_output(error: OSError, *, err: bool = False) -> None:
    """Discard further output. A reader that has seen enough, such as `head`, must not change the outcome."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
    if not (err or is_closed_pipe(error)):
        raise DreamError(f"Cannot print to standard output: {error.strerror}.", "Check where it is redirected to.")


def show_wrapped(text: str, indent: str = "", hanging: str = "", **style: Any) -> None:
    """Wrap the text for a person, and leave it whole for a pipe."""
    if is_terminal(sys.stdout):
        width = min(shutil.get_terminal_size().columns or 80, 120)
        lines = textwrap.wrap(
            text,
            width,
            initial_indent=indent,
            subsequent_indent=indent + hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        show("\n".join(lines), **style)
    else:
        show(indent + text, **style)


def show_diff_line(line: str, indent: str = "") -> None:
    show(indent + line, **next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), {}))


def show_json(value: object) -> None:
    from dream.util.records import to_json

    show_encoded_json(to_json(value))


def show_encoded_json(json: bytes) -> None:
    """Print JSON as UTF-8, whatever the locale."""
    _echo(escape_controls(json.decode()).encode(), nl=False)


def short_path(path: Path) -> str:
    """Return the path relative to the working directory if it lies below it, so that editors can follow it."""
    return str(path).removeprefix(os.getcwd() + os.sep)


def is_attended() -> bool:
    return is_terminal(sys.stdin)


class Terminal:
    """The terminal is the `Console` through which a command's work talks to its user."""

    def __init__(self, yes: bool = False, *, keeps_stdout_free: bool = False) -> None:
        self._yes, self._diff_to_stderr = yes, keeps_stdout_free

    def say(self, message: str) -> None:
        show(message, err=True)

    def show_diff(self, diff: str) -> None:
        if not diff:
            return
        if self._diff_to_stderr:
            self.say(diff)
            return
        for line in diff.removesuffix("\n").split("\n"):
            show_diff_line(line)

    def offer(self, question: str) -> bool:
        return not self._yes and is_attended() and click.confirm(printable(question), err=True)

    def require_yes(self, question: str) -> None:
        if self._yes:
            return
        if not is_attended():
            raise DreamError(
                f"There is no terminal to ask: {question} Nothing was sent or written.",
                "Pass --yes to agree.",
            )
        if not click.confirm(printable(question), err=True):
            raise Declined("Nothing was sent or written.")
