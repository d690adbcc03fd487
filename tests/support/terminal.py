"""The real command on a pseudo-terminal, as a person would use it."""

import os
import select
import time

from tests.support.world import require_posix


class Terminal:
    def __init__(self, world, *arguments, **env):
        require_posix("a pseudo-terminal")
        self._ours, theirs = os.openpty()
        self._process = world.start(*arguments, terminal=theirs, **env)
        os.close(theirs)
        self._unread, self.screen = b"", b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._ours)

    def wait_for(self, text):
        while text.encode() not in self._unread:
            assert select.select([self._ours], [], [], 60)[0], self.screen.decode()
            try:
                data = os.read(self._ours, 65536)
            except OSError:
                data = b""
            assert data, f"{text!r} never came:\n{self.screen.decode()}"
            self._unread, self.screen = self._unread + data, self.screen + data
        self._unread = self._unread.partition(text.encode())[2]

    def type(self, text):
        os.write(self._ours, text.encode())

    def press(self, key):
        """Waits for the menu, and for raw mode, which discards what was typed before it."""
        import termios

        self.wait_for("[q] quit")
        deadline = time.monotonic() + 30
        while termios.tcgetattr(self._ours)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.005)
        self.type(key)

    def finish(self):
        return self._process.wait(60)
