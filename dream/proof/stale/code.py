"""Finds the commit that ended a name, a value or a command, in one pass over the code and one over its history.

A name that the code lacks may be a library's or an example. So the history must show its definition taken out.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from itertools import product

from dream.proof.git.repository import Repository
from dream.proof.stale.statements import LITERAL, Claim
from dream.redact.redactor import Finder
from dream.schema.evidence import ProbeResult
from dream.sources.provenance import DEPENDENCY_NAMES
from dream.util.text import nfc, one_line
from dream.util.words import stands_in

_PROSE_AND_RECORDS = "md mdx mdc rst adoc jsonl csv tsv log lock map svg min.js patch diff".split()
_NOT_CODE = {
    **{f".{extension}": f":(exclude,icase)*.{extension}" for extension in _PROSE_AND_RECORDS},
    **{f"{folder}/": f":(exclude,glob)**/{folder}/**" for folder in DEPENDENCY_NAMES},
}
"""Each pathspec is listed under a text that every path it excludes must hold."""
_WORDS_ONLY = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256))
_TEST = re.compile(r"(?:^|[/._-])(?i:tests?|specs?|e2e|fixtures?)[/._-]|[a-z]Tests?[/.]")
_LONGEST_LINE = 400
_COMMENT = re.compile(rb"\n[ \t]*(?://|#+[ \t]|/\*|\*[ \t]|<!--|-- )[^\n]*| (?://|#) [^\n\"']{0,200}(?=\n)")
_PYTHON_COMMENT = re.compile(rb'(?:\A\n|:\r?\n)[ \t]*r?""".*?"""|\n[ \t]*#[^\n]*|  # [^\n]*', re.S)
_KEYWORDS = (
    "def|class|function|func|fn|fun|sub|type|interface|enum|struct|union|record|trait|object|protocol|module|namespace|"
    "const|let|var|val|static|define|TABLE|VIEW|FUNCTION|EXISTS"
)
_MODIFIERS = "public|private|protected|internal|static|readonly|final|abstract|async|export|pub|get|set"
_DEFINITIONS = [
    re.compile(pattern, re.A)
    for pattern in (
        # def fire(  const HEAT  func (k *Kiln) Fire(
        rf"\b(?:{_KEYWORDS})\*? +(?:mut +|\([^()]*\) *)?(?=(\w+)\b(?! *= *(?:await +)?(?:require|import)\())",
        # def self.fire  fun Kiln.fire(  function kiln:fire(
        r"\b(?:def|fun|function) +\w+[.:](\w+)",
        # private static List<Pot> Load(
        rf"^\s*(?:(?:{_MODIFIERS}) +)+(?:[\w.]+(?:<[^()=]*>)?[?\[\]*]* +){{0,3}}(\w+) *(?:[(<{{=;:?]|$)",
        # int fire(int heat) {  fire(heat): void {
        r"^\s*(?:(?!return|await|new|else|throw|yield)[\w:<>*&]+ +){0,5}\**(\w+) *"
        r"\([^()]*\)(?: *: *[^=(){};]+)? *\{\s*$",
        # self.heat = 9  heat: int = 9, but not an argument or an attribute of a tag
        r"^\s*(?:self\.|this\.)?(\w+)(?: *: *[^=]+| +[\w.]+)? *(?::=|[?+]?=(?![=>{]))(?!.*,\s*$)",
        # A field and its type.
        r"^\s*(\w+)\??: (?:[^=]+;|[\w.\[\]| ]+)\s*$",
        r"^\t+(\w+) +[\w.*\[\]]+(?: +`.*`)?\s*$",
        # An environment variable is defined by being read.
        r"""(?:\benv\.|["'{$]|^\s*)([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b(?![.(])""",
    )
]
_LITERAL = re.compile(LITERAL)
_IMPORT = re.compile(r"\s*(?:import|from|using|use|extern)\b")
_SETTING = re.compile(r"""\s*(?:- )?["']?(\w+)["']? *[:=]""", re.A)
_SETTINGS_FILE = re.compile(r"\.(?:ya?ml|toml|jsonc?|ini|cfg|conf|properties)$|(?:^|/)\.env")
_MANIFESTS = {
    "npm": re.compile(r"package\.json"),
    "make": re.compile(r"(?:GNU)?[Mm]akefile(?:\..*)?|.*\.mk"),
    "just": re.compile(r"\.?[Jj]ustfile|.*\.just"),
    "task": re.compile(r"[Tt]askfile.*\.ya?ml"),
}
_TARGETS = {
    # A dependency has a version where a script has a command.
    "npm": re.compile(r'"([^"\s]+)"\s*:\s*"(?![\^~<>=*\d]|\w+:\S+"|latest")'),
    "make": re.compile(r"^([^\s:=#][^:=#]*):(?!:?=)"),
    "just": re.compile(r"^(?:alias +(?=\S+ *:=)|@|(?!.*:=))([\w-]+)(?: [^:]*)?:"),
    "task": re.compile(r"""^ {2,4}["']?([\w:-]+)["']?:(?: |\s*$)"""),
}


