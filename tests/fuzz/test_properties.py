import random

import pytest

from tests.fuzz.properties import PROPERTIES


@pytest.mark.parametrize("check", PROPERTIES)
def test_on_fixed_seeds(check, tmp_path):
    for seed in range(PROPERTIES[check]):
        try:
            check(random.Random(seed), tmp_path)
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
