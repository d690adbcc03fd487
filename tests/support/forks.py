"""Starts dream as a fork of an interpreter that has imported it already, which spares a process most of its cost.

A fork has its own environment, streams, locks and exit status, and it can be killed. Run as a module, this file is the
interpreter that is forked. It shares nothing with the tests' own process, so no patch and no thread is inherited.
"""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_READ_AT_START = ("PYTHON", "LC_", "LANG")
_LONGEST_REQUEST = 200_000
_server = None


@contextlib.contextmanager
def serving():
    """Let dream be forked meanwhile. Only Linux does it: Windows cannot fork, and macOS's libraries object."""
    global _server
    if sys.platform != "linux":
        yield
        return
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", __name__], cwd=Path(__file__).parents[2], env={}, stdin=theirs
        )
    with process, ours:
        _server = ours
        yield
        _server = None


def can_fork(env):
    """Return whether a fork would behave as a new interpreter does in that environment."""
    return _server is not None and not any(name.startswith(_READ_AT_START) for name in env)


def preload(module):
    """Let all later forks share one import of a slow module."""
    if _server:
        _server.send(json.dumps({"import": module}).encode())


class Fork:
    """A running dream, with as much of `Popen` as the tests use. Its streams are the terminal, or else text pipes."""

    def __init__(self, arguments, cwd, env, terminal=None):
        with contextlib.ExitStack() as sent:

            def pipe(mode, **options):
                theirs, ours = os.pipe() if mode == "w" else reversed(os.pipe())
                sent.callback(os.close, theirs)
                return os.fdopen(ours, mode, **options), theirs

            streams = [(None, terminal) if terminal else pipe(mode, encoding="utf-8") for mode in "wrr"]
            ours, theirs = zip(*streams, pipe("rb", buffering=0), strict=True)
            request = json.dumps({"arguments": arguments, "cwd": cwd, "env": env}, default=os.fspath)
            socket.send_fds(_server, [request.encode()], theirs)
        self.stdin, self.stdout, self.stderr, self._news = ours
        self.pid, self.returncode = int(self._news.readline()), None
        self._waiting = threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            stream.close()
        self.wait()

    def kill(self):
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)

    def wait(self, timeout=None):
        with self._waiting:
            if self.returncode is None:
                assert select.select([self._news], [], [], timeout)[0], "dream is still running"
                with self._news:
                    self.returncode = int(self._news.readline())
        return self.returncode

    def communicate(self, input=""):
        with ThreadPoolExecutor() as threads:
            out, err = threads.submit(self.stdout.read), threads.submit(self.stderr.read)
            with contextlib.suppress(BrokenPipeError), self.stdin:
                self.stdin.write(input)
            self.wait()
            return out.result(), err.result()


def _serve():
    """Fork for each request until the tests end. This returns in each fork, which then goes on to be dream."""
    requests = socket.socket(fileno=os.dup(0))
    _import_dream()
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, _LONGEST_REQUEST, 4)
        if not message:
            _reap(0)
            os._exit(0)
        request = json.loads(message)
        if "import" in request:
            importlib.import_module(request["import"])
            continue
        gc.freeze()
        if os.fork() == 0:
            requests.close()
            _become(request, *descriptors)
            return
        for descriptor in descriptors:
            os.close(descriptor)
        _reap(os.WNOHANG)


def _import_dream():
    import dream

    gc.disable()
    for module in pkgutil.walk_packages(dream.__path__, "dream."):
        if "mcp" not in module.name:
            importlib.import_module(module.name)


def _reap(options):
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _become(request, stdin, stdout, stderr, news):
    """Fork once more, since only a parent learns an exit status. The parent reports the child's id, then that."""
    if child := os.fork():
        try:
            for descriptor in (stdin, stdout, stderr):
                os.close(descriptor)
            os.write(news, b"%d\n" % child)
            os.write(news, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        finally:
            os._exit(0)
    os.close(news)
    for number, descriptor in enumerate((stdin, stdout, stderr)):
        os.dup2(descriptor, number)
        os.close(descriptor)
    # A stream remembers whether its file could seek, so each is opened anew, with Python's own settings.
    sys.stdin = sys.__stdin__ = os.fdopen(0, encoding="utf-8", errors="surrogateescape", closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", encoding="utf-8", errors="surrogateescape", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.argv = [sys.modules["dream.__main__"].__file__, *request["arguments"]]
    gc.enable()


if __name__ == "__main__":
    _serve()
    sys.modules["dream.__main__"].main()
