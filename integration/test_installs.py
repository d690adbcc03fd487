"""Installed as users install it, dream runs its demo and a dream. ALL_INSTALLS=1 tries every combination."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import world as world_module
from tests.support.script import op
from tests.support.world import file_bytes

CHECKOUT = Path(__file__).resolve().parents[1]
EVERY = list(itertools.product(["wheel", "sdist", "git"], ["pip", "pipx", "uv"], ["3.10", "3.14"]))
# Every other check here runs from a wheel that pip installed.
EACH_ONCE = [("sdist", "uv", "3.10"), ("git", "pipx", "3.14")]
MOVED = "The dev server port is 8123 now."


def call(*command, **env):
    done = subprocess.run(list(map(str, command)), env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", dist, CHECKOUT)
    return {"wheel": next(dist.glob("*.whl")), "sdist": next(dist.glob("*.tar.gz")), "git": f"git+{CHECKOUT.as_uri()}"}


def install(package, installer, python, folder):
    programs = str(folder / "bin")
    if installer == "pip":
        call(python, "-m", "venv", folder)
        call(folder / "bin" / "pip", "install", package)
    elif installer == "pipx":
        call("pipx", "install", "--python", python, package, PIPX_HOME=str(folder), PIPX_BIN_DIR=programs)
    else:
        call("uv", "tool", "install", "--python", python, package, UV_TOOL_DIR=str(folder), UV_TOOL_BIN_DIR=programs)
    return folder / "bin" / "dream"


@pytest.mark.parametrize("form, installer, version", EVERY if os.environ.get("ALL_INSTALLS") else EACH_ONCE)
def test_an_install_dreams(world, model, packages, tmp_path, monkeypatch, form, installer, version):
    python = shutil.which(f"python{version}")
    if not python or not shutil.which(installer):
        pytest.skip(f"needs python{version} and {installer}")
    command = install(packages[form], installer, os.path.realpath(python), tmp_path / "installed")
    monkeypatch.setattr(world_module, "COMMAND", [str(command)])
    assert "+The label layout is in `seedbank/printing/labels.py`." in world.dream("demo").stdout

    world.note("dev-server", "The dev server listens on port 8000.")
    world.session(MOVED)
    model.on(MOVED, op("update", "dev-server.md", MOVED, edit=("8000", "8123")))
    before = file_bytes(world.store)
    world.dream("run", "--yes", **model.env)
    world.dream("apply", "--yes")
    assert "8123" in world.live("dev-server.md")
    world.dream("undo", "--yes")
    assert file_bytes(world.store) == before
