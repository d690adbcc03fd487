import json
import shutil
import sysconfig
from pathlib import Path

import pytest

from tests.support.world import file_bytes, require_posix, symlink, write

THEIRS = {"type": "command", "command": "./gate && dream hook stop --finished"}
SETTINGS = {"env": {"GITHUB_TOKEN": "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"}, "hooks": {"Stop": [{"hooks": [THEIRS]}]}}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(SETTINGS).encode(),
        json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
        '{\n    "allow": ["é", 1.50]\n}'.encode("utf-16"),
    ],
    ids=["one line", "BOM, tabs and CRLF", "UTF-16"],
)
def test_install_adds_one_entry_and_uninstall_restores_every_byte(world, dream, content):
    kept = write(world.root / "dotfiles" / "claude.json", content)
    kept.chmod(0o640)
    symlink(world.home / ".claude" / "settings.json", kept)
    said = dream("hook", "install", "claude-code").said
    assert "+++ b/" in said and "ran once as proof" in said and "trust dialog" in said and "ghp_aB3" not in said
    before, after = json.loads(content), json.loads(kept.read_bytes())
    assert after["hooks"]["Stop"].pop()["hooks"][0]["command"].endswith("/dream hook stop")
    assert after["hooks"].pop("SessionStart")[0]["hooks"][0]["command"].endswith("/dream prime --hook")
    assert after == {"hooks": {"Stop": []}} | before and kept.stat().st_mode & 0o777 == 0o640
    dream("hook", "uninstall")
    assert kept.read_bytes() == content


@pytest.mark.parametrize("content", ["{}\n", "{}", '{"hooks": {}}\n', '{"hooks": {"Stop": []}, "model": "opus"}'])
def test_uninstall_leaves_what_was_there_before(world, dream, monkeypatch, content):
    monkeypatch.setattr("dream.hooks.install._run_trial", lambda *_: "")  # It starts Python anew; others test it.
    settings = write(world.home / ".claude" / "settings.json", content)
    dream("hook", "install", "claude-code")
    dream("hook", "install", "claude-code")
    dream("hook", "uninstall")
    assert settings.read_text() == content


def test_uninstall_keeps_a_file_that_somebody_else_installed_into(world, dream):
    dream("hook", "install", "claude-code", "--scope", "project", XDG_STATE_HOME=str(world.root / "colleague"))
    dream("hook", "uninstall", "--scope", "project")
    assert (world.project / ".claude" / "settings.json").read_text() == "{}\n"


def test_every_agent_on_the_machine_is_served_once(world, dream):
    (world.home / ".codex").mkdir()
    patches = write(world.home / ".dsh" / "cordis.patch.yml", "# Mine.\n[]\n")
    before = file_bytes(world.home)
    assert "approve the hook" in dream("hook", "install").stdout
    assert patches.read_text().startswith("# Mine.\n- insert: [{id: dream-nudge, name: ")
    installed = file_bytes(world.home)
    assert dream("hook", "install").stdout.count("already installed") == 3 and file_bytes(world.home) == installed
    hooks = json.loads(dream("status", "--json").stdout)["hooks"]
    assert [(hook["agent"], hook["problem"]) for hook in hooks] == [("claude-code", ""), ("codex", ""), ("dsh", "")]
    dream("hook", "uninstall")
    shutil.rmtree(world.home / "state")
    assert file_bytes(world.home) == before and world.git("status", "--porcelain") == ""


def test_a_dead_path_is_reported_and_replaced_by_a_link_that_survives_upgrades(world, dream):
    require_posix("symlinks")
    entry = {"type": "command", "command": "/gone/bin/dream hook stop --store /notes"}
    settings = write(world.home / ".codex" / "hooks.json", json.dumps({"hooks": {"Stop": [{"hooks": [entry]}]}}))
    assert "/gone/bin/dream is gone" in dream("status").stdout
    link = world.root / "my bin" / "dream"
    link.parent.mkdir()
    symlink(link, Path(sysconfig.get_path("scripts")) / "dream")
    world.dream("hook", "install", "codex", PATH=f"{link.parent}:{world.env['PATH']}")
    entry["command"] = f"'{link}' hook stop --store /notes"
    start = {"type": "command", "command": f"'{link}' prime --hook --store /notes", "timeout": 30}
    hooks = {"Stop": [{"hooks": [entry]}], "SessionStart": [{"hooks": [start]}]}
    assert json.loads(settings.read_text()) == {"hooks": hooks}


def test_committed_settings_name_no_path_of_this_machine(world, dream):
    dream("hook", "install", "claude-code", "--scope", "project")
    assert sysconfig.get_path("scripts") not in (world.project / ".claude" / "settings.json").read_text()
    assert "--scope project removes it" in dream("hook", "uninstall").stdout


@pytest.mark.parametrize(
    ("name", "content"),
    [(".codex/hooks.json", "{,"), (".codex/hooks.json", '{"hooks": []}'), (".dsh/cordis.patch.yml", "[{id: a}]")],
)
def test_a_file_that_cannot_be_edited_stops_every_write(world, dream, name, content):
    write(world.home / name, content)
    before = file_bytes(world.home)
    assert f"{world.home / name} cannot be edited" in dream("hook", "install", expect=2).stderr
    assert file_bytes(world.home) == before
