"""The recipes of docs/ci.md, as they stand there, put to the real pre-commit and actionlint."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import world as world_module
from tests.support.world import write

ROOT = Path(__file__).resolve().parents[1]
RECIPES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
WORKFLOWS = [recipe for recipe in RECIPES if "jobs:" in recipe]
CONFIGS = [recipe for recipe in RECIPES if recipe.startswith("repos:")]
# pip needs the machine's own way to its index, which the throw-away home would hide.
PIP = {name: value for name, value in os.environ.items() if re.match(r"PIP_|SSL_|REQUESTS_|(?i:\w+_proxy)", name)}
if (_own := Path.home() / ".config/pip/pip.conf").is_file():
    PIP.setdefault("PIP_CONFIG_FILE", str(_own))


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def run(world, *command, expect=0, cwd=None, **env):
    result = subprocess.run(command, cwd=cwd or world.project, env=world.env | env, capture_output=True, text=True)
    assert result.returncode == expect, result.stdout + result.stderr
    return result.stdout + result.stderr


@needs("pre-commit")
def test_pre_commit_runs_both_hooks_from_a_git_url(world):
    source = world.root / "dream"
    for name in ("dream", "prompts", "runs"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, source)
    world.git("init", "-q", cwd=source)
    world.commit({}, cwd=source)
    revision = world.git("rev-parse", "HEAD", cwd=source).strip()
    inside, apart = (
        config.replace("https://github.com/OWNER/dream", source.as_uri()).replace("REVISION", revision)
        for config in CONFIGS
    )
    world.env |= PIP | {"PIP_NO_COMPILE": "0"}  # pip reads this one inverted: 0 skips compiling.
    world.store = world.project / "memory"
    world.note("parser", "The parser is src/parser.py.")
    write(world.project / ".pre-commit-config.yaml", inside)
    run(world, "pre-commit", "install")
    world.commit({"src/parser.py": "PARSER = 1\n"})

    world.git("rm", "-q", "memory/parser.md")
    assert "link to parser.md leads nowhere" in run(world, "git", "commit", "-m", "Drop", expect=1)
    world.git("reset", "-q", "--hard")
    world.git("mv", "src", "app")
    assert "src/parser.py is now app/parser.py" in run(world, "git", "commit", "-am", "Move", expect=1)
    world.dream("check-facts", "memory", "--fix")
    world.commit({})

    world.store = world.root / "private"
    world.note("parser", "The parser is src/parser.py.")
    write(world.store / ".pre-commit-config.yaml", apart)
    world.git("init", "-q", cwd=world.store)
    world.git("add", "-A", cwd=world.store)
    run(world, "pre-commit", "install", cwd=world.store)
    said = run(world, "git", "commit", "-m", "Start", cwd=world.store, expect=1)
    assert re.search(r"check-index\.+Passed", said) and "src/parser.py is now app/parser.py" in said


@needs("actionlint")
def test_actionlint_passes_the_workflows_and_their_use_of_the_action(world):
    assert len(WORKFLOWS) == 2
    # Only a local action has its inputs checked.
    local = [workflow.replace("OWNER/dream@REVISION", "./action") for workflow in WORKFLOWS]
    write(world.project / "action/action.yml", (ROOT / "action.yml").read_bytes())
    for number, workflow in enumerate(WORKFLOWS + local):
        write(world.project / f".github/workflows/{number}.yml", workflow)
    run(world, "actionlint")
    write(world.project / ".github/workflows/typo.yml", local[0].replace("store:", "stor:"))
    assert '"stor" is not defined' in run(world, "actionlint", expect=1)


def test_no_action_is_of_a_version_that_runs_on_node_20():
    texts = "".join([*WORKFLOWS, (ROOT / "action.yml").read_text("utf-8")])
    first_on_node_24 = {"checkout": 5, "setup-python": 6}
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", texts)
    assert used and all(int(version) >= first_on_node_24[name] for name, version in used)


def test_the_action_runs_every_gate_and_annotates(world):
    installed = write(
        world.root / "dream-action/bin/dream", f'#!/bin/sh\nexec {shlex.join(world_module.COMMAND)} "$@"\n'
    )
    installed.chmod(0o755)
    world.store = world.project / "my $(notes)"
    world.note("parser", "The parser is src/parser.py.")
    world.commit({"src/parser.py": "PARSER = 1\n"})
    world.env |= {"RUNNER_TEMP": str(world.root), "INPUT_STORE": "my $(notes)\n", "INPUT_PROJECT": ""}
    world.env |= {"INPUT_CHECKS": "index facts", "INPUT_STRICT": "true"}
    run(world, "bash", ROOT / "action.sh")
    world.append("MEMORY.md", "- [Gone](gone.md)\n")
    world.commit({"AGENTS.md": "See src/parser.py.\n", "my guide.md": "See src/parser.py.\n"})
    world.commit({"src/parser.py": None})
    said = run(world, "bash", ROOT / "action.sh", expect=1, INPUT_STRICT="false", INPUT_FILES="my guide.md\n")
    assert "::warning file=AGENTS.md,line=1," in said and "::error file=my guide.md,line=1," in said
    said = run(world, "bash", ROOT / "action.sh", expect=1)
    assert "::error file=my $(notes)/MEMORY.md,line=2," in said and "::error file=my $(notes)/parser.md,line=7," in said
    assert "only index and facts" in run(world, "bash", ROOT / "action.sh", expect=2, INPUT_CHECKS="all")
