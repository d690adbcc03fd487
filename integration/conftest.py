"""Checks that need material from outside the repository, a built wheel, or an outside program.

`.ci/run` sets these up. Each is skipped where what it needs is missing.
"""

import os
from pathlib import Path

import pytest

from tests.conftest import _no_real_home, dream, model, world  # noqa: F401
from tests.support import world as world_module

_MATERIAL = os.environ.get("OUTSIDE_MATERIAL", "")


@pytest.fixture(scope="session")
def material():
    if not _MATERIAL or not Path(_MATERIAL).is_dir():
        pytest.skip("needs recordings of other programs: set OUTSIDE_MATERIAL to their folder")
    return Path(_MATERIAL).resolve()


@pytest.fixture(autouse=True)
def _installed_command(monkeypatch):
    if installed := os.environ.get("INSTALLED_DREAM"):
        monkeypatch.setattr(world_module, "COMMAND", [installed])


def pytest_collection_modifyitems(items):
    """The small model is slow, so it starts first and the other checks run beside it."""
    items.sort(key=lambda item: "llama" not in item.nodeid)
