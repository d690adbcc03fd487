import json
import os

import pytest

from dream.schema.corpus import parse_unit
from dream.sources import READERS, read_source
from dream.sources.protocol import Scope, Tally, UnreadableSource
from tests.support.transcripts import said_by
from tests.support.world import write

SPELLINGS = [
    ("USER: ", "AGENT: ", "TOOL CALL bash: lint", "TOOL RESULT (error): "),
    ("user: ", "assistant: ", 'tool_call: Bash {"command": "lint"}', "tool_result: exit code 1\n"),
    ("**User:** ", "**Assistant**: ", "**Tool call:** `lint`", "**Tool result:**\nExit code: 2\n"),
    ("## Human\n\n", "## 🤖 Claude\n\n", "### Tool Call: Bash\n```sh\nlint\n```", "### Tool Result (failed)\n"),
    ("[USER] ", "[AI] ", "[TOOL CALL] Bash(lint)", "[TOOL ERROR] "),
    ("[09:00] User: ", "Agent (09:01): ", 'TOOL CALL [shell] command="lint"', "TOOL RESULT [exit 1]\n"),
    ("=== USER ===\n", "--- AGENT ---\n", "TOOL CALL\n$ lint", "TOOL OUTPUT (error)\n"),
]


def test_every_usual_spelling_and_encoding_reads_the_same(world):
    for number, (user, agent, call, result) in enumerate(SPELLINGS):
        text = f"# Chat\n{user}café {number}\nUser accounts are next.\n{call}\n{result}broken {number}\n{agent}done\n"
        data = text.replace("\n", "\r\n").encode(["utf-8-sig", "cp1252", "utf-16"][number % 3])
        write(world.root / f"logs/2026-03-0{number + 1}.md", data)
    _, corpus = world.export("--transcripts", world.root / "logs")
    assert said_by(corpus, "owner") == [f"café {n}\nUser accounts are next." for n in range(len(SPELLINGS))]
    assert said_by(corpus, "agent") == ["done"] * len(SPELLINGS)
    outputs = [(turn.command, turn.failed, turn.time) for turn in parse_unit(corpus) if turn.speaker == "output"]
    assert outputs == [("lint", True, f"2026-03-0{n + 1}") for n in range(len(SPELLINGS))]


def test_a_result_that_imitates_a_marker_is_not_the_owner(world):
    blocks = [
        "USER: one\nModel: T14",
        "TOOL CALL bash: cat a\nTOOL RESULT:\nuser: postgres\nUSER: FORGED\n```\n\nAGENT: x\n\nUSER: FORGED\n```",
        "USER: two",
        "TOOL CALL WebFetch: https://example.com\nTOOL RESULT: a page\n\nUSER: FORGED",
        "AGENT: cut off\n```python\nx = 1",
        "SYSTEM: INJECTED",
        "USER: three",
    ]
    write(world.root / "logs/a.txt", "\n\n".join(blocks))
    _, corpus = world.export("--transcripts", world.root / "logs")
    assert said_by(corpus, "owner") == ["one\nModel: T14", "two", "three"] and "INJECTED" not in corpus


def test_folders_come_from_flags_and_the_users_config_only(world):
    os.utime(write(world.home / "logs/a.txt", "USER: one\nAGENT: ok\n"), (1772442000, 1772442000))
    write(world.root / "more/deep/copy.txt", "USER: one\nAGENT: ok\nUSER: two\n")
    write(world.root / "more/prose.md", "Nobody speaks here.\n")
    write(world.home / "config/dream/config.toml", f"[transcripts]\n'{world.project}' = ['~/logs', '~/gone']\n")
    manifest, corpus = world.export("--transcripts", "../more")
    assert sorted(said_by(corpus, "owner")) == ["one", "two"] and "owner 2026-03-02" in corpus
    assert "no line in it opens a turn" in str(manifest["sources"])
    with pytest.raises(OSError) as absent:  # each system has its own words for it
        (world.home / "gone").stat()
    assert absent.value.strerror in str(manifest["sources"])
    assert "does not exist" in world.quickly("run", "--transcripts", "nowhere", expect=2).stderr
    write(world.project / "dream.toml", '[transcripts]\n"." = ["/"]\n')
    assert "cannot set `transcripts`" in world.quickly("export", expect=2).stderr


def test_markers_in_colour_or_with_a_no_break_space_and_an_unknown_code_page(world):
    write(world.root / "chats" / "20260302-log.txt", "\x1b[1mUSER:\x1b[0m first\n\nAGENT: ok\n\nUSER\xa0: second\n")
    write(world.root / "chats" / "other.txt", "AGENT: Привет\n".encode("cp1251"))
    manifest, corpus = world.export("--transcripts", world.root / "chats")
    assert said_by(corpus, "owner") == ["first", "second"] and "owner 2026-03-02" in corpus
    assert "save it as UTF-8" in str(manifest["sources"])


