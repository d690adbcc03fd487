"""The pauses themselves, on a clock that takes no time."""

import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from dream.llm import client
from dream.llm.protocol import RequestFailed, service_failure


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE", 1.0)
    monkeypatch.setattr(client, "LONGEST_PAUSE", 60.0)
    waits = []
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: 1 + sum(waits)))
    return waits


def new_pacer(waits, jobs):
    return client.Pacer(jobs, SimpleNamespace(say=lambda _: None), SimpleNamespace(wait=waits.append))


def turn_away(pacer, wait=None):
    with suppress(RequestFailed), pacer.turn():
        failure = service_failure(529, "", "Overloaded")
        failure.wait = wait
        raise failure


@pytest.mark.parametrize(("asked", "least", "most"), [(None, 600, 760), (0.001, 600, 760), (86_400, 4_500, 5_700)])
def test_the_pauses_last_minutes_and_differ(waits, asked, least, most):
    pacer = new_pacer(waits, 8)
    while not pacer.has_given_up:
        turn_away(pacer, asked)
    assert least <= sum(waits) <= most and len(set(waits)) == len(waits)


def test_fewer_calls_run_together_until_answers_come_again(waits):
    pacer, began = new_pacer(waits, 2), threading.Event()

    def call():
        with pacer.turn():
            began.set()

    turn_away(pacer)
    with pacer.turn():
        threading.Thread(target=call).start()
        assert not began.wait(0.1)
    assert began.wait(10)
    with pacer.turn(), pacer.turn():
        assert len(waits) == 1


@pytest.mark.parametrize(
    ("status", "body", "kind", "is_busy"),
    [
        (200, "overloaded_error", "transient", True),
        (0, "We're currently experiencing high demand", "transient", True),
        (429, "Too many schema compilations", "transient", True),
        (500, "Internal error", "transient", False),
        (400, "Schema is too complex for compilation", "schema", False),
        (400, "output_config.format: Extra inputs are not permitted", "schema", False),
        (400, "output_config.effort: not supported by this model", "rejected", False),
    ],
)
def test_what_a_services_error_means(status, body, kind, is_busy):
    failure = service_failure(status, body, "")
    assert (failure.kind, failure.is_busy) == (kind, is_busy)
