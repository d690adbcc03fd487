import pytest


@pytest.mark.parametrize(
    "line, expected",
    [
        ("dream che", {"check-index", "check-facts"}),
        ("dream hook un", {"uninstall"}),
        ("dream export --lane r", {"runs"}),
    ],
)
def test_a_shell_is_told_the_words_that_may_follow(world, line, expected):
    asked = {"_DREAM_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert {answer.partition(",")[2] for answer in world.quickly(**asked).stdout.split()} == expected
