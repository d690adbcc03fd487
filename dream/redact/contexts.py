"""Defines the rules that know a secret by its place: in a URL, a header, a command, a login or a file's layout."""

import re
from collections.abc import Callable, Iterator

from dream.redact.rule import Rule, Secret
from dream.redact.values import is_literal, is_password_like, is_token_like
from dream.util.text import lazy_pattern

_ENOUGH_TO_JUDGE = 1_000
_USER_ENDS = r"(?:(?<=\[REDACTED):[\w-]+\][^\s:/@\"']*)?(?<!\[REDACTED):"
"""This matches the colon before a password, but not the one in a placeholder that stands for the user."""
_URL_PASSWORD = lazy_pattern(
    rf"[^\s:/@\"']*{_USER_ENDS}(?!\d+[/?#])([^\s\"'`]{{1,200}}?)@(?=[\w.\[\]${{}}-]+(?![\w@.-]))"
)
_URL_TOKEN = lazy_pattern(r"([A-Za-z0-9_-]{24,})@")
_HEADER = lazy_pattern(r"[\"']?\s*[:=]\s*[\"']?(?:(?i:bearer|basic|token|bot|apikey) +)?([\w.~+/=-]{8,})")
_BEARER = lazy_pattern(r" +([\w.~+/=-]{16,})")
_COOKIE = lazy_pattern(r"[\"']?: *[\"']?([\w.-]+=[^\s;\"']{8,}(?:; *[\w.-]+=[^\s;\"']+)*)")
_LATER = r"(?:[^\n|;&]|(?<=\\)\n){0,400}?\s"
"""This skips to a later argument of the same command."""
_ARGUMENT = r"[\"']?(?!\d{1,5}\b|-)([^\s\"'`]{4,})"
_USER_FLAG = lazy_pattern(rf"{_LATER}(?:-u|--user)[ =]?[\"']?[^\s:\"']+{_USER_ENDS}([^\s\"'`]{{3,}})")
_COMMANDS = {
    "mysql,mariadb": rf"{_LATER}-p{_ARGUMENT}",
    "sshpass,docker login,podman login,az login,oc login,cf login,mongosh,mongodump,mongorestore": (
        rf"{_LATER}-p ?{_ARGUMENT}"
    ),
    "redis-cli,valkey-cli": rf"{_LATER}(?:-a|--pass) {_ARGUMENT}",
    "sqlcmd,mosquitto_": rf"{_LATER}-P ?{_ARGUMENT}",
    "ldapsearch,ldapadd,ldapmodify": rf"{_LATER}-w ?{_ARGUMENT}",
    "htpasswd": rf" -\w*b\w*(?: \S+){{1,2}} {_ARGUMENT}",
    "-storepass,-keypass": rf" {_ARGUMENT}",
    "-passin,-passout": rf" pass:{_ARGUMENT}",
    "identified by": r"(?:(?<=BY)|(?= \S{1,200};)) ['\"]([^\s'\"]{4,})",
}
_PGPASS = lazy_pattern(r"(?<![^\s\"'→=])(?:[\w.-]+|\*):(?:\d{4,5}|\*):(?:[\w-]+|\*):(?:[\w.@-]+|\*):([^\s\"'`]{4,200})")
_PAIR = lazy_pattern(r"[(,] ?[\"'][\w.@-]{1,80}[\"'], ?[\"']([^\s\"']{6,200})[\"']\)")
_LOGIN = lazy_pattern(
    r"(?i)(?:\b(?:(?:log|logged|sign|signed)[ -]?[io]n|cred(?:ential)?s|account|user(?:name)?|pass(?:word)?)\b"
    r"(?:[^.(]{0,30}(?::| as| with| is| are))?[ `*]+[a-z][\w.@+-]*|\b(?:admin|root)|\w@[\w.-]+\.[a-z]+)[`*]*$"
)
_AFTER_A_USER = r"[`*]*(?![A-Z]+-\d|\d+\.\d)([^\s/`*\"']{5,80}[^\s/`*\"'.,;)|])(?![^\s`*\"'.,;)|])"
_AFTER_A_SLASH = lazy_pattern(rf"(?=\S*[\d!#@]){_AFTER_A_USER}")
_AFTER_A_LOGIN = lazy_pattern(rf"\**(?::\**| (?:as|with|is|are))+ `?[\w.@+-]{{2,80}}[/:]{_AFTER_A_USER}")
_DATA_BLOCK = lazy_pattern(r"\"?: ?\{?\r?\n([ \t]+)\S.*(?:\n\1.*){0,100}")
_DATA_ENTRY = lazy_pattern(r"^[ \t]+\"?[\w.-]+\"?: [\"']?([^\s\"']{4,})[\"']?,?\r?$", re.M)
_KIND_SECRET = lazy_pattern(r"kind\"?: \"?Secret\b")


