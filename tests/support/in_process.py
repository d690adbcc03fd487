"""Runs the real command line inside the test's process, where everything is imported once and not once a command."""

import contextlib
import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock


def run_in_process(arguments, cwd, env):
    from dream.cli.app import run

    out, err, before = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.TextIOWrapper(io.BytesIO(), "utf-8"), Path.cwd()
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch.multiple(sys, argv=["dream", *arguments], stdin=io.StringIO()),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        os.chdir(cwd)
        try:
            run()
        except SystemExit as stop:
            code = stop.code
        finally:
            os.chdir(before)
    out.flush(), err.flush()
    return SimpleNamespace(
        returncode=code, stdout=out.buffer.getvalue().decode(), stderr=err.buffer.getvalue().decode()
    )
