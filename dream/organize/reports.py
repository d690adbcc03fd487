"""Writes the three files in which a person reads a plan."""

import difflib
import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dream.changes.wording import attribution, describe_change, describe_reading, worth_showing
from dream.organize.overview import Overview
from dream.redact.redactor import Redactor
from dream.store.layout import INDEX
from dream.util.files import write_private
from dream.util.text import count, one_line, printable

_COLD_START_BUDGET = 20_000


def write_reports(overview: Overview, redactor: Redactor) -> None:
    folder = overview.run.folder
    for name in ("report.md", "report.html"):
        template = _environment().get_template(f"{name}.j2")
        page = template.render(
            o=overview, plan=overview.plan, manifest=overview.run.manifest, cold_budget=_COLD_START_BUDGET
        )
        write_private(folder / name, printable(redactor.sweep(page)), durable=False)
    write_private(folder / "MEMORY.new.md", redactor.clean(overview.after.text(INDEX)), durable=False)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=lambda name: ".html" in (name or ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"number": "{:,}".format, "counted": count, "text": _as_markdown_text, "marked": _marked}
    environment.globals |= {
        "attribution": attribution,
        "worth_showing": worth_showing,
        "describe_change": describe_change,
        "describe_reading": describe_reading,
    }
    return environment


def _as_markdown_text(text: str) -> str:
    """Keep users' text from becoming a link, an image or markup where the report is rendered."""
    pieces = re.split(r"((?<![`\\])`[^`\\]+`(?!`))", one_line(text))
    return "".join(
        piece if at % 2 else re.sub(r"[\\`<]|(?<=\])[(\[]", r"\\\g<0>", piece) for at, piece in enumerate(pieces)
    )


def _marked(lines: list[str]) -> list[tuple[str, Markup]]:
    """Return each diff line's sign and HTML, with the changed words marked where one line became another."""
    marked = [(line[0], Markup.escape(line[1:])) for line in lines]
    for at in range(len(lines) - 1):
        if (lines[at][0], lines[at + 1][0]) != ("-", "+"):
            continue
        old, new = (re.findall(r"\w+|\W", line[1:]) for line in lines[at : at + 2])
        matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
        if max(len(old), len(new)) < 1_000 and matcher.ratio() > 0.5:
            opcodes = matcher.get_opcodes()
            marked[at] = "-", _with_marks(old, [(tag, start, end) for tag, start, end, _, _ in opcodes])
            marked[at + 1] = "+", _with_marks(new, [(tag, start, end) for tag, _, _, start, end in opcodes])
    return marked


def _with_marks(words: list[str], parts: list[tuple[str, int, int]]) -> Markup:
    pieces = ((tag, "".join(words[start:end])) for tag, start, end in parts if end > start)
    return Markup().join(text if tag == "equal" else Markup("<mark>{}</mark>").format(text) for tag, text in pieces)
