"""Every command that writes, against every fault: simulated at each step, and then for real."""

import contextlib
import itertools
import shutil
import subprocess

import pytest

from tests.support import faults
from tests.support import world as world_module


def apply_first(*others):
    """Every write goes through one transaction, so `apply` stands for the others in a short run."""
    return [faults.apply, *(pytest.param(prepare, marks=pytest.mark.long) for prepare in others)]


@pytest.mark.long
@pytest.mark.parametrize("fault", [faults.killed, faults.disk_full, faults.read_only, faults.ctrl_c])
@pytest.mark.parametrize("prepare", faults.WRITES)
def test_a_fault_at_any_step_leaves_the_store_whole(world, dream, monkeypatch, prepare, fault):
    assert faults.fail_at_each_step(world, dream, monkeypatch, prepare, fault) > 20


@pytest.mark.parametrize("prepare", apply_first(faults.undo, faults.remember, faults.fix_index))
def test_a_real_kill_at_any_system_call_that_writes(world, dream, prepare):
    if not shutil.which("strace") or subprocess.run(["strace", "true"], capture_output=True).returncode:
        pytest.skip("needs strace")
    trial, kills = faults.Trial(world, dream, prepare), 0
    for calls in ("fsync", "?rename,?renameat,?renameat2", "?unlink,?unlinkat"):
        for number in itertools.count(1):
            trial.reset()
            killing = ["strace", f"--trace={calls}", f"--inject={calls}:signal=KILL:when={number}"]
            command = [*killing, *world_module.COMMAND, *trial.command]
            status = subprocess.run(command, cwd=world.project, env=world.env, capture_output=True).returncode
            is_written = trial.check_whole(dream)
            if status != -9:
                assert status == 0 and is_written
                break
            kills += 1
    print(f"{prepare.__name__}: {kills} kills")
    assert kills > 15


@contextlib.contextmanager
def mounted(folder, *options):
    if subprocess.run(["mount", *options, folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("prepare", apply_first(*faults.WRITES[1:]))
def test_a_real_disk_that_fills_at_any_point(world, dream, prepare):
    trial = faults.Trial(world, dream, prepare)
    for free_pages in itertools.count():
        with mounted(world.home, "-t", "tmpfs", "-o", "size=1m", "tmpfs"):
            shutil.copytree(world.root / "start", world.home, dirs_exist_ok=True)
            trial.reset_project()
            filler = world_module.write(
                world.home / "filler", bytes(shutil.disk_usage(world.home).free - 4096 * free_pages)
            )
            result = dream(*trial.command, expect=None)
            assert trial.files() == (trial.old if result.returncode else trial.new), result.said
            if not result.returncode:
                break
            assert "No space left on device" in result.stderr
            filler.unlink()
            dream(*trial.command)
            assert trial.files() == trial.new
    assert free_pages > 2


@pytest.mark.parametrize("prepare", faults.WRITES)
@pytest.mark.parametrize("place", ["store", "state"])
def test_a_real_read_only_folder(world, dream, prepare, place):
    trial = faults.Trial(world, dream, prepare)
    trial.reset()
    folder = world.store if place == "store" else world.home / "state"
    folder.mkdir(exist_ok=True)
    with mounted(folder, "--bind", "-o", "ro", folder):
        said = dream(*trial.command, expect=2).stderr
        assert "Read-only file system" in said and str(folder) in said
        assert "rolled back" not in dream("memories").stderr and trial.files() == trial.old
    dream(*trial.command)
    assert trial.files() == trial.new
