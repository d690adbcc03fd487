import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.transcripts import said_by
from tests.support.world import file_bytes, write

START = 1772442000000
FOLDER = ".local/share/opencode"


def database(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(
        """PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
        CREATE TABLE session (id, parent_id, directory, revert, time_created, permission, project_id);
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id, message_id, data);
        CREATE TABLE session_message (session_id);"""
    )
    return closing(connection)


def session(connection, name, directory, messages, parent=None, revert=None, created=START, rules=None, project=""):
    row = (name, parent, str(directory), revert, created, rules, project)
    connection.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    for number, (role, *parts) in enumerate(messages):
        message = f"{name}-{9 - number}"  # Ids do not sort by age.
        data = json.dumps({"role": role} if isinstance(role, str) else role)
        connection.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (message, name, START + number, data))
        for place, part in enumerate(parts):
            data = json.dumps({"type": "text", "text": part} if isinstance(part, str) else part)
            connection.execute("INSERT INTO part VALUES (?, ?, ?)", (f"{message}-{place}", message, data))


def tool(name, given, **state):
    return {"type": "tool", "tool": name, "state": {"status": "completed", "input": given, **state}}


def test_speakers_forks_reverts_and_both_stores(world):
    refusal = "The user rejected permission to use this specific tool call with the following feedback: a comment"
    messages = [
        ("user", "two words", {"type": "text", "text": "INJECTED", "synthetic": True}),
        ("assistant", tool("bash", {"command": "lint"}, output=refusal, metadata={"exit": 1}), {"type": "hologram"}),
        ("assistant", tool("bash", {"command": "rm -r x"}, status="error", error=refusal), 7),
        ("assistant", tool("question", {"questions": [{"question": "Which?"}]}, metadata={"answers": [["euros"]]})),
        ({"role": "assistant", "summary": True}, "INJECTED"),
        ("user", "undone"),
    ]
    with database(world.home / FOLDER / "opencode.db") as connection:
        session(connection, "a", world.project, messages, revert='{"messageID": "a-4"}')
        session(connection, "child", world.project, [("user", "a brief")], parent="a")
        session(connection, "fork", world.project, [messages[0], ("user", "own")], created=START + 1)
        session(connection, "newer", world.project, [])
        session(connection, "other", f"{world.project}-two", [("user", "elsewhere")])
        connection.execute("INSERT INTO session_message VALUES ('newer')")
    for name in ("a", "old"):
        files = {
            f"session/p/{name}": {"directory": str(world.project), "time": {"created": START}},
            f"message/{name}/m{name}": {"role": "user", "time": {"created": START}},
            f"part/m{name}/p{name}": {"type": "text", "text": f"file of {name}"},
        }
        for path, record in files.items():
            write(world.home / FOLDER / f"storage/{path}.json", json.dumps(record))
    manifest, corpus = world.export()
    assert sorted(said_by(corpus, "owner")) == ["a comment", "euros", "file of old", "own", "two words"]
    assert (said_by(corpus, "abandoned"), sorted(said_by(corpus, "agent"))) == (["undone"], ["Which?", "a brief"])
    assert "failed $ lint" in corpus and "INJECTED" not in corpus
    accounts = {source["key"]: source for source in manifest["sources"]}
    assert (accounts["opencode:a"]["unknown_records"], len(accounts["opencode:a"]["bad_lines"])) == ({"hologram": 1}, 1)
    assert "newer" in accounts["opencode:newer"]["problems"][0]


@pytest.mark.parametrize("state", ["running", "closed", "crashed", "copied without its index"])
def test_the_write_ahead_log_is_seen_and_no_file_changes(world, state):
    folder = world.home / FOLDER
    origin = folder if state in ("running", "closed") else world.root / "origin"
    with database(origin / "opencode.db") as connection:
        session(connection, "a", world.project, [("user", "typed")])
        if state == "closed":
            connection.close()
        for name, data in file_bytes(origin).items() if origin != folder else ():
            if state == "crashed" or not name.endswith("-shm"):
                write(folder / name, data)
        if state == "running":
            connection.execute("BEGIN IMMEDIATE")
        before = file_bytes(folder)
        assert said_by(world.export()[1], "owner") == ["typed"]
        assert file_bytes(folder) == before


@pytest.mark.parametrize("intact, damaged", [(b"SQLite", b"not it"), (b"CREATE TABLE part", b"CREATE\xffTABLE part")])
def test_a_damaged_database_costs_only_itself(world, intact, damaged):
    path = world.home / FOLDER / "opencode.db"
    with database(path) as connection:
        session(connection, "a", world.project, [("user", "lost")])
    write(path, path.read_bytes().replace(intact, damaged))
    world.session("sound")
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["sound"] and "its database cannot be read" in str(manifest["sources"])


