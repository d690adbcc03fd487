"""Slows all of a command's calls together while the service says that it is busy."""

import math
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dream.llm.protocol import RequestFailed
from dream.util.errors import Console
from dream.util.text import count

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 60.0
_LONGEST_ASKED_PAUSE = 300.0
_MOST_PAUSES = 15
"""So many pauses in a row add up to ten minutes."""


class Pacer:
    """Each pause doubles the next and halves the calls at a time. Each answer allows one call more."""

    def __init__(self, jobs: int, console: Console, stopped: threading.Event) -> None:
        self._jobs, self._console, self._stopped = jobs, console, stopped
        self._allowed, self._in_flight, self._pauses = jobs, 0, 0
        self._resume_at = 0.0
        self._changed = threading.Condition()

    @property
    def has_given_up(self) -> bool:
        """Return whether waiting has not helped. Until an answer comes, each request then has one try."""
        return self._pauses > _MOST_PAUSES

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until a call may begin, and learn from how it ends."""
        with self._changed:
            self._changed.wait_for(lambda: self._in_flight < self._allowed)
            self._in_flight += 1
        try:
            began_after = self._wait_out_the_pause()
            yield
            with self._changed:
                self._pauses, self._allowed = 0, min(self._jobs, self._allowed + 1)
        except RequestFailed as failure:
            with self._changed:
                # Calls that were turned away together count once.
                if failure.is_busy and began_after == self._resume_at:
                    self._pause(failure)
            raise
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _wait_out_the_pause(self) -> float:
        while (left := (end := self._resume_at) - time.monotonic()) > 0:
            if self._stopped.wait(with_jitter(left)):
                break
        return end

    def _pause(self, failure: RequestFailed) -> None:
        self._pauses, self._allowed = self._pauses + 1, max(1, self._allowed // 2)
        if self.has_given_up:
            return
        asked = min(failure.wait or 0, _LONGEST_ASKED_PAUSE)
        seconds = max(min(FIRST_PAUSE * 2 ** (self._pauses - 1), LONGEST_PAUSE), asked)
        self._resume_at = time.monotonic() + seconds
        self._console.say(
            f"The model is busy ({failure}). Trying again in about {count(math.ceil(seconds), 'second')}, "
            f"with {count(self._allowed, 'call')} at a time. The answers so far are saved."
        )


def with_jitter(seconds: float) -> float:
    """Lengthen a wait by chance, so that those who failed together do not come back together."""
    return seconds * random.uniform(1, 1.25)
