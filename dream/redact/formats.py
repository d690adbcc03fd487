"""Defines the rules that know a secret by its own format: a provider's prefix or mark, or a private key's armour."""

import re
from collections.abc import Iterator
from functools import partial

from dream.redact.rule import Rule, Secret
from dream.redact.values import is_generated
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
]