def test_a_damaged_session_file_is_reported_if_it_lies_among_the_projects(world):
    folder = world.home / FOLDER / "storage/session"
    write(folder / "ours/sound.json", json.dumps({"directory": str(world.project)}))
    for name in ("ours/torn.json", "theirs/other.json"):
        write(folder / name, '{"direc')
    manifest, _ = world.export()
    assert [source["key"] for source in manifest["sources"] if "is damaged" in str(source)] == ["opencode:torn"]


def test_a_row_without_an_id_is_not_where_a_revert_began(world):
    with database(world.home / FOLDER / "opencode.db") as connection:
        session(connection, "a", world.project, [("user", "one"), ("user", "two")])
        connection.execute("UPDATE part SET id = '' WHERE id = 'a-9-0'")
    assert said_by(world.export()[1], "owner") == ["one", "two"]


def in_version_2(connection, name, directory, messages):
    """A message is its type and its fields. It may bring the id of an old message."""
    connection.executescript(
        """CREATE TABLE session_v2 (id, directory, time_created); DROP TABLE session_message;
        CREATE TABLE session_message (id, session_id, type, seq, time_created, data);"""
    )
    connection.execute("INSERT INTO session_v2 VALUES (?, ?, ?)", (name, str(directory), START))
    for seq, (kind, fields) in enumerate(messages):
        row = (fields.get("id", f"new-{seq}"), name, kind, seq, START + seq, json.dumps(fields, separators=(",", ":")))
        connection.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", row)


def test_version_2_alone(world):
    def failed(kind, message):
        state = {"status": "error", "input": {}, "error": {"type": kind, "message": message}}
        return {"type": "tool", "name": "tracker_close", "state": state}

    content = [
        {"type": "reasoning", "text": "INJECTED"},
        failed("permission.rejected", "a comment"),
        failed("permission.rejected", "Permission denied: tracker_close"),
        failed("permission.rejected", "This non-interactive run cannot ask the user for permission."),
        failed("tool.execution", "the tool's own words"),
        {"type": "text", "text": "a reply"},
    ]
    messages = [
        ("user", {"text": "typed", "agents": []}),
        ("user", {"text": "piped in"}),
        ("synthetic", {"text": "INJECTED"}),
        ("assistant", {"content": content}),
        ("shell", {"command": "lint", "status": "exited", "exit": 2, "output": {"output": "broken"}}),
        ("user", {"text": "on a timer", "metadata": {"schedule": {"run": 1}}}),
        ("user", {"text": '"from a script"'}),
        ("user", {"no text": 1}),
        ("hologram", {}),
    ]
    with database(world.home / FOLDER / "opencode.db") as connection:
        connection.executescript("DROP TABLE session; DROP TABLE message; DROP TABLE part;")
        in_version_2(connection, "a", world.project, messages)
    manifest, corpus = world.export()
    assert (said_by(corpus, "owner"), said_by(corpus, "agent")) == (["typed", "a comment"], ["a reply"])
    assert said_by(corpus, "script") == ["piped in", "on a timer", "from a script"]
    assert "failed $ lint\nbroken" in corpus and "INJECTED" not in corpus
    [account] = manifest["sources"]
    assert (account["bad_lines"], account["unknown_records"]) == ([8], {"hologram": 1})


def test_an_upgraded_session_goes_on_and_its_script_stays_a_script(world):
    rules = json.dumps([{"permission": "question", "action": "deny", "pattern": "*"}])
    with database(world.home / FOLDER / "opencode.db") as connection:
        session(connection, "a", world.project, [("user", "piped in")], rules=rules)
        messages = [("user", {"id": "a-9", "text": "piped in"}), ("user", {"text": "typed later"})]
        in_version_2(connection, "a", world.project, messages)
    _, corpus = world.export()
    assert (said_by(corpus, "script"), said_by(corpus, "owner")) == (["piped in"], ["typed later"])


@pytest.mark.parametrize("has_twin", [False, True])
def test_a_removed_worktree_counts_unless_another_checkout_shares_the_id(world, has_twin):
    places = {"main": world.project, "tree": world.home / FOLDER / "worktree/p/tree", "deleted": world.root / "gone"}
    with database(world.home / FOLDER / "opencode.db") as connection:
        for name, place in (places | ({"twin": world.home} if has_twin else {})).items():
            session(connection, name, place, [("user", name)], project="p")
    assert sorted(said_by(world.export()[1], "owner")) == (["main"] if has_twin else ["main", "tree"])
