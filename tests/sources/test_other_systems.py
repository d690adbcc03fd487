"""Paths as Windows and macOS write them, as far as any system can check that."""

from pathlib import PurePosixPath, PureWindowsPath

import pytest

from dream.sources.codex import tool_turns
from dream.sources.opencode import uri_of
from dream.sources.protocol import Scope, _comparable
from tests.support.transcripts import said_by


@pytest.mark.parametrize(
    "uri, folder", [("file:///a%20b", "/a b"), ("file:///C:/work", "C:/work"), ("file://host/share", "//host/share")]
)
def test_codexs_working_directory(uri, folder):
    assert tool_turns({"type": "CommandExecution", "command": "ls", "cwd": uri}, "")[0].call.folder == folder


def test_a_databases_uri_names_no_host():
    assert uri_of(PureWindowsPath(r"\\host\share\a.db")) == "file:////host/share/a.db"
    assert uri_of(PureWindowsPath(r"C:\a b\a.db")) == "file:///C:/a%20b/a.db"
    assert uri_of(PurePosixPath("/a?#%/a.db")) == "file:///a%3F%23%25/a.db"


@pytest.mark.parametrize("literal, plain", [(r"\\?\C:\work", r"C:\work"), (r"\\?\UNC\host\share", r"\\host\share")])
def test_a_literal_windows_path_is_the_plain_one(literal, plain):
    assert _comparable(PureWindowsPath(literal)) == _comparable(PureWindowsPath(plain))


def test_another_case_is_the_project_only_where_it_is_the_same_folder(tmp_path):
    (tmp_path / "app").mkdir()
    if not (tmp_path / "App").exists():
        assert not Scope(tmp_path / "App", (tmp_path / "App",)).owns(str(tmp_path / "app"))
        (tmp_path / "App").symlink_to("app")
    assert Scope(tmp_path / "App", (tmp_path / "App",)).owns(str(tmp_path / "app/src"))


def test_claude_codes_folder_may_be_in_another_case(world):
    world.session("typed")
    world.logs.rename(world.logs.with_name(world.logs.name.upper()))
    assert said_by(world.export()[1], "owner") == ["typed"]
