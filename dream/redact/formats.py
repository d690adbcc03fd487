"""Defines the rules that know a secret by a format, with no need of a name.

The format is the secret's own, such as a provider's prefix or a private key's armour, or that of its place: a URL, a
header, a command, a login or a file's layout.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from dream.redact.values import Rule, Secret, is_generated, is_literal, is_password_like, is_token_like
from dream.util.text import lazy_pattern

_KEY_BODY = r"(?:(?:\s|\\[nr])+(?:\d+[\t:→] ?|[+>#-] ?)?(?:[A-Za-z0-9+/=]{16,}|[\w-]+: \S[^\n]*))*"
_PRIVATE_KEY = lazy_pattern(
    r"-----BEGIN[ A-Z0-9]*PRIVATE KEY[ A-Z]*-----"
    rf"(?:(?:(?!-----BEGIN).){{1,13000}}?-----END[ A-Z0-9]*-----|{_KEY_BODY}(?:\s+\S+=)?)",
    re.S,
)
_KEY_END = lazy_pattern(r"-----END[ A-Z0-9]*PRIVATE KEY")
_KEY_LINE = lazy_pattern(r"(?:\d+[\t:→] ?)?[A-Za-z0-9+/=]+")

_ALNUM = r"[A-Za-z0-9]"
_GENERATED = r"(?=[\w=+/.-]{0,400}?\d)(?=[\w=+/.-]{0,400}?[A-Za-z])"
"""This looks ahead for letters and a digit, which a name with the same prefix seldom has."""
_DOTTED = r"(?:\.[\w=+/-]+)*"
_JWT_HEADER = r"(?:(?![_=+/-]eyJ)[\w=+/-]){8,}"
"""The header stops where another could start, or a long run of them would be searched for a dot from each."""

# kind: {prefixes: what follows one}. Lengths are lower bounds, since providers lengthen their tokens.
_FORMATS = {
    "anthropic-key": {"sk-ant-": r"[\w-]{20,}"},
    "openai-key": {"sk-proj- sk-svcacct- sk-admin- sk-or-v1-": r"[\w-]{20,}"},
    "aws-key": {"AKIA ASIA ABIA ACCA A3T": r"[A-Z0-9]{16,17}\b", "ABSK bedrock-api-key-": r"[\w+/=]{40,}"},
    "github-token": {
        "ghp_ gho_ ghu_ ghs_ ghr_": rf"(?:\d+_)?{_ALNUM}{{20}}[\w-]*{_DOTTED}",
        "github_pat_": r"\w{22,}",
    },
    "gitlab-token": {
        "glpat- gldt- glrt- glrtr- glptt- glcbt- gloas- glft- glagent- glsoat- glffct- glimt- glwt- GR1348941": (
            rf"[\w-]{{20,}}{_DOTTED}"
        )
    },
    "slack-token": {
        "xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxe- xoxc- xoxd- xapp- xwfp-": rf"{_GENERATED}[\w%-]{{10,}}",
        "hooks.slack.com/": r"(?:services|workflows|triggers)/[\w+/]{20,}",
    },
    "webhook": {"discord.com/api/webhooks/": r"\d+/[\w-]{20,}", "webhookb2/": r"[\w@/-]{60,}"},
    "telegram-token": {":AA": r"(?<=\d{6}:AA)[\w-]{30,}"},
    "stripe-key": {"sk_live_ sk_test_ sk_prod_ sk_org_ rk_live_ rk_test_ rk_prod_ whsec_": r"[A-Za-z0-9+/]{10,}"},
    "google-key": {"AIza GOCSPX- ya29. 1//0": rf"[\w-]{{24,}}{_DOTTED}"},
    "meta-token": {"EAAA EAAB EAAC EAAD EAAE EAAF EAAG EAAM": rf"{_GENERATED}[\w-]{{56,400}}(?![\w+/=-])"},
    "replicate-token": {"r8_": rf"{_ALNUM}{{37,}}"},
    "npm-token": {"npm_": rf"{_ALNUM}{{36,}}"},
    "pypi-token": {"pypi-": r"AgE[\w-]{40,}"},
    "huggingface-token": {"hf_ api_org_": rf"{_ALNUM}{{30,}}"},
    "sendgrid-key": {"SG.": r"[\w-]{16,}\.[\w-]{30,}"},
    "vault-token": {"hvs. hvb. hvr.": r"[\w-]{24,}"},
    "1password-key": {"A3-": r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}\b"},
    "age-key": {"AGE-SECRET-KEY-1": r"[A-Z0-9]{50,}"},
    "jwt": {"eyJ": rf"{_JWT_HEADER}\.[\w=+/-]{{8,}}{_DOTTED}|rIjoi[\w=+/]{{40,}}"},
    "api-key": {
        "sk- gsk_ xai- pplx- ntn_ sbp_ dapi nfp_ pul- figd_ rubygems_ CLOJARS_ AKCp cmVmd shippo_live_ "
        "shippo_test_ dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ lin_api_ pnu_ rdme_ EZAK EZTK LTAI "
        "NRAK- NRII- NRJS- squ_ sqp_ sqa_ tvly- lsv2_pt_ lsv2_sk_": rf"{_GENERATED}{_ALNUM}{{20}}[\w-]*",
        "dckr_pat_ sb_secret_ sntrys_ sntryu_ glsa_ glc_ tskey- ATATT3 PMAK- dp.pt. dp.st. ops_eyJ pscale_tkn_ "
        "pscale_pw_ pscale_oauth_ xkeysib- sq0atp- phx_ sq0csp- HRKU- fo1_ fm1a_ fm1r_ fm2_ dt0c01. duffel_live_ "
        "duffel_test_ fio-u- ico- p8e- sgp_ tfp_ sha256~ atlasv1. nvapi- pcsk_ FLWSECK tk-us- "
        "sm_aat_ sm_pat_ sm_sat_ s-s4t2ud- _gitlab_session=": (
            rf"{_GENERATED}(?![a-z]+(?:[-_][a-z]+){{2}})[\w=+/.-]{{15,}}[\w=]"
        ),
    },
}
_AZURE_MARKS = "7Q~ 8Q~ JQQJ99 +ASt +ACR +ABa +AMC +ASb +AEh +ARm ACDb APIM AIoT AzCa AzFu AzSe AZDO".split()
"""Microsoft's keys have their mark in the middle."""
_AZURE_KEY = lazy_pattern(r"[\w~.-]{3}[78]Q~[\w~.-]{30,33}[\w~-]|[\w+/-]{33,76}(?:[+A]\w{3}|JQQJ99)[\w+/-]{4,30}={0,2}")
_AZURE_WORD = lazy_pattern(r"(?<![\w~+/-])[\w~+/-][\w~.+/-]{35,}={0,2}")
_AWS_SECRET = lazy_pattern(r"(?<![\w+/.-])[A-Za-z0-9+/]{40}(?![\w+/=-])")
_TWILIO_ID = lazy_pattern(r"\b(?:AC|SK)[0-9a-f]{32}\b")
_TWILIO_SECRET = lazy_pattern(r"(?<![\w+/-])[A-Za-z0-9]{32}(?![\w+/-])")
_BESIDE = 200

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
_PIPED = lazy_pattern(r"(?:echo(?: -n)?|printf(?: [\"']%s(?:\\n)?[\"'])?) [\"']?([^\s\"'`|]{4,})[\"']? *\|[^|;&\n]*\Z")
_COMMANDS = {
    "mysql,mariadb": rf"{_LATER}-p{_ARGUMENT}",
    "sshpass,docker login,podman login,az login,oc login,cf login,mongosh,mongodump,mongorestore": (
        rf"{_LATER}-p ?{_ARGUMENT}"
    ),
    "redis-cli,valkey-cli": rf"{_LATER}(?:-a|--pass) {_ARGUMENT}",
    "sqlcmd,mosquitto_": rf"{_LATER}-P ?{_ARGUMENT}",
    "ldapsearch,ldapadd,ldapmodify": rf"{_LATER}-w ?{_ARGUMENT}",
    "htpasswd": rf" -\w*b\w*(?: \S+){{1,2}} {_ARGUMENT}",
    "secret set,secrets create": rf"{_LATER}(?:--body|-b|--value)[ =]{_ARGUMENT}",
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
_NEXT_PIECE = lazy_pattern(r"[ │║|]{0,4}\r?\n[ │║|]{0,200}([\w+/.-]{7,}[\w+/-]={0,2})(?![^\s\"'`])")
_NARROWEST_SCREEN = 60
_KIND_SECRET = lazy_pattern(r"kind\"?: \"?Secret\b")


def wrapped_rest(text: str, secret: Secret, ends_of_others: set[int]) -> Iterator[Secret]:
    """Find the rest of a key that reached the edge of a terminal or a table, and goes on in the lines below."""
    end = secret.end
    while (piece := _NEXT_PIECE.match(text, end)) and piece.end() not in ends_of_others and is_token_like(piece[1]):
        if end < _NARROWEST_SCREEN or "\n" in text[end - _NARROWEST_SCREEN : end]:
            return
        yield Secret(*piece.span(1), secret.kind)
        end = piece.end()


def _provider_token(kind: str, prefix: str, rest: str, text: str, start: int, _: int) -> Iterator[Secret]:
    if not text.startswith(prefix, start):
        return
    # An escape such as \n or %20 may stand right before a token.
    boundary = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%\w\w))" if prefix[0].isalnum() else ""
    if match := re.compile(f"{boundary}{re.escape(prefix)}(?:{rest})", re.A).match(text, start):
        yield Secret(*match.span(), kind)
        if kind == "aws-key":
            beside = _beside(_AWS_SECRET, text, start, match.end())
            yield from (Secret(*found.span(), kind) for found in beside if not found[0].islower())


