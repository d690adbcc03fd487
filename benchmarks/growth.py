"""Time grows in step with a text's length, even if the text repeats a few words that a parser looks for.

Run: .venv/bin/python -m benchmarks.growth [SECONDS]. Exits 1 if six times the text takes over 18 times as long.
"""

import contextlib
import itertools
import json
import random
import sys
import tempfile
import time
from pathlib import Path

from dream.bd import MEMORY
from dream.hooks.finish_signals import is_sign_off
from dream.redact.redactor import redact
from dream.schema.turns import Call
from dream.sources import READERS
from dream.sources.protocol import Scope, Source, Tally, UnreadableSource
from dream.sources.provenance import Places, Provenance
from dream.store.beads import files_in
from dream.store.markdown.index import find_faults, index_of
from dream.store.storage import open_storage
from dream.util import dates
from dream.util.dates import make_absolute, relative_date_in
from dream.util.markdown import parse_front_matter, sentence_spans
from dream.util.text import printable
from dream.util.words import numbers_in, terms
from tests.fuzz.damage import noise
from tests.fuzz.text import DATE_WORDS, NOTE_WORDS, SECRET_WORDS
from tests.support.transcripts import user
from tests.support.world import write

_SHORT, _FACTOR = 5_000, 6
_TRIES = itertools.count()
_NOTICEABLE_SECONDS = 0.03
_TAGS = ["<system-reminder>", "</system-reminder>", "<ide_selection>", "</", "\n", " ", "“", "<command-name>", "bye"]
_MARKUP = ["USER", "TOOL CALL ", "TOOL RESULT", ": ", " ", "\n", "(a)", "09:00", "a=", 'command="', "~~~", "a", "exit"]
_STORY = [
    "Tool use: **Bash**",
    "<tool-use ",
    "</tool-use>",
    "\n",
    " ",
    "```",
    "bash",
    "---",
    "`",
    "<summary>",
    "<think>",
]


def _claude_code(text, folder):
    path = write(folder / "a.jsonl", json.dumps(user(text)[0]))
    return list(READERS["claude-code"].read(Source("claude-code", "a", path), Tally()))


def _plain_text(text, folder):
    write(folder / "texts/a.md", text.encode("utf-8", "replace"))
    with contextlib.suppress(UnreadableSource):
        for source in READERS["text"].find(Scope(folder, (), transcript_folders=(folder / "texts",))):
            list(READERS["text"].read(source, Tally()))


def _after(opening):
    return lambda text, folder: _plain_text(opening + text, folder)


def _index(text, folder):
    store = open_storage(folder / "none").read()
    store.put("MEMORY.md", f"- [A](a.md) — {text}")
    return find_faults(store), index_of(store).blurb_of("a.md")


def _command(text, folder):
    provenance, call = Provenance(Places((folder,), folder / "memory", ())), Call("shell", "Bash", text, str(folder))
    return provenance.speaker_of(call), provenance.notes_opened_by(call), provenance.has_hits_outside(text)


