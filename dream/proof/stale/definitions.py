"""Tells from a line of code, in any common language, what it defines. A line that only uses a name defines nothing."""

import posixpath
import re
from collections.abc import Iterator

from dream.proof.stale.claims import LITERAL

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
        # private static List<Pot> Load(
        rf"^\s*(?:(?:{_MODIFIERS}) +)+(?:[\w.]+(?:<[^()=]*>)?[?\[\]*]* +){{0,3}}(\w+) *(?:[(<{{=;:?]|$)",
        # int fire(int heat) {  fire(heat): void {
        r"^\s*(?:(?!return|await|new|else|throw|yield)[\w:<>*&]+ +){0,5}\**(\w+) *"
        r"\([^()]*\)(?: *: *[^=(){};]+)? *\{\s*$",
        # self.heat = 9  heat: int = 9, but not an argument or an attribute of a tag
        r"^\s*(?:self\.|this\.)?(\w+)(?: *: *[^=]+| +[\w.]+)? *(?::=|[?+]?=(?![=>{]))(?!.*,\s*$)",
        # A field and its type.
        r"^\s*(\w+)\??: (?:[^=]+;|[\w.\[\]| ]+)\s*$",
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


def without_comments(path: str, code: bytes) -> bytes:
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


def is_same_value(one: str, other: str) -> bool:
    return _plain(one) == _plain(other)


def runner_of(path: str) -> str:
    """Return the family of programs whose commands this file lists, if any."""
    name = posixpath.basename(path)
    return next((runner for runner, manifest in _MANIFESTS.items() if manifest.fullmatch(name)), "")


def targets_defined(runner: str, line: str) -> set[str]:
    return {target for names in _TARGETS[runner].findall(line) for target in names.split()}


def _plain(value: str) -> str | float:
    """`1_000`, `1000.0f` and `"1000"` are one value, and so are `True` and `true`."""
    value = value.strip("\"'").lower()
    number = re.fullmatch(r"(-?\d[\d_]*(?:\.\d+)?)[fdmlu]?", value)
    return float(number[1].replace("_", "")) if number else value
