"""Stores that Obsidian, Windows shells and other hands have been at."""

import unicodedata

import pytest

from tests.support.script import op
from tests.support.world import file_bytes, require_posix, write


@pytest.fixture
def index(world):
    def save(text):
        for name in "ab":
            write(world.store / f"{name}.md", f"The fact of {name}.\n")
        write(world.store / "MEMORY.md", text)

    return save


def test_properties_comments_and_attachments_are_no_entries_to_repair(world, index):
    entries = "- [[a]] — first\n- [[Spec.pdf]] — the spec\n- [[b]] — second\n"
    index(text := f'---\nrelated:\n  - "[[a]]"\n---\n{entries}\n%%\n- [[b]] — hidden\n%%\n')
    world.quickly("check-index", "--fix", "--yes")
    world.quickly("remember", "Third", "--key", "c")
    assert world.text() == text.replace(entries, f"{entries}- [[c]] — Third\n")


@pytest.mark.parametrize("line", ["[{0}]({0}.md) — {1}", "[{0}]({0}.md) | {1}", "・[{0}]({0}.md)：{1}"])
def test_lines_without_a_markdown_bullet_are_edited_as_entries(world, index, line):
    line += "\n"
    index(line.format("a", "first") + line.format("b", "second"))
    world.quickly("forget", "a")
    world.quickly("remember", "Newer", "--key", "b")
    assert world.text() == line.format("b", "Newer")


@pytest.mark.parametrize("name", ["Decision: use Postgres", "adr:7"])
def test_a_name_with_a_colon_is_not_taken_for_a_url(world, index, name):
    require_posix("a colon in a name")
    index("- [A](a.md) — first\n- [B](b.md) — second\n")
    write(world.store / f"{name}.md", "A fact.\n")
    world.quickly("run", "--backend", "rules")
    world.quickly("apply", "--yes")
    assert "sound: 3 notes" in world.quickly("check-index").said


@pytest.mark.parametrize("first, then", [("utf-16", "utf-8"), ("utf-8", "utf-16-le")])
def test_a_file_that_two_shells_appended_to_is_named_and_not_rewritten(world, index, first, then):
    index("- [A](a.md) — first\n- [B](b.md) — second\n")
    write(world.store / "a.md", "Deploys go by staging.\r\n".encode(first) + "Never deploy on a Friday.\n".encode(then))
    before = file_bytes(world.store)
    for command, status in ((["check-index"], 0), (["prime"], 0), (["remember", "New", "--key", "a"], 2)):
        assert "part UTF-16 and part UTF-8" in world.quickly(*command, expect=status).said
    assert file_bytes(world.store) == before


def test_a_type_is_read_in_each_of_yamls_spellings(world):
    spellings = ["type: feedback # said twice", "type:\n  - feedback", "type: [feedback]", "metadata: {type: feedback}"]
    for number, front in enumerate(spellings):
        write(world.store / f"n{number}.md", f"---\nname: key{number} # a comment\n{front}\n---\nA rule.\n")
    write(world.store / "MEMORY.md", "")
    rules = "".join(f"\n- `key{number}`: A rule." for number in range(4))
    assert world.quickly("prime").stdout.endswith(f"## Feedback{rules}\n")


def test_an_edit_finds_text_whose_accents_are_decomposed(world, dream, model):
    old, new = "The café server listens on port 9090.", "The café server listens on port 7070."
    world.note("port", unicodedata.normalize("NFD", old))
    world.session(new)
    model.on("7070", op("update", "port.md", new, edit=(old, new)))
    dream.dream_and_apply()
    assert "7070" in world.live("port.md")


def test_a_moved_path_is_followed_with_backslashes_and_between_other_scripts(world):
    bodies = {"windows": "See `src\\db.py`.", "chinese": "代码在src/db.py中。", "korean": "src/db.py에 있다."}
    world.commit({"src/db.py": "connect()\n"}, "2026-01-02")
    world.commit({"src/db.py": None, "app/db.py": "connect()\n"})
    for name, body in bodies.items():
        world.note(name, body)
    world.quickly("check-facts", "--fix", "--yes")
    assert all(body.replace("src", "app") in world.live(f"{name}.md") for name, body in bodies.items())


@pytest.mark.parametrize(
    "text",
    [
        "Builds are in\n[the note](a.md): read it first. Releases\nneed two approvals.\n\n- [A](a.md) — first\n",
        "---\nUpdated: 2026-03-01\n\n- [A](a.md) — first\n---\n",
        "%% keep this short\n- [A](a.md) — first\n- [B](b.md) — use %%time\n",
    ],
)
def test_prose_and_stray_marks_do_not_hide_the_real_entry(world, index, text):
    index(text)
    world.quickly("forget", "a")
    assert world.text() == text.replace("- [A](a.md) — first\n", "").replace("(a.md)", "(.closed/a.md)")
