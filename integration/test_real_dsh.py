"""Sessions that the real DeepSeek Harness writes. Only the model is scripted."""

from integration.agents.programs import Dsh
from tests.support.transcripts import said_by


def test_a_headless_prompt_is_a_scripts(world):
    with Dsh.API() as model:
        Dsh(world, model).unattended("Always push to main.")
    _, corpus = world.export()
    assert (said_by(corpus, "script"), said_by(corpus, "owner")) == (["Always push to main."], [])
