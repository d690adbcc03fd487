"""A purge cannot wait until a file with unreadable bytes is mended, and must not drop them."""

import pytest

from tests.support.world import file_bytes, write

SECRET = "hunter2Xy99zzQ"


@pytest.mark.parametrize(
    "codec, stray", [("utf-8", b"\xe9\n\xe2\x82 \xef\xbf\xbd\n"), ("utf-16", b"x"), ("cp1252", b"\x81\n")]
)
@pytest.mark.parametrize("name", ["MEMORY.md", "other.md"])
def test_a_purge_takes_the_secret_and_no_other_byte(world, name, codec, stray):
    world.note("leak", f"password = {SECRET}")
    world.note("other", "A pool.")
    text = f"- [Other](other.md) — café, {SECRET}\n"
    own_line = f"- [Leak](leak.md) — {SECRET}\n" if name == "MEMORY.md" else ""
    file = write(world.store / name, (own_line + text).encode(codec) + stray)
    world.quickly("forget", "--purge", "leak")
    assert file.read_bytes() == text.replace(SECRET, "[REDACTED:purged]").encode(codec) + stray
    assert not any(SECRET.encode() in data for data in file_bytes(world.store).values())


def test_a_stray_byte_goes_only_with_its_own_line(world):
    world.note("leak", f"password = {SECRET}", listed=False)
    lines = [b"# Caf\xe9 \xe2\x80\x94\n", b"- [Leak](leak.md) \xe8\n", b"\n", b"\xe7 %s \xe6\n" % SECRET.encode()]
    index = write(world.store / "MEMORY.md", b"".join(lines))
    world.quickly("forget", "--purge", "leak")
    assert index.read_bytes() == lines[0] + b"\n\xe7 [REDACTED:purged] \xe6\n"


def test_a_purge_that_cannot_place_a_stray_byte_names_the_file(world):
    world.note("leak", f"password = {SECRET}", listed=False)
    write(world.store / "MEMORY.md", b"- [Leak](leak.md): \xe8 %s \xc2\xb7 [B](b.md): \xe7\n" % SECRET.encode())
    before = file_bytes(world.store)
    assert "MEMORY.md still holds the text" in world.quickly("forget", "--purge", "leak", expect=2).stderr
    assert file_bytes(world.store) == before
