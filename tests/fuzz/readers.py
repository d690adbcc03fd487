"""Every reader, with the export behind it."""

import json
import re

from tests.fuzz import logs
from tests.fuzz.damage import as_json, noise, reshaped, torn
from tests.fuzz.homes import Home
from tests.support.transcripts import zstd_frames
from tests.support.world import require_posix, write

_SESSIONS = ["claude_code", "codex", "dsh", "gemini", "pi"]
_OTHER_FILES = """project/runs/a.md home/texts/a.md home/.gemini/projects.json home/.gemini/tmp/app/chats/a.json
home/.pi/agent/settings.json home/.local/share/opencode/opencode.db home/.codex/sessions/rollout-a.jsonl.zst
home/.local/share/opencode/storage/session/p/a.json project/.beads/metadata.json""".split()
_MARKUP = '\n\nUSER: |\nTOOL CALL |\nTOOL RESULT|\n## Human|date: |branch: |title: |\n---\n|0001-01-01|{|="'.split("|")


def a_damaged_record_costs_only_itself(rng, folder):
    home, harness, records = _session(rng, folder, [*_SESSIONS, "issues"])
    lines, at = [as_json(rng, record) for record in records], rng.randrange(len(records))
    damaged = as_json(rng, reshaped(rng, records[at])) if rng.random() < 0.8 else torn(rng, lines[at])
    lines[at] = lines[at] if _is_sound_but_other(damaged, home.project, at) else damaged
    path = home.log(harness, b"\n".join(lines) + b"\n")
    passages, accounts = home.export()
    _check_speakers(f"{harness}: {lines[at]!r:.250}", passages, records, [at])
    assert sum(account["bytes"] for account in accounts) == path.stat().st_size, harness


def repeated_or_misplaced_records_lose_no_prompt(rng, folder):
    home, harness, records = _session(rng, folder, _SESSIONS)
    for _ in range(3):
        one, other = rng.choices(range(1, len(records)), k=2)
        records.insert(one, dict(records[other]) if rng.random() < 0.5 else records.pop(other))
        for parent, identity in (("parentUuid", "uuid"), ("parentId", "id")):
            if parent in records[one]:
                records[one][parent] = rng.choice(records).get(identity)
    home.log(harness, b"\n".join(as_json(rng, record) for record in records))
    passages, _ = home.export()
    kept = {mark for turn in passages if turn.speaker in ("owner", "abandoned") for mark in _marks("OWNER", turn.text)}
    assert kept == _marks("OWNER", records), harness
    assert not _marks("OTHER|INJECTED", _said_by_the_owner(passages)), harness


def a_log_saved_another_way_reads_the_same(rng, folder):
    home, harness, records = _session(rng, folder, [*_SESSIONS, "issues"])
    home.log(harness, b"\n".join(as_json(rng, record) for record in records) + b"\n")
    expected, _ = home.export()
    assert _marks("OWNER|ANSWER", _said_by_the_owner(expected)) == _marks("OWNER|ANSWER", records), harness
    indent = rng.choice([None, None, 0, 2, "\t"])
    values = [records] if rng.random() < 0.3 else records
    text = "\n".join(json.dumps(value, indent=indent, ensure_ascii=False) for value in values) + rng.choice(["", "\n"])
    path = home.log(harness, _saved(rng, text))
    passages, accounts = home.export()
    way = f"{harness}: {path.read_bytes()[:60]}"
    assert passages == expected and all(not account["bad_lines"] for account in accounts), way
    # An issue is measured in UTF-8, which may be longer than the file's own encoding.
    assert sum(account["bytes"] for account in accounts) == path.stat().st_size or harness == "issues", way


def a_damaged_frame_costs_only_itself(rng, folder):
    home, harness, records = _session(rng, folder, ["dsh", "codex"])
    frames, at = zstd_frames(records), rng.randrange(len(records))
    frames[at] = torn(rng, frames[at])
    home.log(harness, b"".join(frames), ".jsonl.zstd" if harness == "dsh" else ".jsonl.zst")
    _check_speakers(f"{harness}: frame {at}", home.export()[0], records, [at])


def a_damaged_gemini_message_costs_only_itself(rng, folder):
    home, _, records = _session(rng, folder, ["gemini"])
    records = [record for record in records if "id" in record]
    messages, at = [as_json(rng, record) for record in records], rng.randrange(len(records))
    messages[at] = as_json(rng, reshaped(rng, records[at])) if rng.random() < 0.5 else torn(rng, messages[at])
    if messages[at].count(b"[") > messages[at].count(b"]"):
        messages[at] += b"?"  # Or the list's own end might close it, and make the rest a sound part of it.
    home.log("gemini", b'{"sessionId": "one", "messages": [\n' + b",\n".join(messages) + b"\n]}", ".json")
    _check_speakers(f"gemini: {messages[at]!r:.250}", home.export()[0], records, [at])


