"""The long form of tests/apply/test_lies.py."""

from tests.support.saga import dream_and_undo


def test_a_lying_model_does_no_harm_in_a_hundred_dreams(world, dream, model):
    dream_and_undo(world, dream, model, seed=1, dreams=100)
