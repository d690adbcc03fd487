"""Reads what a sentence claims about the code: its paths, names, values and commands."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dream.schema.evidence import ClaimKind
from dream.util.text import nfc

LITERAL = (
    r"""(?:-?\d[\d_]*(?:\.\d+)?[fFdDmMlLuU]?(?!\.?\w| *(?:[*/+×-]|<<) *[\w(])|(?i:true|false)\b|"[^"\n]*"|'[^'\n]*')"""
)
"""A literal is a whole value, and not the start of a sum or a range."""

_PATH = re.compile(
    r"[a-z]+://\S+|`(?P<spaced>[^`\n]*/[^`\n]* [^`\n]*\.\w+)`"
    r"|(?<![\w./~@$}\\-])(?:\./)?(?P<path>[\w.@+-]+(?:/[\w.@+\[\]-]+)*(?:/(?![\w*<{$]))?)(?<![.\]])(?![\w/])"
)
_LOOSE_FOLDER = re.compile(r"(?<![\w./~@$}\\:-])(\w[\w-]*(?:/[\w-]+)+)(?=/[*{<]|(?![\w/-]|\.\w))")
_SPAN = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"(?<![\w*<{/\\-])[A-Za-z_]\w{3,}(?![\w*{/\\-])", re.A)
_LOOKS_LIKE_A_NAME = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]")
_VALUE = re.compile(
    rf"(?<![\w-])(?P<name>[A-Za-z_]\w{{2,}})(?: ?= ?|: |`[ =:(*]{{1,6}}(?:(?:is|of|default|defaults to):? )?)[*`]*"
    rf"(?P<value>{LITERAL})",
    re.A,
)
_RUNNERS = {"npm": "npm", "pnpm": "npm", "yarn": "npm", "bun": "npm", "make": "make", "just": "just", "task": "task"}
_COMMAND = re.compile(
    r"(?<![\w./-])(?P<runner>npm|pnpm|yarn|bun|make|just|task)"
    r"(?: +(?:(?:-C|-w|-F|--filter|--prefix|--cwd|--dir|--workspace|workspace) +\S+|-\S+|\w+=\S+)){0,6}"
    r"(?P<run> +run(?:-script)?(?= ))? +(?P<target>\w[\w:./-]*(?<![:.]))(?![\w:*<{])",
    re.A,
)


class Claim(NamedTuple):
    kind: ClaimKind
    text: str
    """This is the claim as it is shown, and as a probe names it."""
    name: str
    """The code holds this word for as long as the claim is true."""
    detail: str = ""
    """This is the value, or the family of programs that run the command."""


def paths_in(text: str) -> Iterator[str]:
    """Yield whatever reads as a file with an extension, or as a folder."""
    text = nfc(text)
    for match in _PATH.finditer(text) if "." in text or "/" in text else ():
        if match["spaced"]:
            yield match["spaced"]
            yield from paths_in(match["spaced"])
        elif (path := match["path"]) and (
            re.search(r"\w\.[A-Za-z]\w*$|/$", path) or ("/" in path and f"`{path}`" in text)
        ):
            yield path


def loose_folders_in(text: str) -> list[str]:
    """Return what may be a folder, or may not: `src/kiln` in plain prose, and the start of `src/kiln/*.js`."""
    return [match[1] for match in _LOOSE_FOLDER.finditer(text)] if "/" in text else []


def offset_of(claimed: str, text: str) -> int:
    """Return where the text names a path or a word, and not where a longer one holds it."""
    text = text.replace("\\", "/")
    found = re.search(rf"(?:(?<![\w/-])|(?<=\./)){re.escape(claimed)}(?![\w-]|/\w)", text)
    return found.start() if found else max(0, text.find(claimed))


def code_claims(text: str, *, is_code: bool) -> Iterator[Claim]:
    """Yield the names, values and commands. A line of a code block is often an example, so only its commands count."""
    spans = [text.partition(" #")[0]] if is_code else _SPAN.findall(text)
    for span in spans:
        yield from _commands(span)
    if is_code:
        return
    for match in _VALUE.finditer(text):
        name, value = match["name"], match["value"]
        if _LOOKS_LIKE_A_NAME.search(name) or any(name in span for span in spans):
            yield Claim("value", f"{name} = {value}", name, value)
    for span in spans:
        for match in _WORD.finditer(span):
            is_called_or_alone = span[match.end() :].startswith("(") or span == match[0].capitalize()
            if is_called_or_alone or _LOOKS_LIKE_A_NAME.search(match[0]):
                yield Claim("name", match[0], match[0])


def _commands(code: str) -> Iterator[Claim]:
    for match in _COMMAND.finditer(code):
        runner, target = match["runner"], match["target"]
        # Without `run`, `bun test` and `npm install` are the program's own commands.
        is_builtin = runner == "bun" or (runner == "npm" and target not in ("test", "start", "stop"))
        if match["run"] or not is_builtin:
            yield Claim("command", f"{runner}{' run' * bool(match['run'])} {target}", target, _RUNNERS[runner])