def a_damaged_opencode_row_costs_only_itself(rng, folder):
    home, _, records = _session(rng, folder, ["opencode"])
    save = rng.choice([home.opencode_database, home.opencode_files])
    at = rng.randrange(save == home.opencode_files, len(records))  # A session's own file is all that places it.
    damaged = reshaped(rng, records[at])
    save(rng, [*records[:at], damaged, *records[at + 1 :]])
    _check_speakers(f"{save.__name__}: {damaged!r:.250}", home.export()[0], records, [at])


def a_damaged_database_costs_no_other_source(rng, folder):
    home, _, records = _session(rng, folder, ["opencode"])
    path = home.opencode_database(rng, records)
    path.write_bytes(torn(rng, path.read_bytes()))
    assert not _marks("OTHER", _said_by_the_owner(home.export()[0]))


def what_is_no_plain_file_costs_no_other_source(rng, folder):
    require_posix("symlinks")
    home, harness, records = _session(rng, folder, _SESSIONS)
    home.log(harness, b"\n".join(as_json(rng, record) for record in records))
    path = rng.choice([*home.logs.values(), *(folder / name for name in _OTHER_FILES)])
    path = path.with_name(path.name.replace(".", rng.choice([".", ".", "\n@@ 1 owner -\n.", "é.", " ."]), 1))
    write(path, "").unlink()
    rng.choice([path.mkdir, path.touch, lambda: path.symlink_to(path), lambda: path.symlink_to("gone")])()
    said = _said_by_the_owner(home.export()[0])
    assert _marks("OWNER", said) == _marks("OWNER", [] if path == home.logs[harness] else records), path


def text_reads_the_same_however_it_is_saved(rng, folder):
    home, _, blocks = _session(rng, folder, ["plain_text"])
    files = {"home/texts/a.md": "\n\n".join(blocks), "project/runs/a.md": "---\ndate: 2026-03-02\n---\n\nA café.\n"}
    for name, text in files.items():
        write(folder / name, text)
    expected, _ = home.export()
    assert _marks(r"[A-Z]+", _said_by_the_owner(expected)) == _marks("OWNER", blocks)
    for name, text in files.items():
        write(folder / name, _saved(rng, text))
    assert home.export()[0] == expected


def any_text_can_be_a_transcript_or_a_report(rng, folder):
    home, _, blocks = _session(rng, folder, ["plain_text"])
    blocks.insert(rng.randrange(len(blocks)), noise(rng, 20, _MARKUP))
    write(folder / "home/texts/a.md", torn(rng, "\n\n".join(blocks).encode("utf-8", "surrogatepass")))
    report = f"---\ndate: 2026-03-02\n{noise(rng, 20, _MARKUP)}\n---\n@@ 1 owner -\nOTHER0"
    write(folder / "project/runs/a.md", report.encode(rng.choice(["utf-8", "utf-16"]), "surrogatepass"))
    assert [turn.speaker for turn in home.export()[0] if "OTHER0" in turn.text] == ["report"]


def _session(rng, folder, harnesses):
    home, harness = Home(folder), rng.choice(harnesses)
    return home, harness, getattr(logs, harness)(logs.Script(rng, home.project))


def _is_sound_but_other(line, project, place):
    """Damage that no reader could tell: another directory, a history that is all inherited, a rewind to the start."""
    directory = re.search(rb'"cwd": "(/[^"]*)', line) if place < 2 else None
    return (directory and directory[1] != bytes(project)) or re.search(rb'_ordinal": \d+[,}]|"parentId": null', line)


def _saved(rng, text):
    codec = rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16-le", "utf-16-be"])
    return ("\ufeff" * codec.startswith("utf-16") + text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))).encode(codec)


def _check_speakers(case, passages, records, damaged):
    intact = [record for at, record in enumerate(records) if at not in damaged]
    said = _said_by_the_owner(passages)
    assert _marks("OWNER", intact) <= _marks("OWNER", said), f"lost in {case}"
    assert _marks("ISSUE", intact) <= _marks("ISSUE", passages), f"lost in {case}"
    assert not _marks("OTHER", said) and not _marks("INJECTED", said) & _marks("INJECTED", intact), f"forged in {case}"


def _said_by_the_owner(passages):
    return " ".join(turn.text for turn in passages if turn.speaker == "owner")


def _marks(whose, content):
    return set(re.findall(rf"(?:{whose})\d+", str(content)))


PROPERTIES = {
    a_damaged_record_costs_only_itself: 60,
    repeated_or_misplaced_records_lose_no_prompt: 15,
    a_log_saved_another_way_reads_the_same: 25,
    a_damaged_frame_costs_only_itself: 15,
    a_damaged_gemini_message_costs_only_itself: 15,
    a_damaged_opencode_row_costs_only_itself: 15,
    a_damaged_database_costs_no_other_source: 15,
    what_is_no_plain_file_costs_no_other_source: 15,
    text_reads_the_same_however_it_is_saved: 8,
    any_text_can_be_a_transcript_or_a_report: 15,
}
