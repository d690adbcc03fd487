import json


def test_every_check_index_case(world, material):
    cases = sorted((material / "cases/check-index").glob("*/expected.json"))
    assert cases
    for case in cases:
        expected = json.loads(case.read_text("utf-8"))
        assert world.json("check-index", case.parent / "store", expect=int(any(expected.values()))) == expected, case