def _twilio_secret(text: str, start: int, _: int) -> list[Secret]:
    """Find the token beside an account's id. The id is no secret."""
    account = _TWILIO_ID.match(text, start)
    beside = _beside(_TWILIO_SECRET, text, *account.span()) if account else []
    return [Secret(*found.span(), "twilio-key") for found in beside]


def _azure_key(mark: str, text: str, start: int, end: int) -> list[Secret]:
    words = _beside(_AZURE_WORD, text, start, end) if text.startswith(mark, start) else []
    keys = (_AZURE_KEY.match(text, word.start()) for word in words if word.start() < start and len(word[0]) <= 90)
    return [Secret(*key.span(), "azure-key") for key in keys if key and end < key.end()]


def _beside(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[re.Match[str]]:
    """Return the generated values of one shape that stand near a place."""
    found = pattern.finditer(text, max(0, start - _BESIDE), end + _BESIDE + 1)
    return [match for match in found if match.end() <= end + _BESIDE and is_generated(match[0])]


def _private_key(text: str, start: int, _: int) -> list[Secret]:
    match = _PRIVATE_KEY.match(text, start)
    has_body = match and re.search(r"[A-Za-z0-9+/]{16}", match[0])
    return [Secret(*match.span(), "private-key")] if match and has_body else []


def _private_key_tail(text: str, start: int, _: int) -> list[Secret]:
    """Find the end of a key whose beginning was cut off."""
    if not _KEY_END.match(text, start):
        return []
    first = start
    for line in reversed(text[max(0, start - 13_000) : start].splitlines(keepends=True)):
        if not _KEY_LINE.fullmatch(line.strip()):
            break
        first -= len(line)
    return [Secret(first, start - 1, "private-key")] if start - first > 16 else []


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


def _piped_in(text: str, start: int, _: int) -> list[Secret]:
    """Find what is echoed into a command that takes a secret on its standard input."""
    match = _PIPED.search(text, max(0, start - _BESIDE), start)
    return [Secret(*match.span(1), "password")] if match and is_literal(match[1]) else []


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


FORMAT_RULES: list[tuple[str, Rule]] = [
    ("-----begin", _private_key),
    ("-----end", _private_key_tail),
    *((mark, partial(_azure_key, mark)) for mark in _AZURE_MARKS),
    *((f"{prefix}{digits:02x}", _twilio_secret) for prefix in ("AC", "SK") for digits in range(256)),
    *(
        (prefix, partial(_provider_token, kind, prefix, rest))
        for kind, formats in _FORMATS.items()
        for prefixes, rest in formats.items()
        for prefix in prefixes.split()
    ),
    ("://", _in_a_url),
    ("authorization", _after(_HEADER, "token", lambda value: is_token_like(value) or is_password_like(value))),
    ("bearer", _after(_BEARER, "token", is_token_like)),
    ("cookie", _after(_COOKIE, "cookie", _holds_a_session)),
    ("curl", _after(_USER_FLAG, "password", is_literal)),
    *((words, _after(lazy_pattern(flag), "password", is_literal)) for words, flag in _COMMANDS.items()),
    (
        "sudo -S,--password-stdin,--token-stdin,--with-token,secret set,secret put,secret create,secrets create",
        _piped_in,
    ),
    (".pgpass,:5432:,:5433:,:5439:,:6432:,:6543:,:*:", _pgpass),
    ('data:,data":', _kubernetes_secret),
    (" / ", _after_a_user),
    ("login,log in,sign in,creds,credentials,password", _after(_AFTER_A_LOGIN, "password", is_password_like)),
    ("requirepass,masterauth", _after(lazy_pattern(f" {_ARGUMENT}"), "password", is_password_like)),
    ("auth=,basicauth", _after(_PAIR, "password", is_literal)),
]
