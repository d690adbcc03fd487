import json

import pytest

from tests.sources.test_codex import rollout, typed
from tests.support.transcripts import as_lines, said_by, user


def records_of(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.parametrize(
    "save",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
        lambda records: json.dumps(records[:2], indent=2) + "\n" + as_lines(records[2:]),
    ],
)
def test_a_log_that_went_through_jq_reads_the_same(world, save):
    logs = world.session("one", "two", "three"), rollout(world, "a", [typed("four"), typed("five")], day="03")
    for log in logs:
        log.write_text(save(records_of(log)))
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["one", "two", "three", "four", "five"]
    assert [(a["whole"], a["bytes"]) for a in manifest["sources"]] == [(True, log.stat().st_size) for log in logs]


def test_an_object_inside_a_damaged_record_is_no_record(world):
    log = world.session("before", [{"type": "progress", "a": "DAMAGE", "b": user("FORGED")}], "after")
    log.write_text(json.dumps(records_of(log), indent=2).replace('"DAMAGE"', "1}"))
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["before", "after"] and len(manifest["sources"][0]["bad_lines"]) == 1


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize("damage", ["1}", '"open', "\0\0", "[{", ""])
def test_damage_in_an_array_on_one_line_costs_only_its_record(world, separators, damage):
    forged = [user("FORGED"), user("FORGED")]
    damaged = {"type": "progress", "a": forged, "b": "DAMAGE", "c": forged, "d": user("FORGED")}
    log = world.session("one", [damaged], "two", "three", [damaged], [damaged], "four")
    text = json.dumps(records_of(log)[:-1], separators=separators).replace('"DAMAGE"', damage)
    log.write_text(f"{text}\n{as_lines(records_of(log)[-1:])}")
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["one", "two", "three", "four"] and manifest["sources"][0]["bad_lines"]


def test_an_array_longer_than_a_line_is_read_and_a_huge_one_is_refused_by_name(world):
    for name, megabytes in (("long", 17), ("huge", 49)):
        log = rollout(world, name, [typed(name)])
        log.write_text(json.dumps(records_of(log)) + " " * megabytes * 2**20)
    manifest, corpus = world.export()
    assert said_by(corpus, "owner") == ["long"] and "saved as a JSON array" in str(manifest["sources"])
