import struct
from pathlib import Path

from dream.analyze.semantic import Vectors
from dream.util import records


def test_without_the_model_nothing_is_nominated_or_fetched(world, dream, model):
    world.note("one", "Ask before deleting any file.")
    world.note("two", "Get confirmation prior to removing files.")
    dream.plan()
    assert "Pairs of notes" not in model.prompts("analyze")[0]
    assert "dream semantic --download" in dream("semantic").stdout
    assert not (world.home / ".cache").exists()


def test_saved_vectors_of_format_1_open():
    saved = records.load(Path(__file__).parents[1] / "fixtures/vectors-1/vectors.json", Vectors, "")
    assert struct.unpack("<2e", saved.by_digest["0123456789abcdef"]) == (1.0, 0.0)
