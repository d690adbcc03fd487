import threading
from collections import Counter

import pytest

from dream.llm import batches as batch
from tests.support import forks
from tests.support.api import EXPIRED, Fault
from tests.support.script import op, session_of

pytestmark = pytest.mark.sdk
WORDS = ("alpha", "beta", "gamma", "delta")
FACT = "The kiosk runs on battery."


@pytest.fixture(autouse=True)
def _sessions(world, model):
    for word in WORDS:
        world.session(f"Work on {word}.", *([FACT] if word == "alpha" else []))
    model.on(FACT, op("add", "kiosk", FACT, body=FACT))


def times_billed(model):
    return Counter(word for prompt in model.billed for word in WORDS if f"on {word}." in session_of(prompt))


def once(model, **faults):
    model.fault = lambda _, prompt: next(
        (faults.pop(w) for w in list(faults) if f"on {w}." in session_of(prompt)), None
    )


def test_a_batch_is_sent_once_collected_later_and_costs_half(dream, model):
    model.batches_end = False
    assert "msgbatch_0" in dream("run", "--batch", "--yes", expect=3).stderr
    dream("run", "--batch", "--yes", expect=3)
    dream("run", "--new", "--yes", expect=3)
    model.batches_end = True
    plan = dream.plan("--batch")
    assert len(model.batches) == 1 and times_billed(model) == dict.fromkeys(WORDS, 1)
    assert [change["note"] for change in plan["changes"]] == ["kiosk.md"]
    assert plan["cost_usd"] == pytest.approx(5 * 0.0015 + 2 * 0.003)


def test_only_what_expired_or_failed_is_sent_again(dream, model):
    once(model, beta=Fault(EXPIRED), gamma=Fault(500))
    dream.plan("--batch", "--wait")
    assert [len(items) for items in model.batches.values()] == [5, 2] and times_billed(model) == dict.fromkeys(WORDS, 1)


@pytest.mark.parametrize("fault", [Fault(404, "model: no-such-model"), Fault(402, "No credit is left")])
def test_an_error_that_would_come_again_is_told_and_not_sent_again(dream, model, fault):
    model.fault = lambda *_: fault
    assert fault.message in dream("run", "--batch", "--wait", "--yes", expect=2).stderr and len(model.batches) == 1
    model.fault = lambda *_: None
    dream.plan("--batch", "--wait")


def test_the_services_limits_and_the_cap_are_kept(dream, model, monkeypatch):
    monkeypatch.setattr(batch, "MOST_REQUESTS", 3)
    assert "Stopped at the cap" in dream("run", "--batch", "--yes", "--max-cost", 0.07, expect=2).stderr
    assert not model.batches
    dream("run", "--batch", "--yes", expect=3)
    assert [len(items) for items in model.batches.values()] == [3, 2]


def test_only_the_api_has_batches(dream):
    assert "Only Anthropic's own API" in dream("run", "--batch", "--backend", "agent", expect=2).stderr


def start(world, model, *arguments):
    forks.preload("tests.support.quick_calls")
    return world.start("run", "--yes", *arguments, **model.env)


def test_a_kill_before_the_batchs_id_is_known_does_not_pay_twice(world, dream, model):
    once(model, beta=Fault(EXPIRED), gamma=Fault(stop_reason="refusal"))
    model.after_create = lambda: (process.kill(), process.wait())
    process = start(world, model, "--batch")
    assert process.wait(60) != 0
    model.after_create = lambda: None
    dream("run", "--batch", "--yes", expect=3)
    assert "refused to read it" in dream("run", "--batch", "--yes", expect=2).stderr
    plan = dream.plan("--batch", "--partial")
    assert times_billed(model) == dict.fromkeys(WORDS, 1) and plan["changes"] and "refused" in plan["notices"][0]


def test_faults_of_every_kind_with_a_kill_in_the_middle_bill_no_unit_twice(world, dream, model):
    faults, killed = [Fault(429), Fault(529), Fault(breaks=True), None, None, None], threading.Event()

    def fault(*_):
        if not faults and not killed.is_set():
            process.kill()
            killed.set()
            return Fault(500)
        return faults.pop(0) if faults else None

    model.fault = fault
    process = start(world, model, "--jobs", "1")
    assert process.wait(60) != 0 and sum(times_billed(model).values()) == 2
    assert dream.plan()["changes"] and times_billed(model) == dict.fromkeys(WORDS, 1)
