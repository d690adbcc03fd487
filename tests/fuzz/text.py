"""The parsers in dream.util, and the rows that hold a store in beads."""

import json
from contextlib import suppress

from dream.bd import MEMORY
from dream.redact.redactor import redact
from dream.store.beads import files_in, rows_of
from dream.util import dates
from dream.util.dates import make_absolute, relative_date_in
from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.markdown import parse_front_matter, sentence_spans, yaml_scalar
from dream.util.text import one_line, printable, split_lines
from dream.util.words import numbers_in, specifics, terms
from tests.fuzz.damage import as_json, noise, reshaped

DATE_WORDS = [
    *"yesterday|tomorrow|99 days ago|last Friday|next frıday|thİs tueſday|on |1 |31st |sept |ſept |Aprİl |2026".split(
        "|"
    ),
    *"2026-03-02|0001-01-01|9999-12-31|T23:59:59|T00:00|+23:59|-23:59|Z|٢٠٢٦-٠٣-٠٢|million |5k|11pm|1,000| ".split("|"),
]
SECRET_WORDS = [
    *"password|PASSWORD|DB_PASS|pwd|token|api_key|secret|Authorization: |Bearer |Cookie: |curl |mysql |密码".split("|"),
    *"=|: | is | for | |\"|'|-u me:| -p|--|https://me:|@host|hunter2|swordfish|q7Zx4Lm9Tb2Wc8Vn5Kd3Hs6J|\n".split("|"),
    *("gh" + "p_", "s" + "k-", "eyJ", ".", "-----BEGIN " + "PRIVATE KEY-----", "-----END " + "PRIVATE KEY-----"),
]
NOTE_WORDS = ["## History", "\\", "\n", "---\n", "name: ", "- ", "feedback.", "MEMORY", "closed/", ".md", "..", "true"]


def parsers_take_any_text(rng, _):
    text = noise(rng, 30)
    assert "".join(split_lines(text)) == text and printable(printable(text)) == printable(text)
    assert all(0 <= start < end <= len(text) for start, end in sentence_spans(text))
    assert parse_front_matter(f"---\n{text}\n---\n").end <= len(text) + 9
    terms(text), specifics(text)
    value = one_line(printable(text))
    assert parse_front_matter(f"---\nname: {yaml_scalar(value)}\n---\n").get("name") == value


def decoded_bytes_can_be_written_back(rng, _):
    data = rng.choice([b"", b"\xef\xbb\xbf"]) + rng.randbytes(rng.randint(0, 12)).lstrip(b"\xff\xfe")
    if rng.random() < 0.3:
        data = rng.choice([b"\xff\xfe", b"\xfe\xff"]) + rng.randbytes(2 * rng.randint(0, 6))
    decoded, encoding = decode(data)
    assert encoding.encode(decoded) == data if encoding.is_exact else "\ufffd" in decoded


def any_moment_that_is_read_can_be_reckoned_with(rng, _):
    text, said = noise(rng, 8, DATE_WORDS), dates.parse_moment(noise(rng, 4, DATE_WORDS))
    assert dates.parse_moment(said) == said and bool(dates.weekday(said)) == bool(said), said
    assert make_absolute(text, said, text) == text or relative_date_in(text)
    assert all(number[0].isdigit() for number in numbers_in(text))


def redacting_again_changes_nothing(rng, _):
    text = noise(rng, 12, SECRET_WORDS)
    once = redact(text)
    assert redact(once) == once, f"again: {text!r} {once!r} {redact(once)!r}"


def a_memory_survives_the_trip_through_a_file(rng, _):
    # bd's own output is valid UTF-8.
    key, value = (noise(rng, most, NOTE_WORDS).encode("utf-8", "replace").decode() for most in (4, 10))
    rows = {MEMORY + (key or "key"): value}
    ((path, text),) = files_in(rows).items()
    assert rows_of(path, text) == rows, f"differs: {rows}"


def a_damaged_row_is_refused_or_costs_no_memory(rng, _):
    rows = rows_of("a.md", "---\nname: a\n---\n\nLive.\n\n## History\n\n- Old.\n") | rows_of("closed/b.md", "Shelved.")
    name = rng.choice([name for name in rows if not name.startswith(MEMORY)])
    rows[name + rng.choice(["", "", "", "٣", "9" * 5_000])] = as_json(
        rng, reshaped(rng, json.loads(rows[name]))
    ).decode()
    with suppress(DreamError):
        assert any("Live." in text for text in files_in(rows).values())


PROPERTIES = {
    parsers_take_any_text: 150,
    decoded_bytes_can_be_written_back: 150,
    any_moment_that_is_read_can_be_reckoned_with: 500,
    redacting_again_changes_nothing: 500,
    a_memory_survives_the_trip_through_a_file: 150,
    a_damaged_row_is_refused_or_costs_no_memory: 150,
}
