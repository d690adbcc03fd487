"""The real embedding model, from the hub."""

import os

import pytest

from dream.analyze.semantic import notes_like
from dream.journal.state import State
from dream.store.storage import open_storage
from tests.support.world import World

pytest.importorskip("onnxruntime")
pytest.importorskip("tokenizers")


def test_paraphrases_are_nominated_once_the_model_is_fetched(tmp_path, monkeypatch):
    world, folder = World(tmp_path), tmp_path / "model"
    world.env["DREAM_SEMANTIC_MODEL"] = str(folder)
    world.note("utc", "All timestamps are stored in UTC.")
    world.note("times", "Times are saved as UTC everywhere, never in local time.")
    world.note("docker", "The integration tests need Docker running.")
    world.note("ja-1", "金曜日にはデプロイしないでください。")
    world.note("ja-2", "月曜日にはテストを実行してください。")

    def request(name):
        world.dream("run", "--backend", "agent", "--out", tmp_path / name, expect=3)
        return next((tmp_path / name / "requests").iterdir()).read_text("utf-8")

    assert "Pairs of notes" not in request("before") and not folder.exists()
    hub = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "HF_ENDPOINT", "SSL_CERT"))}
    fetched = world.dream("semantic", "--download", expect=None, **hub)
    if "Cannot download" in fetched.said:
        pytest.skip("the hub is out of reach")
    pairs = request("after").partition("# Pairs of notes")[2].partition("# The source")[0]
    assert [line for line in pairs.splitlines() if ".md" in line] == ["times.md and utc.md"]

    for name in ("DREAM_SEMANTIC_MODEL", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, world.env[name])
    text = "Start the Docker daemon first, or the integration suite fails."
    assert notes_like(text, open_storage(world.store).read(), State(world.store)) == ["docker.md"]

    (folder / "tokenizer.json").write_text("damaged")
    world.note("new", "Releases go out on Tuesdays.")
    assert "Going on without it" in world.dream("run", "--backend", "agent", "--new", expect=3).said
