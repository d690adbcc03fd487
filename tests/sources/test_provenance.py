"""What an agent reads in any harness's own folders proves nothing."""

import pytest

from dream.schema.turns import Call
from dream.sources import READERS
from dream.sources.provenance import Places, Provenance


def speaker_of(command, project):
    places = Places((project,), project / "memory", ())
    return Provenance(places).speaker_of(Call("shell", "shell", command, str(project)))


@pytest.mark.parametrize("slash", "/\\")
@pytest.mark.parametrize("folder", [folder for reader in READERS.values() for folder in reader.OWN_FOLDERS])
def test_the_own_folders_of_each_harness_are_outside(tmp_path, folder, slash):
    assert speaker_of(f"cat ~/{folder}/a.jsonl".replace("/", slash), tmp_path) == "outside"


@pytest.mark.parametrize("path", [".claude/settings.json", ".codex/config.toml", "src/opencode.py"])
def test_a_file_beside_those_folders_is_the_projects(tmp_path, path):
    assert speaker_of(f"cat {path}", tmp_path) == "output"
