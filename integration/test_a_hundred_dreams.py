"""The long form of tests/decide/test_lies.py."""

import pytest

from tests.support.saga import dream_and_undo


def test_a_lying_model_does_no_harm_in_a_hundred_dreams(world, dream, model):
    dream_and_undo(world, dream, model, seed=1, dreams=100)


@pytest.mark.parametrize("reader", ["approves", "garbage"])
def test_nor_does_it_break_a_promise_with_a_second_reader_that_fails(world, dream, model, reader):
    dream_and_undo(world, dream, model, seed=5, dreams=15, reader=reader)
