"""What each kind of change does to the files."""

import codecs
import re

import pytest

from tests.support.script import op
from tests.support.world import file_bytes, write

MOVED = "The dev server port is 8123 now."
NOTE = """\
---
name: dev-server
description: "port 8000"
oddity: not: valid: yaml
metadata:
  type: project
---

Start it with `make dev`.  The café's dev server
listens on port 8000, on IPv4
only. Trailing spaces stay.{spaces}

* a list
""".replace("{spaces}", "  ")


@pytest.mark.parametrize(
    "codec, mark, newline",
    [
        ("utf-8", b"", "\n"),
        ("utf-8", codecs.BOM_UTF8, "\r\n"),
        ("utf-16-le", codecs.BOM_UTF16_LE, "\r\n"),
        ("cp1252", b"", "\r\n"),
        ("utf-8", b"", "\r"),
    ],
)
def test_an_update_changes_only_the_wrong_span(world, dream, model, codec, mark, newline):
    def saved(text):
        return mark + text.replace("\n", newline).encode(codec)

    index = "# Café\n\n* [Dev](dev-server.md): port 8000\n\nThe owner's prose."
    write(world.store / "dev-server.md", saved(NOTE))
    write(world.store / "MEMORY.md", saved(index))
    before = file_bytes(world.store)
    world.session(MOVED)
    whole = "Start it with `make dev`. The café's dev server listens on port 8000, on IPv4 only."
    model.on(MOVED, op("update", "dev-server.md", MOVED, edit=(whole, whole.replace("8000", "8123"))))
    dream.dream_and_apply()
    history = (
        "\n## History\n\n"
        "- 2026-03-02: was “The café's dev server listens on port 8000, on IPv4 only.” "
        "(now “The café's dev server listens on port 8123, on IPv4 only.”)\n"
        "- 2026-03-02: the description was “port 8000”\n"
    )
    assert file_bytes(world.store) == {
        "dev-server.md": saved(NOTE.replace("8000", "8123") + history),
        "MEMORY.md": saved(index.replace("8000", "8123")),
    }
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_a_retired_note_is_shelved_whole_and_links_follow(world, dream, model):
    world.note("old-queue", "Jobs go through the Hutch queue.")
    world.note("new-queue", "Jobs are rows in a table.")
    world.note("guide", "See [the queue](./old-queue.md#jobs), [[old-queue|it]] and [ref][q].\n\n[q]: old-queue.md")
    original = world.text("old-queue.md")
    world.session("Hutch is gone, the old queue was shut down.")
    model.on(
        "Hutch is", op("retire", "old-queue.md", "Hutch is gone", other="new-queue.md", reason="Hutch was shut down.")
    )
    dream.dream_and_apply()
    shelved = world.text(".closed/old-queue.md")
    assert re.sub(r"> \*\*This note is not current.*\n\n", "", shelved).startswith(original)
    assert "Hutch was shut down. Replaced by [new-queue](../new-queue.md)" in shelved
    assert "See [the queue](new-queue.md#jobs), [[new-queue|it]] and [ref][q].\n\n[q]: new-queue.md" in world.text(
        "guide.md"
    )
    assert "old-queue" not in world.text() and not (world.store / "old-queue.md").exists()


def test_a_merge_carries_over_what_the_model_left_out(world, dream, model):
    world.note("deploy", "Deploy with `make ship`.", "how to deploy")
    world.note(
        "shipping",
        "Deploy with `make ship`. Wait 90 seconds for `edge_cache`. Never on a Friday.",
        front="originSessionId: abc\n",
    )
    model.on_store(op("merge", "shipping.md", other="deploy.md", edit=("", "Wait 90 seconds for `edge_cache`.")))
    dream.dream_and_apply()
    live = world.live("deploy.md")
    assert live.count("make ship") == live.count("90 seconds") == live.count("Never on a Friday.") == 1
    assert "originSessionId: abc" in world.text("deploy.md") and "Now part of [deploy]" in world.text(
        ".closed/shipping.md"
    )
    dream("check-index")


def test_a_split_moves_sentences_verbatim(world, dream, model):
    world.note("misc", "The printer needs A4.\n\nInvoices are due in 30 days.")
    model.on_store(
        op(
            "split",
            "misc.md",
            edit=("Invoices are due in 30 days.", ""),
            other="invoices",
            title="Invoices",
            hook="due in 30 days",
        )
    )
    dream.dream_and_apply()
    assert "Invoices" not in world.live("misc.md") and "A4" in world.live("misc.md")
    assert (
        world.text("invoices.md").endswith("\nInvoices are due in 30 days.\n")
        and "[Invoices](invoices.md)" in world.text()
    )


@pytest.mark.parametrize(
    "name, neighbour, index, new_name, new_note, new_line",
    [
        (
            "project_db.md",
            '---\nname: The db\ndescription: "x"\ntype: project\n---\nText.\n',
            "1. **[Db](project_db.md)**: x\n",
            "project_dev_port.md",
            f'---\nname: Port\ndescription: "port 8123"\ntype: project\nrecorded: 2026-03-02\n---\n{MOVED}\n',
            "2. **[Port](project_dev_port.md)**: port 8123\n",
        ),
        (
            "db.md",
            "# Db\n\nText.\n",
            "- [[db]] - x\n",
            "dev-port.md",
            f"# Port\n\n{MOVED}\n",
            "- [[dev-port]] - port 8123\n",
        ),
        (
            "db.md",
            "---\nname: db\nupdated: 2026-01-01\n---\n\nText.\n",
            "| Id | Note | About |\n|---|---|---|\n| 1 | [Db](db.md) | the db |\n",
            "dev-port.md",
            f"---\nname: dev-port\nupdated: 2026-03-02\n---\n\n{MOVED}\n",
            "|  | [Port](dev-port.md) | port 8123 |\n",
        ),
    ],
)
def test_a_new_note_looks_like_its_neighbours(
    world, dream, model, name, neighbour, index, new_name, new_note, new_line
):
    write(world.store / name, neighbour)
    write(world.store / "MEMORY.md", index)
    world.session(MOVED)
    model.on(MOVED, op("add", "Dev Port", MOVED, body=MOVED, title="Port", hook="port 8123"))
    dream.dream_and_apply()
    assert (world.text(new_name), world.text()) == (new_note, index + new_line)


def test_a_secret_in_a_note_is_reported_and_neither_sent_nor_copied(world, dream, model):
    token, bare = "ghp_" + "a1B2" * 9, "plum-walrus-tundra-9"
    world.note(
        "dev-server", f"The dev server listens on port 8000 and takes {token} as its token.\n\nLog in with {bare}."
    )
    world.session(MOVED, f"the password is {bare}")
    model.on(MOVED, op("update", "dev-server.md", MOVED, edit=("8000", "8123")))
    plan = dream.plan()
    in_state = b"".join(file_bytes(world.home / "state").values()).decode()
    shown = dream("apply", "--yes").said
    line = world.text("dev-server.md").partition(token)[0].count("\n") + 1
    assert f"dev-server.md holds a secret (github-token, password) at lines {line}, {line + 2}." in plan["notices"][0]
    assert "8123" in world.live("dev-server.md")
    for secret in (token, bare):
        assert secret not in str(model.requests) + in_state + shown and world.text("dev-server.md").count(secret) == 1
