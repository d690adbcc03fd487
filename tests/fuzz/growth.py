"""Time grows in step with a text's length, even if the text repeats a few words that a parser looks for."""

import json
import time

from dream.base import dates
from dream.base.bd import MEMORY
from dream.base.frontmatter import parse_front_matter
from dream.base.numbers import numbers_in
from dream.base.secrets import redact
from dream.base.sentences import sentence_spans
from dream.base.text import printable
from dream.gates.hook.sign_off import is_sign_off
from dream.sources import READERS
from dream.sources.protocol import Scope, Source, Tally
from dream.store.beads.rows import files_in
from tests.fuzz.damage import noise
from tests.fuzz.text import DATE_WORDS, NOTE_WORDS, SECRET_WORDS
from tests.support.transcripts import user
from tests.support.world import write

_SHORT, _FACTOR = 5_000, 6
_NOTICEABLE_SECONDS = 0.03
_TAGS = ["<system-reminder>", "</system-reminder>", "<ide_selection>", "</", "\n", " ", "“", "<command-name>", "bye"]
_MARKUP = ["USER", "TOOL CALL ", "TOOL RESULT", ": ", " ", "\n", "(a)", "09:00", "a=", 'command="', "~~~", "a", "exit"]


def _claude_code(text, folder):
    path = write(folder / "a.jsonl", json.dumps(user(text)[0]))
    return list(READERS["claude-code"].read(Source("claude-code", "a", path), Tally()))


def _plain_text(text, folder):
    write(folder / "texts/a.md", text.encode("utf-8", "replace"))
    return list(READERS["text"].find(Scope(folder, (), transcript_folders=(folder / "texts",))))


PARSERS = {
    "dates": (
        lambda text, _: (dates.make_absolute(text, "2026-03-02", text), dates.relative_date_in(text)),
        DATE_WORDS,
    ),
    "numbers": (lambda text, _: (numbers_in.__wrapped__(text), dates.parse_moment(text)), DATE_WORDS),
    "secrets": (lambda text, _: redact(text), [*SECRET_WORDS, "_key", "-", "a", "xo" + "xb-", "ico-", "EAAA"]),
    "sentences": (lambda text, _: sentence_spans(text), [" ", ".", "`", "*", "1", ">", "\n", "e.g"]),
    "printable": (lambda text, _: printable(text), ["\x1b", "[", "]", "0", " "]),
    "front matter": (lambda text, _: parse_front_matter(f"---\n{text}"), ["a: b\n", "\n", " ", "a", "|", "name: "]),
    "beads": (lambda text, _: files_in({MEMORY + "a": text}), NOTE_WORDS),
    "sign-off": (lambda text, _: is_sign_off(text), _TAGS),
    "claude code": (_claude_code, _TAGS),
    "plain text": (_plain_text, _MARKUP),
}


def grows_in_step(name, opening, repeated, ending, folder):
    def seconds(length):
        text, start = opening + repeated * (length // len(repeated)) + ending, time.process_time()
        PARSERS[name][0](text, folder)
        return time.process_time() - start

    # A quadratic parser takes the factor times as long as a linear one, on every try; a busy machine does not.
    return any(seconds(_SHORT * _FACTOR) < max(_NOTICEABLE_SECONDS, 3 * _FACTOR * seconds(_SHORT)) for _ in range(3))


def time_grows_in_step_with_length(rng, folder):
    name = rng.choice(list(PARSERS))
    opening, repeated, ending = (noise(rng, most, PARSERS[name][1]) for most in (2, 3, 1))
    assert grows_in_step(name, opening, repeated or " ", ending, folder), f"{name} {repeated!a}: {opening=} {ending=}"


PROPERTIES = {time_grows_in_step_with_length: 30}
