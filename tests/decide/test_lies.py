import pytest

from tests.support.saga import dream_and_undo


def test_sound_changes_land_lies_do_not_and_every_undo_is_exact(world, dream, model):
    dream_and_undo(world, dream, model, seed=2, dreams=10)


@pytest.mark.parametrize("reader", ["approves", "garbage"])
def test_a_second_reader_that_fails_at_its_job_breaks_no_promise(world, dream, model, reader):
    dream_and_undo(world, dream, model, seed=4, dreams=3, reader=reader)
