"""Files in which dream could do harm if it took them for ordinary ones."""

import os
import re

import pytest

from dream.util.dates import parse_moment
from dream.util.encodings import decode
from tests.support.world import file_bytes, write

CODE = "Run:\n\n```python\nif x:\n    a()\n\n# Then\nb()\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |"


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32"])
def test_a_secret_in_a_wide_report_or_transcript_is_redacted(world, codec):
    write(world.project / "runs" / "a.md", "The printer works.\npassword = hunter2Xy99zzQ\n".encode(codec))
    session = world.session("The kiosk works.")
    write(session, session.read_text("utf-8").encode(codec))
    corpus = world.export()[1]
    assert "password = [REDACTED:password]" in corpus and "The kiosk works." in corpus


@pytest.mark.parametrize("data", [b"A line.\n\0", b"a\0b and more text\n", b"\0" * 40 + b"After a crash.\n"])
def test_a_stray_zero_does_not_make_a_file_utf_16(data):
    assert decode(data)[0] == data.decode()


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "é", "“ok” — so…\r\n", "Größe: 5 € ±½\n", "# coding: latin-1\nnaïve"])
def test_a_short_text_is_read_and_written_back(text, codec):
    read, encoding = decode(text.encode(codec))
    assert read == text and encoding.is_exact and encoding.encode(read) == text.encode(codec)


@pytest.mark.parametrize("codec, stray", [("utf-8", b"\xe9\n"), ("utf-16", b"x"), ("cp1252", b"\x81\n")])
def test_a_file_that_does_not_encode_back_is_read_and_named_but_not_rewritten(world, codec, stray):
    world.note("base", "A pool.", listed=False)
    write(world.store / "MEMORY.md", "- [Base](base.md) — the pool\n".encode(codec) + stray)
    before = file_bytes(world.store)
    said = world.quickly("check-index").stdout
    assert "sound: 1 note" in said and "save it as UTF-8" in said
    said = world.quickly("remember", "Deploy on Fridays", expect=2).stderr
    assert "MEMORY.md holds bytes that dream cannot read" in said and "save it as UTF-8" in said
    assert file_bytes(world.store) == before


def test_an_undo_does_not_drop_a_stray_byte_unless_forced(world):
    world.note("base", "A pool.")
    before = file_bytes(world.store)
    world.quickly("remember", "Deploy on Fridays")
    index = world.store / "MEMORY.md"
    edited = write(index, b"# Caf\xe9\n" + index.read_bytes()).read_bytes()
    assert "cannot read as text" in world.quickly("undo", "--yes", expect=2).stderr and index.read_bytes() == edited
    world.quickly("undo", "--yes", "--force")
    assert file_bytes(world.store) == before


def test_plain_utf_8_does_not_load_the_detector(world):
    world.note("cafe", "The café — open.")
    world.session("The café works.")
    for command in ("prime", "export"):
        imports = world.dream(command, PYTHONPROFILEIMPORTTIME="1").stderr
        assert "dream.util.encodings" in imports and "charset_normalizer" not in imports


def test_an_index_in_another_code_page_is_named_and_not_garbled(world, dream):
    world.note("base", "A pool.", listed=False)
    index = write(world.store / "MEMORY.md", "- [База](base.md) - пул\n".encode("cp1251"))
    assert "save it as UTF-8" in dream("check-index").stdout
    assert "save it as UTF-8" in dream("remember", "Деплой по пятницам", expect=2).stderr
    dream("remember", "Deploy on Fridays")
    assert "[База]" in index.read_bytes().decode("cp1251")


def test_a_change_of_encoding_is_told(world, dream):
    write(world.store / "MEMORY.md", "# Café\n".encode("cp1252"))
    assert "MEMORY.md becomes UTF-8" in dream("remember", "Деплой по пятницам").stderr and "Café" in world.text()


def test_an_index_with_a_merge_conflict_is_left_to_its_owner(world, dream):
    world.note("a", "A.", listed=False)
    write(world.store / "MEMORY.md", "<<<<<<< HEAD\n- [A](a.md) — ours\n=======\n- [A](a.md) — theirs\n>>>>>>> topic\n")
    before = file_bytes(world.store)
    assert "MEMORY.md:1: warning: a merge conflict" in dream("check-index", "--fix", expect=1).stdout
    assert file_bytes(world.store) == before


@pytest.mark.parametrize("bullet", ["• ", "– ", "-\xa0"])
def test_a_forgotten_note_loses_its_line_whatever_the_bullet(world, dream, bullet):
    for name in "ab":
        world.note(name, "A fact.", listed=False)
        world.append("MEMORY.md", f"{bullet}[{name}]({name}.md) – about {name}\n")
    dream("forget", "a")
    dream("remember", "Carrots", "--key", "c")
    assert world.text() == f"{bullet}[b](b.md) – about b\n{bullet}[c](c.md) – Carrots\n"


@pytest.mark.parametrize("link", ["team\\x.md", ".\\team\\x.md"])
def test_a_link_with_backslashes_is_mended_and_keeps_its_hook(world, dream, link):
    write(world.store / "team" / "x.md", "Text.\n")
    write(world.store / "MEMORY.md", f"- [X]({link}) — never on Fridays\n")
    dream("check-index", "--fix")
    assert world.text() == "- [X](team/x.md) — never on Fridays\n"


def test_a_rule_in_the_body_does_not_close_the_front_matter(world, dream):
    write(world.store / "pool.md", "---\nname: pool\n\nThe pool is small.\n\n---\n\nMore.\n")
    assert dream("recall", "pool").stdout == "The pool is small.\n\n---\n\nMore.\n"


def test_replaced_code_keeps_its_layout_under_history(world, dream):
    world.note("steps", CODE)
    before = file_bytes(world.store)
    dream("remember", "Run make.", "--key", "steps")
    assert "\n".join(re.findall(r"(?m)^  > ?(.*)", world.text("steps.md"))) == CODE
    world.append("steps.md", "And then rest.\n")
    assert dream("recall", "steps").stdout == "Run make.\n\nAnd then rest.\n"
    dream("undo", "--yes")
    assert world.text("steps.md") == before["steps.md"].decode() + "And then rest.\n"


def test_undo_follows_a_file_that_has_got_other_line_ends(world, dream):
    world.note("a", "A.")
    world.note("b", "B.")
    before = world.text()
    dream("forget", "a")
    write(world.store / "MEMORY.md", world.text().replace("\n", "\r\n"))
    dream("undo", "--yes")
    assert world.text() == before.replace("\n", "\r\n")


@pytest.mark.parametrize(
    "written, day",
    [
        *((text, "2026-03-25") for text in ("25/03/2026", "3/25/2026", "3/25/26", "20260325", "25. März 2026")),
        *((text, "") for text in ("03/05/2026", "25/03/26", "20261325", "25 fois 2026")),
    ],
)
def test_a_date_is_read_only_where_it_can_mean_one_day(written, day):
    assert parse_moment(written) == day


def test_a_reports_unclear_date_is_named(world, dream):
    write(world.project / "runs" / "a.md", "---\ndate: 03/05/2026\n---\n\nThe printer works.\n")
    assert "its date “03/05/2026” is unclear" in dream("export").stderr


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")
def test_root_leaves_a_file_its_owners(world, dream):
    world.note("a", "A.")
    for path in (world.store, *world.store.iterdir()):
        os.chown(path, 1234, 1234)
    dream("remember", "Staging needs the VPN")
    assert {path.stat().st_uid for path in world.store.iterdir()} == {1234}
