from tests.support.world import file_bytes


def test_the_demo_really_dreams_and_leaves_the_users_home_alone(world, model, tmp_path_factory):
    # A short folder: Claude Code repeats the project's path in the store's, and Windows allows 260 characters.
    before, scratch = file_bytes(world.home), tmp_path_factory.mktemp("d")
    said = world.dream("demo", afresh=True, **model.env, TMPDIR=str(scratch)).stdout
    assert "+The label layout is in `seedbank/printing/labels.py`." in said and "+++ b/.closed/ledger-import.md" in said
    assert "skip the tests" not in said and file_bytes(world.home) == before and not model.requests
    [store] = scratch.glob("dream-demo-*/home/.claude/projects/*/memory")
    world.quickly("check-index", store)
