import dataclasses
import os

import pytest

from dream.checks.check_index import open_store
from dream.store.markdown.index import find_faults
from tests.support.world import symlink, write


def faults(folder, index, *notes):
    for name in notes:
        write(folder / name, "---\nname: the-alias\n---\n" if name == "named.md" else "Text.\n")
    write(folder / "MEMORY.md", index)
    return {kind: paths for kind, paths in dataclasses.asdict(find_faults(open_store(folder))).items() if paths}


@pytest.mark.parametrize(
    "line",
    [
        "- [a [b] `]`](n.md 'title')",
        "> 3) ✅ **Label:** [N](<./n.md#top>)",
        "- [x] [N](sub/../%6E.md)",
        "- [N][ref]\n\n[REF]: n.md",
        "- [[n#top|N]]",
        "- `n.md`: about it",
        "* n.md.",
        "| 1 | _[N](n.md)_ |",
        "- [site](https://a.example), and [N](n.md)",
        "- [site](https://a.example) — hook • [N](n.md)",
        "`<!--` opens nothing\n<!--\n```\n-->\n- [N](n.md)",
    ],
)
def test_these_are_entries(tmp_path, line):
    assert faults(tmp_path, f"- [N](n.md)\n{line}\n", "n.md") == {"duplicate": ["n.md"]}


@pytest.mark.parametrize(
    "line",
    [
        "See [N](n.md).",
        "- See [N](n.md)",
        "  - Label: [N](n.md)",
        "- [s](https://a.example) — [N](n.md)",
        "| x [N](n.md) |",
        "# [N](n.md)",
    ],
)
def test_these_are_mentions(tmp_path, line):
    assert faults(tmp_path, f"{line}\n{line}\n", "n.md") == {}


@pytest.mark.parametrize(
    "line",
    [
        "![N](n.md)",
        "`[N](n.md)`",
        "<!-- n.md",
        "  ~~~~\n~~~\nn.md",
        "[ref]: n.md",
        "https://a.example/n.md",
        "[n.md](/n.md)",
        "n.md.bak",
        "[N](../n.md)",
    ],
)
def test_these_are_no_links(tmp_path, line):
    assert faults(tmp_path, line, "n.md") == {"unindexed": ["n.md"]}


def test_which_files_count(tmp_path):
    index = "- [[the-alias]]\n- [Sub](sub/Index.md)\n- [Old](old.md)\n- [Hidden](.drafts/a.md)\n"
    index += "- [Far](far/x.md)\n- [B](broken.md)\n"
    write(tmp_path / "store/sub/Index.md", "- [In](in.md)\n")
    write(tmp_path / "outside/x.md", "")
    write(tmp_path / "outside/y.md", "")
    symlink(tmp_path / "store/far", tmp_path / "outside")
    symlink(tmp_path / "store/alias.md", tmp_path / "outside/x.md")
    symlink(tmp_path / "store/broken.md", tmp_path / "nowhere")
    notes = (
        "named.md",
        "sub/in.md",
        "closed/old.md",
        ".drafts/a.md",
        "sub/README.md",
        "INDEX_lost.md",
        "sub/closed/a.MD",
    )
    assert faults(tmp_path / "store", index, *notes) == {
        "unindexed": ["INDEX_lost.md", "alias.md", "sub/closed/a.MD"],
        "dead": ["broken.md", "old.md"],
    }


def test_the_command_says_where_what_and_how_to_fix(world):
    faults(world.project / "memory", "- [A](a.md)\n- [B](B.md)\n- [A](a.md)\n", "a.md", "b.md")
    assert world.quickly("check-index", expect=1).stdout.replace(os.sep, "/").splitlines()[:3] == [
        "memory/MEMORY.md:2: link to B.md leads nowhere; the file is named b.md, so match its letter case",
        "memory/MEMORY.md:3: a.md is already listed at MEMORY.md:1; keep one of the two entries",
        "memory/b.md:1: no index leads to this note; add `- [Title](b.md) — hook` to MEMORY.md, or move it to .closed/",
    ]
    assert world.quick_json("check-index", "memory", expect=1) == {
        "unindexed": ["b.md"],
        "dead": ["B.md"],
        "duplicate": ["a.md"],
    }


def test_no_store_is_an_error_not_a_pass(world):
    assert "is not a memory store" in world.quickly("check-index", expect=2).stderr