@dataclass(frozen=True)
class _Hunk:
    path: str
    removed: list[str]
    added: list[str]


@lru_cache(maxsize=1)  # A dream asks in its export, and again for its context.
def search_code(
    repository: Repository, claims: frozenset[Claim], file_names: frozenset[str]
) -> tuple[set[str], dict[Claim, ProbeResult]]:
    """Return those of the file names that the code still uses, and the claims that have ended."""
    code = _Code(repository, claims, file_names)
    return code.named_files, code.endings()


class _Code:
    """This is what the code holds now, comments apart. It is read once, for the claims and file names given."""

    def __init__(self, repository: Repository, claims: frozenset[Claim], file_names: frozenset[str]) -> None:
        self._repository, self._claims = repository, claims
        self.named_files: set[str] = set()
        """The code still names these files, so it may well read or make them."""
        self._words: set[bytes] = set()
        self._targets: set[tuple[str, str]] = set()
        self._values: dict[str, list[tuple[str, str]]] = {}
        """Each name that is claimed to have a value has the files that give it one, with that value."""
        if claims or file_names:
            self._read(file_names)

    def endings(self) -> dict[Claim, ProbeResult]:
        """Return the claims that the code once bore out and no longer does, each with the commit that ended it."""
        wanted, found = dict[bytes, set[Claim]](), dict[Claim, ProbeResult]()
        for claim in filter(self._may_have_ended, self._claims):
            wanted.setdefault(max(_words(claim.name.encode()), key=len), set()).add(claim)
        if not wanted:
            return found
        # Git tries each pathspec on each entry of each tree, which can cost half as much as the comparing.
        needed = (pathspec for text, pathspec in _NOT_CODE.items() if self._repository.may_have_had(text))
        finder = Finder([word.decode() for word in wanted])  # It spares most patches the splitting into words.
        for commit, time, patch in self._repository.patches([".", *needed]):
            for word in wanted.keys() & _words(patch) if finder.find(patch) else ():
                for hunk, claim in product(_hunks(patch, word), wanted[word]):
                    if claim not in found and (successor := self._successor(claim, hunk)) is not None:
                        found[claim] = ProbeResult(
                            "", claim.text, "text removed", "", commit, time, hunk.path, successor
                        )
                if wanted[word] <= found.keys():
                    del wanted[word]
            if not wanted:
                break
        return found

    def _read(self, file_names: frozenset[str]) -> None:
        valued = {claim.name.encode() for claim in self._claims if claim.kind == "value"}
        self._words.update(_words(" ".join(self._repository.files).encode()))  # A module is named by its file.
        for path, data in self._repository.texts([".", *_NOT_CODE.values()]):
            code = _without_comments(path, data)
            words, text = _words(code), code.decode("utf-8", "replace")
            self._words.update(words)
            self.named_files.update(name for name in file_names if name in text and stands_in(name, text))
            # A test sets whatever value suits it.
            for name in () if _TEST.search(path) else map(bytes.decode, valued.intersection(words)):
                self._values.setdefault(name, []).extend((path, value) for value in values_given(name, text))
            if runner := _runner_of(path):
                self._targets.update((runner, name) for name in _all_targets(runner, text))

    def _holds(self, claim: Claim) -> bool:
        if claim.kind == "command":
            # A Taskfile that is included lends its tasks a prefix.
            names = (claim.name, claim.name.rpartition(":")[2]) if claim.detail == "task" else (claim.name,)
            patterns = (name.replace("%", "*") for runner, name in self._targets if runner == "make" and "%" in name)
            is_matched = claim.detail == "make" and any(fnmatchcase(claim.name, pattern) for pattern in patterns)
            return is_matched or any((claim.detail, name) in self._targets for name in names)
        return claim.name.encode() in self._words

    def _may_have_ended(self, claim: Claim) -> bool:
        if claim.kind != "value":
            return not self._holds(claim)
        values = self._values.get(claim.name, [])
        return bool(values) and not any(_may_give(value, claim.detail) for _, value in values)

    def _successor(self, claim: Claim, hunk: _Hunk) -> str | None:
        """Return what took the claim's place, which may be nothing, or None unless this hunk ends the claim."""
        if claim.kind == "value":
            return None if _TEST.search(hunk.path) else self._value_now(claim, hunk)
        if claim.kind == "command" and _runner_of(hunk.path) != claim.detail:
            return None
        defined = (
            partial(targets_defined, claim.detail) if claim.kind == "command" else partial(names_defined, hunk.path)
        )
        line = next((line for line in hunk.removed if claim.name in line and claim.name in defined(line)), None)
        if line is None:
            return None
        # Git shows a rename where the same line comes back in its place, under another name.
        renamed = {
            name
            for new in hunk.added
            for name in defined(new)
            if _opening(hunk.added, new) == _opening(hunk.removed, line).replace(claim.name, name)
        }.difference(*map(defined, hunk.removed))
        if len(renamed) == 1 and self._holds(claim._replace(name=(name := renamed.pop()))):
            return claim.text.removesuffix(claim.name) + name
        return ""

    def _value_now(self, claim: Claim, hunk: _Hunk) -> str | None:
        if not any(_is_same_value(value, claim.detail) for value in values_given(claim.name, "\n".join(hunk.removed))):
            return None
        home, given = self._repository.probe(hunk.path).renamed_to or hunk.path, self._values[claim.name]
        values = {value for path, value in given if path == home} or {value for _, value in given}
        return f"{claim.name} = {one_line(values.pop(), 60)}" if len(values) == 1 else None


