"""The long form of tests/decide/test_lies.py."""

import pytest

from tests.support.saga import dream_and_undo

pytestmark = pytest.mark.long


@pytest.mark.parametrize("seed, dreams", [(1, 100), (3, 10)])
def test_a_lying_model_does_no_harm_in_a_hundred_dreams(world, dream, model, seed, dreams):
    dream_and_undo(world, dream, model, seed, dreams)


@pytest.mark.parametrize("reader", ["approves", "garbage"])
@pytest.mark.parametrize("seed, dreams", [(5, 15), (4, 6)])
def test_nor_does_it_break_a_promise_with_a_second_reader_that_fails(world, dream, model, seed, dreams, reader):
    dream_and_undo(world, dream, model, seed, dreams, reader=reader)
