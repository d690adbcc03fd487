import pytest

from tests.support.saga import dream_and_undo


@pytest.mark.parametrize("seed", [2, 3])
def test_sound_changes_land_lies_do_not_and_every_undo_is_exact(world, dream, model, seed):
    dream_and_undo(world, dream, model, seed, dreams=10)


@pytest.mark.parametrize("reader", ["approves", "garbage"])
def test_a_second_reader_that_fails_at_its_job_breaks_no_promise(world, dream, model, reader):
    dream_and_undo(world, dream, model, seed=4, dreams=6, reader=reader)