def _after(pattern: re.Pattern[str], kind: str, accept: Callable[[str], bool]) -> Rule:
    def rule(text: str, _: int, end: int) -> list[Secret]:
        opening = pattern.match(text, end, end + _ENOUGH_TO_JUDGE)
        match = pattern.match(text, end) if opening and accept(opening[1]) else None
        return [Secret(*match.span(1), kind)] if match else []

    return rule


def _in_a_url(text: str, _: int, end: int) -> list[Secret]:
    if text.find("@", end, end + 400) < 0:
        return []
    if (match := _URL_PASSWORD.match(text, end, end + _ENOUGH_TO_JUDGE)) and match[1][0] not in "$<{*[":
        return [Secret(*match.span(1), "password")] if is_literal(match[1]) else []
    match = _URL_TOKEN.match(text, end)
    return [Secret(*match.span(1), "token")] if match and is_token_like(match[1]) else []


def _holds_a_session(cookies: str) -> bool:
    values = re.findall(r"=([^;]+)", cookies)
    return "[" not in cookies and any(is_token_like(value) or is_password_like(value) for value in values)


def _after_a_user(text: str, start: int, end: int) -> list[Secret]:
    """Find the password in "log in as admin / X"."""
    match = _AFTER_A_SLASH.match(text, end)
    if not match or not is_password_like(match[1]):
        return []
    line = text[max(0, start - 60) : start].rpartition("\n")[2]
    return [Secret(*match.span(1), "password")] if _LOGIN.search(line) else []


def _pgpass(text: str, start: int, end: int) -> list[Secret]:
    lines = _PGPASS.finditer(text, max(0, start - 200), end + 400)
    return [Secret(*line.span(1), "password") for line in lines if is_literal(line[1])]


def _kubernetes_secret(text: str, start: int, end: int) -> Iterator[Secret]:
    """Find every value in the `data` or `stringData` of a Secret, whatever its name."""
    block = _DATA_BLOCK.match(text, start + len("data"), end + 20 * _ENOUGH_TO_JUDGE)
    if not block or text.endswith("meta", 0, start):
        return
    before = text[max(0, start - _ENOUGH_TO_JUDGE) : start].rpartition("\n---")[2]
    if _KIND_SECRET.search(before + text[block.end() : block.end() + 80].partition("\n---")[0]):
        for entry in _DATA_ENTRY.finditer(text, block.start(1), block.end()):
            if is_literal(entry[1]):
                yield Secret(*entry.span(1), "token")


CONTEXT_RULES: list[tuple[str, Rule]] = [
    ("://", _in_a_url),
    ("authorization", _after(_HEADER, "token", lambda value: is_token_like(value) or is_password_like(value))),
    ("bearer", _after(_BEARER, "token", is_token_like)),
    ("cookie", _after(_COOKIE, "cookie", _holds_a_session)),
    ("curl", _after(_USER_FLAG, "password", is_literal)),
    *((words, _after(lazy_pattern(flag), "password", is_literal)) for words, flag in _COMMANDS.items()),
    (".pgpass,:5432:,:5433:,:5439:,:6432:,:6543:,:*:", _pgpass),
    ('data:,data":', _kubernetes_secret),
    (" / ", _after_a_user),
    ("login,log in,sign in,creds,credentials,password", _after(_AFTER_A_LOGIN, "password", is_password_like)),
    ("requirepass,masterauth", _after(lazy_pattern(f" {_ARGUMENT}"), "password", is_password_like)),
    ("auth=,basicauth", _after(_PAIR, "password", is_literal)),
]
