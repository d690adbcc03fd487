import json

import pytest

from tests.support.script import op
from tests.support.world import file_bytes, write

TOKEN = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Don't use v1.2 of the API; café", "don-t-use-v1-2-of-the-api"),
        ("हिन्दी में लिखें", "हिन्दी-में-लिखें"),
        ("x" * 59 + " yz", "x" * 59),
        ("Memory", "memory"),
    ],
)
def test_a_key_comes_from_the_first_words(dream, text, key):
    assert json.loads(dream("remember", text, "--json").stdout)["key"] == key
    assert dream("recall", key).stdout == text + "\n"


def test_an_update_keeps_the_old_text_and_the_files_form_and_each_write_is_undone(world, dream):
    world.note("ports", "", "where things listen")
    write(world.store / "ports.md", "---\r\nname: Dev ports\r\nowner: ops\r\n---\r\nIt is 80.\r\n".encode("utf-16"))
    before = file_bytes(world.store)
    dream("remember", "It is 81.", "--key", "ports", "--type", "reference", CLAUDECODE="1")
    text = (world.store / "ports.md").read_bytes().decode("utf-16")
    assert text.startswith("---\r\nname: Dev ports\r\nowner: ops\r\ntype: reference\r\n---\r\n\r\nIt is 81.\r\n")
    assert "was “It is 80.”" in text and "where things listen" in text
    dream("forget", "Dev ports")
    steps = json.loads(dream("why", "Dev ports", "--json").stdout)["steps"]
    assert [step["change"]["author"] for step in steps] == ["claude-code", "script"]
    dream("undo", "--yes")
    dream("undo", "--yes")
    assert file_bytes(world.store) == before
    assert dream.plan("--backend", "rules")["changes"] == []


def test_a_new_memory_never_pushes_a_loaded_line_out(world, dream):
    world.append("MEMORY.md", "## Notes\n")
    world.note("wheel", "It turns left.")
    world.append("MEMORY.md", "## Rules\n" + "".join(f"- Rule {n}\n" for n in range(197)))
    before = world.text()
    assert "lies past what Claude Code loads" in dream("remember", "The kiln is cold.").said
    assert world.text().startswith(before) and "(the-kiln-is-cold.md)" in world.text()
    dream("check-index")


def test_a_longer_hook_that_pushes_a_line_out_names_it(world, dream):
    dream("remember", "Short.", "--key", "kiln")
    world.append("MEMORY.md", f"\n{'word ' * 4_980}\n\n- Never fire wet ware.\n")
    said = dream("remember", "The kiln " + "is very hot and " * 8 + "stays so.", "--key", "kiln").said
    assert "- Never fire wet ware.” past what Claude Code loads" in said


def test_only_newer_evidence_brings_a_forgotten_fact_back(world, dream, model):
    fact = "The importer reads 500 rows a batch."
    model.on(fact, op("add", "importer-batch.md", fact, body=fact, hook="importer batch", type="project"))
    world.session(fact, day="2026-03-02")
    assert len(dream.plan()["changes"]) == 1
    dream("remember", fact, "--key", "rows")
    dream("forget", "rows", "--purge")
    assert "Nothing to apply" in dream("apply", "--yes").stdout
    world.session(f"Hello. {fact}", day="2026-03-03")
    assert dream.plan()["changes"] == []
    dream("remember", fact, "--key", "rows")
    dream("forget", "rows")
    assert dream.plan("--all")["changes"] == []
    world.session(f"Again. {fact}", day="2099-01-01")
    assert [change["kind"] for change in dream.plan()["changes"]] == ["add"]


def test_a_forgotten_fact_does_not_come_back_in_other_words(world, dream, model):
    said = "Shipping to production needs the tunnel up."
    world.session(said, day="2026-03-02")
    dream("remember", "Live deploys require a VPN.", "--key", "vpn")
    dream("forget", "vpn")
    model.on(said, op("add", "tunnel.md", said, body=said, hook="the tunnel", type="project"))
    model.reader = lambda case: "contradicted" if "Live deploys require a VPN" in case else "supported"
    assert dream.plan()["changes"] == []


@pytest.mark.parametrize("is_shelved", [False, True])
def test_a_purge_leaves_no_copy_and_other_writes_can_still_be_undone(world, dream, is_shelved):
    world.note("deploy", f"Deploy with {TOKEN} today.", f"uses {TOKEN}")
    world.note("ci", f"CI has {TOKEN} too.")
    world.git("init", "-q", cwd=world.store)
    world.commit({}, cwd=world.store)
    dream("remember", "The vault opens with zq81xkw7", "--key", "deploy")
    dream("remember", "Builds take an hour.")
    dream.plan("--backend", "rules")
    if is_shelved:
        dream("forget", "deploy")
    said = dream("forget", "deploy", "--purge").said
    assert "git still holds it: 1 commit" in said and "also stood in ci.md" in said
    kept = {path: data for path, data in file_bytes(world.home).items() if "/.git/" not in path}
    assert [path for path, data in kept.items() if TOKEN.encode() in data or b"zq81xkw7" in data] == []
    assert "cannot be taken back" in dream("undo", "--yes").stderr
    assert list(json.loads(dream("memories", "--json").stdout)) == ["ci"]
    dream("check-index")


def test_a_purge_reaches_a_key_made_from_the_secret_and_a_write_that_was_undone(world, dream):
    dream("remember", "The vault opens with Zq81xkw7")
    dream("undo", "--yes")
    dream("forget", "the-vault-opens-with-zq81xkw7", "--purge")
    assert [path for path, data in file_bytes(world.home).items() if b"zq81" in path.encode() + data.lower()] == []


def test_a_paraphrase_that_the_semantic_extra_nominates_is_named(world, dream, monkeypatch):
    world.note("ports", "The dev server listens on 8000.")
    monkeypatch.setattr("dream.memories.remember.notes_like", lambda *_: ["ports.md"])
    assert "in other words: ports says" in dream("remember", "Open localhost:8000 while you work.").stderr


def test_a_new_type_keeps_the_old_one_in_the_history(world, dream):
    dream("remember", "It is 80.", "--key", "ports", "--type", "reference")
    dream("remember", "It is 80.", "--key", "ports", "--type", "project")
    assert "type: project\n" in world.text("ports.md") and "the type was “reference”" in world.text("ports.md")