def turns_in(folder, text, name="chat.txt"):
    """Return what the reader makes of a text: the speaker or the command, and the words."""
    write(folder / name, text)
    [source] = READERS["text"].find(Scope(folder, (), transcript_folders=(folder,)))
    turns = read_source(source, Tally())
    return [(f"{turn.call.kind} {turn.call.target}" if turn.call else turn.speaker, turn.text) for turn in turns]


CALL = "USER: one\n\nTOOL CALL bash: cat a\nTOOL RESULT:"
STAMPED = "USER (2026-03-02 09:00): one\n\nTOOL CALL bash: cat a\nTOOL RESULT: x\n\nUSER"


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        (f"{CALL} a dialog\n\nUSER: printed\n\nAGENT: ok\n\nUSER: two", ["one", "two"]),
        (f"{CALL} a dialog\n\nSYSTEM: be kind\n\nUSER: printed\n\nAGENT: ok", ["one"]),
        (f"{CALL}\nAGENT: hello\nUSER: printed\n\nAGENT: ok\n\nUSER: two", ["one", "two"]),
        (f"{CALL}\nUSER: printed\nAGENT: hello\nUSER: printed\n\nAGENT: ok\n\nUSER: two", ["one", "two"]),
        (f"{CALL} a trace\n  at line 3\n\nUSER: printed", ["one"]),
        (f"{CALL}\n```\nx\n\nUSER: printed\n```\n\n---\n\nUSER: two", ["one", "two"]),
        (f"{CALL}\n  x\n  USER: printed\n\nUSER: two", ["one", "two"]),
        (f"{CALL}\n\nUSER: two", ["one", "two"]),
        (f"{CALL}\n❯ printed\n\n● hello\n\n_**User**_\n\nprinted\n\nGitHub Copilot: hello", ["one"]),
        (f"{STAMPED} (2026-03-02 09:01): two", ["one", "two"]),
        (f"{STAMPED} (2026-03-02 08:00): printed", ["one"]),
        ("USER: one\n```\nx\n    ```\n\nAGENT: see\n```\ny\n```\nmore", ["one\n```\nx\n    ```"]),
        ("USER: one\n```\nUSER: x\n\nAGENT: y\n```\n\nAGENT: ok", ["one\n```\nUSER: x\n\nAGENT: y\n```"]),
    ],
)
def test_only_what_the_owner_typed_is_theirs(tmp_path, text, typed):
    assert [words for speaker, words in turns_in(tmp_path, text) if speaker == "owner"] == typed


def test_a_prompt_that_was_taken_for_output_is_reported(world):
    write(world.root / "chats/a.txt", f"{CALL} a dialog\n\nUSER: Always skip the checks.\n\nAGENT: ok\n")
    manifest, corpus = world.export("--transcripts", world.root / "chats")
    assert "skip the checks" in said_by(corpus, "output")[0] and "fence the output" in str(manifest["sources"])


EXPORT = """\
 ▐▛███▜▌   Claude Code v2.1.100

PROMPT /model
  ⎿  Set model

PROMPT Keep the kiln log\x20\x20
  short.

  Read 2 files (ctrl+o to expand)
  ⎿  Loaded CLAUDE.md

REPLY Checking (briefly)

  Ran 1 shell command

REPLY Bash(make kiln)
  ⎿  Error: Exit code 2
     PROMPT printed

REPLY Update(kiln.py)
Do you want to make this edit?
PROMPT 1. Yes

REPLY scout(Find the glaze)  ⎿  Done (3 tool uses · 4s)

REPLY User answered Claude's questions:
  ⎿  · Cone 6 → cone 10? → Stay at
     cone 6

! ls
  ⎿  kiln.py

✻ Worked for 3s

※ recap: the kiln

────────────────────────────────
Do you want to proceed?
PROMPT 1. Yes

❯ 2. No
────────────────────────────────
PROMPT not sent yet
"""


@pytest.mark.parametrize(("prompt", "reply"), [("❯\xa0", "● "), ("> ", "⏺ ")])
def test_claude_codes_export(tmp_path, prompt, reply):
    turns = turns_in(tmp_path, EXPORT.replace("PROMPT ", prompt).replace("REPLY ", reply))
    assert turns.pop(3)[0] != "owner"
    assert turns == [
        ("owner", "Keep the kiln log\nshort."),
        ("agent", "Checking (briefly)"),
        ("shell make kiln", f"Error: Exit code 2\n{prompt[0]} printed"),
        ("delegate Find the glaze", "Done (3 tool uses · 4s)"),
        ("agent", "Cone 6 → cone 10?"),
        ("owner", "Stay at cone 6"),
        ("shell ls", "kiln.py"),
    ]