def _hunks(patch: bytes, word: bytes) -> Iterator[_Hunk]:
    """Yield the hunks of one file's patch that hold the word."""
    header, *hunks = patch.split(b"\n@@")
    if named := re.search(rb"(?m)^--- (.*?)\t?$", header):
        path = nfc(named[1].decode("utf-8", "replace"))
        yield from (_Hunk(path, _side(path, hunk, b"-"), _side(path, hunk, b"+")) for hunk in hunks if word in hunk)


def _side(path: str, hunk: bytes, sign: bytes) -> list[str]:
    code = _without_comments(path, b"\n".join(line[1:] for line in hunk.split(b"\n")[1:] if line[:1] == sign))
    return [line for line in code.decode("utf-8", "replace").splitlines() if len(line) <= _LONGEST_LINE]


def _opening(lines: list[str], line: str) -> str:
    """Return a definition's line. `test:` or `def run():` could open anything, so the line below goes with it."""
    at, is_bare = lines.index(line), re.search(r"\w(?:\((?:self)?\))? *[:{]\s*$", line)
    return "\n".join(map(str.strip, lines[at : at + 1 + bool(is_bare)]))


def _words(data: bytes) -> list[bytes]:
    return data.translate(_WORDS_ONLY).split()


def _without_comments(path: str, code: bytes) -> bytes:
    """Return the code less its comments and docstrings, which often name what is long gone."""
    return (_PYTHON_COMMENT if path.endswith(".py") else _COMMENT).sub(b"", b"\n" + code + b"\n")


def names_defined(path: str, line: str) -> set[str]:
    if _IMPORT.match(line):
        return set()
    key = _SETTING.match(line) if _SETTINGS_FILE.search(path) else None
    return {key[1]} if key else {name for pattern in _DEFINITIONS for name in pattern.findall(line)}


def values_given(name: str, code: str) -> Iterator[str]:
    """Yield each value that the code gives the name, as it is written there."""
    declared = r"""["']?(?: *\{ get;[^}]*\}|: *[A-Za-z][\w.\[\]| ]*(?==))? *(?::=|\??=(?![=>])|:-?) *"""
    for match in re.finditer(rf"{name}(?<!\w{name})(?:{declared}|(?<=define {name}) +)(?=([^\r\n]{{1,200}}))", code):
        literal = _LITERAL.match(match[1])
        yield literal[0] if literal else re.split(r";| #| //", match[1])[0].rstrip(", ")


def _is_same_value(one: str, other: str) -> bool:
    return _plain(one) == _plain(other)


def _may_give(expression: str, value: str) -> bool:
    """Return whether the expression is the value, or falls back on it, as `env("PORT", 80)` does."""
    parts = [] if re.search(r"[*/+]|<<| - ", expression) else re.split(r"[(),{}]|\?\?|\|\||:-| or ", expression)
    return any(_is_same_value(part.strip(), value) for part in [expression, *parts])


def _runner_of(path: str) -> str:
    """Return the family of programs whose commands this file lists, if any."""
    name = posixpath.basename(path)
    return next((runner for runner, manifest in _MANIFESTS.items() if manifest.fullmatch(name)), "")


def targets_defined(runner: str, line: str) -> set[str]:
    return {target for names in _TARGETS[runner].findall(line) for target in names.split()}


def _all_targets(runner: str, text: str) -> Iterator[str]:
    """Yield the targets of a manifest. A rule for `$(NAMES)` is one for each word that the variable is given."""
    for target in (target for line in text.splitlines() for target in targets_defined(runner, line)):
        variable = re.fullmatch(r"\$[({](\w+)[)}]", target)
        given = re.findall(rf"(?m)^{variable[1]}\s*[:+?]?=((?:\\\r?\n|.)*)", text) if variable else [target]
        yield from " ".join(given).split()


def _plain(value: str) -> str | float:
    """`1_000`, `1000.0f` and `"1000"` are one value, and so are `True` and `true`."""
    value = value.strip("\"'").lower()
    number = re.fullmatch(r"(-?\d[\d_]*(?:\.\d+)?)[fdmlu]?", value)
    return float(number[1].replace("_", "")) if number else value
