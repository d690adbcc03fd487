"""A whole dream gives the same result however the files were saved, and keeps each file's form."""

import codecs
import unicodedata

import pytest

from tests.support.dreamer import Dreamer
from tests.support.script import op
from tests.support.world import World, file_bytes, write

MOVED = "The café kiosk listens on port 8123 now."
FINDING = "The café printer takes 58 mm paper."
INDEX = "# Mémoire\n\n- [Café](café.md) — the café kiosk\n- [Backup](backup.md) — runs at night\n"
NOTE = "---\nname: café\ndescription: the café kiosk\ntype: project\n---\n\nThe café kiosk listens on port 8000.\n"
REPORT = f"---\ndate: 2026-03-02\n---\n\n# Printer\n\n{FINDING}\n"


def encoded(codec, mark=b"", newline="\n"):
    def restore(data):
        assert data.startswith(mark)
        text = data.removeprefix(mark).decode(codec)
        assert not {"\r", "\n"} & set(text.replace(newline, ""))
        return text.replace(newline, "\n")

    return lambda text: mark + text.replace("\n", newline).encode(codec), restore


def respelled(change):
    return lambda text: change(text).encode(), lambda data: unicodedata.normalize("NFC", data.decode())


FORMS = {
    "clean": encoded("utf-8"),
    "bom": encoded("utf-8", codecs.BOM_UTF8),
    "crlf": encoded("utf-8", newline="\r\n"),
    "utf-16-le": encoded("utf-16-le", codecs.BOM_UTF16_LE, "\r\n"),
    "utf-16-be": encoded("utf-16-be", codecs.BOM_UTF16_BE),
    "utf-16-le without a mark": encoded("utf-16-le"),
    "utf-16-be without a mark": encoded("utf-16-be", newline="\r\n"),
    "utf-32": encoded("utf-32-le", codecs.BOM_UTF32_LE),
    "windows-1252": encoded("cp1252", newline="\r\n"),
    "no final newline": respelled(str.rstrip),
    "decomposed": respelled(lambda text: unicodedata.normalize("NFD", text)),
    "unclosed front matter": respelled(lambda text: text.replace("\n---\n", "\n")),
    "stars and colons": respelled(lambda text: text.replace("- [", "* [").replace(") — ", "): ")),
    "numbers and hyphens": respelled(lambda text: text.replace("- [", "1. [").replace(" — ", " - ")),
    "round bullets": respelled(lambda text: text.replace("- [", "• [").replace(" — ", " – ")),
    "no-break spaces": respelled(lambda text: text.replace("- [", "-\xa0[")),
    "date in French": respelled(lambda text: text.replace("2026-03-02", "2 mars 2026")),
    "date in digits": respelled(lambda text: text.replace("2026-03-02", "20260302")),
    "date in words": respelled(lambda text: text.replace("2026-03-02", "2 March 2026")),
    "date with slashes": respelled(lambda text: text.replace("2026-03-02", "2026/03/02")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_dream_of_files_saved_as(tmp_path, model, form):
    save, restore = FORMS[form]
    world = World(tmp_path / "Мой дом")
    dream, store = Dreamer(world, model), world.project / "記憶 notes"
    for name, text in {"MEMORY.md": INDEX, "café.md": NOTE, "backup.md": "It runs at night.\n"}.items():
        write(store / name, save(text))
    write(world.project / "runs" / "printer.md", save(REPORT))
    write(world.project / "dream.toml", save("# café\nindex_characters = 4000\n"))
    world.session(MOVED)
    model.on(MOVED, op("update", "café.md", MOVED, edit=("8000", "8123")))
    model.on("58 mm paper", op("add", "printer", FINDING, body=FINDING, type="project"))
    before = file_bytes(store)

    dream("check-index", store)
    assert len(dream.plan("--store", store)["changes"]) == 2
    dream("apply", "--yes", "--store", store)
    dream("check-index", store)
    after = file_bytes(store)
    live, _, history = restore(after["café.md"]).partition("## History")
    assert "The café kiosk listens on port 8123." in live and "8000" in history
    assert "(printer.md)" in restore(after["MEMORY.md"]) and after["backup.md"] == before["backup.md"]
    assert "2026-03-02" in dream("why", "printer.md", "--store", store).stdout
    dream("undo", "--yes", "--store", store)
    assert file_bytes(store) == before


def test_remember_updates_a_note_whose_front_matter_is_not_closed(world, dream):
    write(world.store / "vpn.md", "---\nname: vpn\ndescription: old\n\nStaging is open.\n")
    world.append("MEMORY.md", "- [VPN](vpn.md) — old\n")
    dream("remember", "Staging needs the VPN", "--key", "vpn", "--type", "project")
    front = "---\nname: vpn\ndescription: Staging needs the VPN\ntype: project\n"
    assert world.live("vpn.md").split("\n\n")[:2] == [front.rstrip(), "Staging needs the VPN"]
    assert "Staging is open." in world.text("vpn.md")
