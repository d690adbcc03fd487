"""An agent goes on editing the store between a run and its apply, and after."""

import json
import unicodedata

import pytest

from tests.support import faults
from tests.support.script import op
from tests.support.world import write

MOVED = "The dev server port is 8123 now."
APPENDED = "Its keys are in `src/keys.py`. See [the guide](guide.md).\n"


@pytest.fixture
def appended(world, dream, model):
    world.commit({"src/keys.py": "keys = []\n"})
    world.note("dev-server", "The dev server listens on port 8000.")
    before = world.text("dev-server.md")
    world.session(MOVED)
    model.on(MOVED, op("update", "dev-server.md", MOVED, edit=("8000", "8123")))
    dream.dream_and_apply()
    world.append("dev-server.md", APPENDED)
    return before


def test_text_appended_below_the_history_is_live(world, dream, appended):
    assert APPENDED.strip() in dream("recall", "dev-server").stdout
    assert "guide.md" in dream("check-index", "--strict", expect=1).stdout
    world.commit({"src/keys.py": None, "app/keys.py": "keys = []\n"}, "2026-04-01")
    (stale,) = json.loads(dream("check-facts", "--json", expect=1).stdout)["stale"]
    assert stale["line"] == len(world.text("dev-server.md").splitlines())

    saved = world.text("dev-server.md")
    dream("check-facts", "--fix", "--yes")
    assert "`app/keys.py`" in world.live("dev-server.md") and "8000" not in world.live("dev-server.md")
    assert world.text("dev-server.md").count("## History") == 1 and "port 8000" in world.text("dev-server.md")
    dream("undo", "--yes")
    assert world.text("dev-server.md") == saved


def test_undo_leaves_appended_text_without_dreams_heading(world, dream, appended):
    dream("undo", "--yes")
    assert world.text("dev-server.md") == appended + APPENDED


def test_the_owners_own_history_stays_history(world, dream):
    world.note("port", "It is 8123.\n\n## History\n\n- 2025-01-01: chosen\n\nBefore that it was 8000.")
    assert dream("recall", "port").stdout == "It is 8123.\n"


def test_a_change_that_is_no_longer_needed_is_named(world, dream):
    world.note("port", "It is 8123.")
    world.append("MEMORY.md", "- [Gone](gone.md) — lost\n")
    (change,) = dream.plan("--backend", "rules")["changes"]
    write(world.store / "gone.md", "Found again.\n")
    assert f"No longer needed: {change['id']}" in dream("apply", "--yes").stderr


@pytest.mark.parametrize("old, new", [("src/café.py", "app/café.py"), ("docs/my file.md", "docs/new file.md")])
def test_a_path_with_a_decomposed_accent_or_a_space_is_followed(world, dream, old, new):
    world.commit({old: "text\n"})
    world.commit({old: None, new: "text\n"}, "2026-04-01")
    world.note("place", unicodedata.normalize("NFD", f"See `{old}` for it."))
    dream("check-facts", expect=1)
    dream("check-facts", "--fix", "--yes")
    text = unicodedata.normalize("NFC", world.text("place.md"))
    assert f"See `{new}` for it." in text and f"(now “See `{new}` for it.”)" in text


def test_a_held_back_change_does_not_block_its_fresh_proposal(world, dream):
    dream(*faults.apply(world, dream), "--index-only")
    world.append("seed.md", "It takes a minute.\n")
    assert "Held back" in dream("apply", "--yes").stderr
    dream.plan("--backend", "rules")
    dream(*world.yes_to_all())
    assert "It takes a minute." in world.text(".closed/seed.md")


def test_undo_names_a_link_that_it_leaves_dead(world, dream):
    world.note("port", "It is 8123.")
    dream("remember", "Staging needs the VPN", "--key", "vpn")
    write(
        world.store / "MEMORY.md", world.text().partition("- [vpn]")[0] + "* [Tunnel](vpn.md): ask Operations first\n"
    )
    assert "will still link to vpn.md" in dream("undo", "--yes").stderr


def test_a_description_that_says_more_than_the_note_stays_in_its_history(world, dream):
    write(world.store / "db.md", "---\nname: db\ndescription: read-only on Fridays\n---\n\nIt is Postgres.\n")
    world.append("MEMORY.md", "- [DB](db.md) — the database\n")
    dream("remember", "It is MariaDB.", "--key", "db")
    assert "the description was “read-only on Fridays”" in world.text("db.md")


def test_a_section_appended_below_the_history_leaves_the_history_out(world, dream, appended):
    world.append("dev-server.md", "\n## TLS\n\nCertificates renew by themselves.\n")
    recalled = dream("recall", "dev-server").stdout
    assert "Certificates renew" in recalled and "8000" not in recalled


def test_all_that_an_entry_said_is_kept(world, dream):
    for name in ("billing", "ports"):
        world.note(name, "A fact.", listed=False)
    world.append("MEMORY.md", "- **Ask first:** [Billing](billing.md) — exports\n")
    world.append("MEMORY.md", "- [Ports](ports.md) — a hook that\n  wraps <!-- until the audit -->\n")
    dream("forget", "billing")
    dream("remember", "It is 8123.", "--key", "ports")
    assert "Ask first" in world.text(".closed/billing.md") and "<!-- until the audit -->" in world.text()