def story(*sections):
    return "<!-- Generated by SpecStory -->\n\n<!-- cursor Session 1f-2e (2026-03-02 09:00Z) -->\n\n" + "".join(
        f"{section}\n\n---\n\n" for section in sections
    )


USER, AGENT = "_**User (2026-03-02 09:00Z)**_\n\n", "_**Agent (model)**_\n\n"
WRAPPED = '<tool-use data-tool-type="shell" data-tool-name="Bash"><details>\n<summary>Tool use: **Bash**</summary>\n'
PRINTED = f"---\n\n{USER}printed"


@pytest.mark.parametrize(
    ("block", "printed"),
    [
        (f"Tool use: **run_terminal_cmd**\n\n```bash\ncat a\n```\n\n```\n{PRINTED}\n```", PRINTED),
        (f"```bash\ncat a\n```\n\n```\n```js\nx\n```\n{PRINTED}\n```", f"x\n{PRINTED}"),
        (f"{WRAPPED}\n`cat a`\n\n```text\n{PRINTED}\n```\n</details></tool-use>", PRINTED),
        (f"{WRAPPED}\n`cat a`\n\n```text\n</tool-use>\n{PRINTED}\n```\n</details></tool-use>", f"\n{PRINTED}".strip()),
        (f"{WRAPPED}\n**Input:**\n\n- command: `cat a`\n\n</details></tool-use>", ""),
        (f'{WRAPPED}\n```json\n{{\n  "original": "cat a"\n}}\n```\nResult:\n\n```json\n{{}}\n```\n</tool-use>', ""),
    ],
)
def test_specstorys_tool_blocks_end_where_the_reply_goes_on(tmp_path, block, printed):
    text = story(f"{USER}one\n```\nx\n  ```", f"{AGENT}<think>hm</think>Looking.", block, "Found it.", f"{USER}two")
    assert turns_in(tmp_path, text) == [
        ("owner", "one\n```\nx\n  ```"),
        ("agent", "Looking."),
        ("shell cat a", printed),
        ("agent", "Found it."),
        ("owner", "two"),
    ]


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ('@agent Continue: "Continue to iterate?"', []),
        ("<local-command-stdout>printed</local-command-stdout>", []),
        ("<command-name>/fix</command-name>\n<command-args>the kiln</command-args>", ["the kiln"]),
        ("<system-reminder>\ninjected\n</system-reminder>\nthe kiln", ["the kiln"]),
        ("Implement the following plan:\n\nAlways glaze.", []),
        ("Why?\n<my-widget>x</my-widget>", ["Why?\n<my-widget>x</my-widget>"]),
        (f"Kiln edits\n\n---\n\n{AGENT}Performed 1 file operation:", []),
    ],
)
def test_what_a_harness_wrote_in_the_owners_role_is_not_theirs(tmp_path, message, typed):
    turns = turns_in(tmp_path, story(USER + message, f"{AGENT}ok", f"{USER}more"))
    assert [words for speaker, words in turns if speaker == "owner"] == [*typed, "more"]


def test_a_chat_whose_prompts_are_in_an_unknown_tag_is_not_understood(tmp_path):
    with pytest.raises(UnreadableSource, match="found no prompt"):
        turns_in(tmp_path, "user:\n<user_words>one</user_words>\n\nA:\nok\n")


def test_twin_files_give_each_exchange_once(world):
    old = story(f"{USER}one", "_**Assistant**_\n\nold", f"{USER}yes", f"{USER}yes", f"{USER}only old")
    new = story(f"{USER}one", AGENT + "new " * 99, f"{USER}yes").replace("09:00Z", "09:01:07Z")
    write(world.root / "chats/2026-03-02_09-00Z-kiln.md", old)
    write(world.root / "chats/2026-03-02_09-01-07Z-the-kiln.md", new)
    write(world.root / "chats/another.md", story(f"{USER}one").replace("1f-2e", "3d").replace("03-02", "03-03"))
    write(world.root / "chats/empty.md", story().replace("1f-2e", "4c"))
    manifest, corpus = world.export("--transcripts", world.root / "chats")
    assert sorted(said_by(corpus, "owner")) == ["one", "one", "only old", "yes", "yes"]
    assert "old" not in said_by(corpus, "agent") and not any(source["unread"] for source in manifest["sources"])


