"""Runs the real command line inside the test's process, where everything is imported once and not once a command."""

import contextlib
import io
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock


def take_up_time_zone():
    """Windows cannot change a running process's zone."""
    if hasattr(time, "tzset"):
        time.tzset()


@contextlib.contextmanager
def inside(cwd, env):
    before = Path.cwd()
    with contextlib.ExitStack() as undo:
        undo.callback(take_up_time_zone)
        undo.enter_context(mock.patch.dict(os.environ, env, clear=True))
        os.chdir(cwd)
        take_up_time_zone()
        try:
            yield
        finally:
            os.chdir(before)


def run_in_process(arguments, cwd, env):
    from dream.cli.app import run

    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.TextIOWrapper(io.BytesIO(), "utf-8")
    with (
        inside(cwd, env),
        mock.patch.multiple(sys, argv=["dream", *arguments], stdin=io.StringIO()),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            run()
        except SystemExit as stop:
            code = stop.code
    out.flush(), err.flush()
    return SimpleNamespace(
        returncode=code, stdout=out.buffer.getvalue().decode(), stderr=err.buffer.getvalue().decode()
    )
