import gc
import os
import shutil

import pytest

from dream.llm import batches, client
from tests.support import forks
from tests.support.api import Api
from tests.support.dreamer import Dreamer
from tests.support.in_process import take_up_time_zone
from tests.support.without_sdk import skip_the_sdk
from tests.support.world import World


@pytest.fixture(autouse=True)
def _no_real_home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(
            ("ANTHROPIC_", "CLAUDE", "CODEX", "DSH_", "GEMINI_", "PI_", "OPENCODE_", "DREAM_", "XDG_", "GIT_")
        ):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("DREAM_MANAGED_SETTINGS", str(tmp_path / "etc" / "claude-code"))
    monkeypatch.setenv("TZ", "UTC")
    take_up_time_zone()


@pytest.fixture(scope="session", autouse=True)
def _no_real_login(tmp_path_factory):
    """A login in the system's keychain outlives the throw-away home, so the agent programs are kept off the PATH."""
    folders = os.environ["PATH"].split(os.pathsep)
    harmless = [folder for folder in folders if not any(shutil.which(n, path=folder) for n in ("claude", "codex"))]
    needed = tmp_path_factory.mktemp("bin")
    for name in ("git", "sh", "bash"):
        if (found := shutil.which(name)) and os.path.dirname(found) not in harmless:
            (needed / name).symlink_to(found)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([*harmless, str(needed)]))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_idle_work():
    """No test sits out a pause or sees a sync reach the disk, and dream itself looks for cycles just as seldom."""
    gc.set_threshold(50_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)  # It still fails on a closed file.
        patch.setattr(client, "FIRST_PAUSE", 0.001)
        patch.setattr(client, "LONGEST_PAUSE", 0.001)
        patch.setattr(batches, "_FIRST_POLL", 0.001)
        yield


@pytest.fixture(scope="session", autouse=True)
def _forks():
    with forks.serving():
        yield


@pytest.fixture(autouse=True)
def _sdk_only_where_it_is_tested(request, monkeypatch):
    is_about_calls = request.node.get_closest_marker("sdk") or request.path.parent.name == "llm"
    if "model" in request.fixturenames and not is_about_calls:
        skip_the_sdk(monkeypatch, request.getfixturevalue("model"))


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def model():
    api = Api()
    yield api
    api.close()


@pytest.fixture
def dream(world, model):
    """The command line, pointed at the scripted model."""
    return Dreamer(world, model)