PARSERS = {
    "index": (_index, ["[", "]", "(", ")", "a", ".md", " ", "`", "<!--", "·", "|", "\n- ", '"', "[a](a.md)"]),
    "words": (lambda text, _: terms(text), ["a", "/", ".", "-", "`", "<", "[[", "://", " ", "1", "\n"]),
    "command": (_command, ["bd ", "http ", "\n", "a", "memory/", "-", " ", ";", "/", "=", "node_modules", ".md"]),
    "dates": (
        lambda text, _: (make_absolute(text, "2026-03-02", text), relative_date_in(text)),
        DATE_WORDS,
    ),
    "numbers": (lambda text, _: (numbers_in(text), dates.parse_moment(text)), DATE_WORDS),
    "secrets": (lambda text, _: redact(text), [*SECRET_WORDS, "_key", "-", "a", "xo" + "xb-", "ico-", "EAAA"]),
    "sentences": (lambda text, _: sentence_spans(text), [" ", ".", "`", "*", "1", ">", "\n", "e.g"]),
    "printable": (lambda text, _: printable(text), ["\x1b", "[", "]", "0", " "]),
    "front matter": (lambda text, _: parse_front_matter(f"---\n{text}"), ["a: b\n", "\n", " ", "a", "|", "name: "]),
    "beads": (lambda text, _: files_in({MEMORY + "a": text}), NOTE_WORDS),
    "sign-off": (lambda text, _: is_sign_off(text), _TAGS),
    "claude code": (_claude_code, _TAGS),
    "plain text": (_plain_text, _MARKUP),
    "claude export": (_after("❯ a\n\n● "), ["❯ ", "● ", "⎿", "(", ")", "\n", " ", "Read 1 a", ", a", "A"]),
    "specstory": (_after("_**User**_\na\n_**Agent**_\n"), _STORY),
    "cursor": (_after("user:\n<user_query>"), ["<a_b>", "</a_b>", "\n", " ", "user:", "[Tool call] ", "  a: "]),
    "copilot": (_after("a: b\nGitHub Copilot: "), ["GitHub Copilot:", "a: ", "\n", " ", "```", "Read [](file:"]),
}


def grows_in_step(name, opening, repeated, ending, folder):
    def seconds(length):
        # A length of its own each time, so that no cache knows the text.
        text = opening + repeated * (length // len(repeated) + next(_TRIES) % 50) + ending
        start = time.process_time()
        PARSERS[name][0](text, folder)
        return time.process_time() - start

    # A quadratic parser takes the factor times as long as a linear one, on every try; a busy machine does not.
    return any(seconds(_SHORT * _FACTOR) < max(_NOTICEABLE_SECONDS, 3 * _FACTOR * seconds(_SHORT)) for _ in range(3))


HARD_CASES = [
    ("secrets", "", "s" + "k-", ""),
    ("secrets", "", "gl" + "pat--", ""),
    ("secrets", "", "eyJ-", ""),
    ("secrets", "", "_key", ""),
    ("secrets", "", "secret>", ""),
    ("secrets", "", "cookie:a=", "$"),
    ("secrets", "", "token:\n\n", ""),
    ("secrets", "", "password=$" + "A_." * 19 + "a!b ", ""),
    ("dates", "", "tomorrow ", ""),
    ("front matter", "", "a: b\n\n", ""),
    ("sign-off", "</ide_a>", "<ide_a>", ""),
    ("sign-off", "", "“", ""),
    ("claude code", "", "<ide_selection>\n", ""),
    ("plain text", "", "~", "`"),
    ("command", "bd ", "\n", ""),
    ("command", "http ", "a", ""),
    ("command", "", "memory/", ""),
    ("beads", "", "[", ""),
    *(("words", " ", repeated, "") for repeated in ("[[", "``", "/", ".", "\n", "a.", "](")),
    *(("index", "", repeated, "]") for repeated in ("[", "[a](", "`a``", "a.")),
    ("index", "", "[a](", ")"),
    ("index", "", " ", "[a](a.md)"),
    ("cursor", "a", " ", "a"),
    ("command", "", ";<memory/", ".md"),
    ("command", " ", "-;bd ", ""),
]


def main(seconds):
    rng, end, cases, tried, slow = random.Random(1), time.monotonic() + seconds, list(HARD_CASES), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        while cases or time.monotonic() < end:
            name = rng.choice(list(PARSERS))
            case = cases.pop() if cases else (name, *(noise(rng, n, PARSERS[name][1]) or " " for n in (2, 3, 1)))
            tried += 1
            if not grows_in_step(*case, Path(folder)):
                slow += 1
                print(f"Too slow: {case!a}", flush=True)
    print(f"{tried:,} texts, {slow} too slow")
    return int(bool(slow))


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 30))