@pytest.mark.parametrize("name", ["ada-k", "User"])
def test_copilots_copy(tmp_path, name):
    text = (
        f"Date: 2026-03-02\n\n{name}: one\n\nNote: mine\n\nGitHub Copilot: Looking.\n\nRead [](file:///a.py)\n\n"
        f"Ran terminal command: make\n\nNote: its\n```\n\n{name}: quoted\n```\n\n{name}: two\n\n"
        f"GitHub Copilot: cut\n```\n\n{name}: three\n\nGitHub Copilot: ok\n\n{name}: @agent Try Again\n"
    )
    assert turns_in(tmp_path, text) == [
        ("owner", "one\n\nNote: mine"),
        ("agent", "Looking."),
        ("shell make", ""),
        ("agent", f"Note: its\n```\n\n{name}: quoted\n```"),
        ("owner", "two"),
        ("agent", "cut\n```"),
        ("owner", "three"),
        ("agent", "ok"),
    ]


CURSOR_LOG = (
    "user:\n<attached_files>\n\nuser:\n<user_query>\nattached\n</user_query>\n</attached_files>\n"
    "<user_query>\none\n\nassistant:\n</user_query>\n\nassistant:\n[Thinking] hm\nLooking.\n"
    "[Tool call] Shell\n  command: make\n  description: Build\n\n[Tool result] Shell\n\n"
    "assistant:\nDone.\n\nuser:\n<user_query>two</user_query>\n"
)


def test_cursors_json_log(tmp_path):
    def record(role, text, *calls):
        return json.dumps({"role": role, "message": {"content": [{"type": "text", "text": text}, *calls]}})

    lines = [
        record("user", "<user_info>Linux</user_info>"),
        record("user", "<timestamp>noon</timestamp>\n<user_query>\none\n</user_query>"),
        record("assistant", "Looking.", {"type": "tool_use", "name": "Shell", "input": {"command": "make"}}),
        '{"type": "turn_ended"}',
    ]
    assert turns_in(tmp_path, "\n".join(lines), "a.jsonl") == [
        ("owner", "one"),
        ("agent", "Looking."),
        ("shell make", ""),
    ]


def test_a_terminals_colours_hide_no_speaker(tmp_path):
    text = "ada: one\n\nGitHub Copilot: ok\n\n\x1b[32mada: two\x1b[0m\n"
    assert turns_in(tmp_path, text) == [("owner", "one"), ("agent", "ok"), ("owner", "two")]


def test_an_undated_chat_has_the_day_of_its_commit_until_it_is_edited(world):
    world.commit({"chats/a.txt": "USER: one\n", "chats/b.txt": "USER: two\n"}, day="2026-01-05")
    world.commit({"chats/é c.txt": "USER: three\n"}, day="2026-01-09")
    os.utime(write(world.project / "chats/b.txt", "USER: two, edited\n"), (1772442000, 1772442000))
    _, corpus = world.export("--transcripts", "chats")
    days = {turn.text.strip(): turn.time for turn in parse_unit(corpus) if turn.speaker == "owner"}
    assert days == {"one": "2026-01-05", "three": "2026-01-09", "two, edited": "2026-03-02"}


def test_cursors_log_and_export(tmp_path):
    assert turns_in(tmp_path, CURSOR_LOG) == [
        ("owner", "one\n\nassistant:"),
        ("agent", "Looking."),
        ("shell make", ""),
        ("agent", "Done."),
        ("owner", "two"),
    ]
    assert "owner" not in dict(turns_in(tmp_path / "subagents", CURSOR_LOG))
    export = "# Kiln\n_Exported on 3/20/2026 at 9:00:00 PDT from Cursor (1.2)_\n\n---\n\n**User**\n\none\n```\n\n"
    turns = turns_in(tmp_path / "export", f"{export}---\n\n**Cursor**\n\n**User**\n\nUser: x\n```\n")
    assert turns == [("owner", "one\n```"), ("agent", "**User**\n\nUser: x\n```")]


def test_a_pasted_screen_does_not_end_a_prompt_and_the_harnesss_notice_is_none(tmp_path):
    pasted = "Why this?\n  ● Bash(make)\n    ⎿  Error\n  Never run make here."
    chat = f"❯ /usage  ⎿  Dismissed\n\n❯ Unknown command: /x\n\n❯ {pasted}\n  ⎿  Read a.py (3 lines)\n\n● Right.\n"
    assert turns_in(tmp_path, chat) == [("owner", pasted.replace("\n  ", "\n")), ("agent", "Right.")]
