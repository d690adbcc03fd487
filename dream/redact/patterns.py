"""Defines the rules that know a secret by its surroundings or by a provider's prefix.

Each rule is listed under its trigger words, at the end of this file, and is tried only where one of them stands.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from dream.util.text import lazy_pattern


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


Rule = Callable[[str, int, int], Secret | None]
"""A rule takes a text and the start and end of its trigger word."""

_ENOUGH_TO_JUDGE = 1_000
_KEY_BODY = r"(?:(?:\s|\\[nr])+(?:\d+[\t:→] ?|[+>#-] ?)?(?:[A-Za-z0-9+/=]{16,}|[\w-]+: \S[^\n]*))*"
_PRIVATE_KEY = lazy_pattern(
    r"-----BEGIN[ A-Z0-9]*PRIVATE KEY[ A-Z]*-----"
    rf"(?:(?:(?!-----BEGIN).){{1,13000}}?-----END[ A-Z0-9]*-----|{_KEY_BODY}(?:\s+\S+=)?)",
    re.S,
)
_KEY_END = lazy_pattern(r"-----END[ A-Z0-9]*PRIVATE KEY")
_KEY_LINE = lazy_pattern(r"(?:\d+[\t:→] ?)?[A-Za-z0-9+/=]+")
_USER_ENDS = r"(?:(?<=\[REDACTED):[\w-]+\][^\s:/@\"']*)?(?<!\[REDACTED):"
"""This matches the colon before a password, but not the one in a placeholder that stands for the user."""
_URL_PASSWORD = lazy_pattern(
    rf"[^\s:/@\"']*{_USER_ENDS}(?!\d+[/?#])([^\s\"'`]{{1,200}}?)@(?=[\w.\[\]${{}}-]+(?![\w@.-]))"
)
_URL_TOKEN = lazy_pattern(r"([A-Za-z0-9_-]{24,})@")
_HEADER = lazy_pattern(r"[\"']?\s*[:=]\s*[\"']?(?:(?i:bearer|basic|token|bot|apikey) +)?([\w.~+/=-]{8,})")
_BEARER = lazy_pattern(r" +([\w.~+/=-]{16,})")
_COOKIE = lazy_pattern(r"[\"']?: *[\"']?([\w.-]+=[^\s;\"']{8,}(?:; *[\w.-]+=[^\s;\"']+)*)")
_QUOTED_OR_BARE = r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n]{1,400}?)\\?(?P=quote)|(?P<bare>[^\s\"'`]{1,400}))"
_ASSIGNED = lazy_pattern(
    r"(?:[_-]?(?i:key|base|value|prod|live|\d)){0,64}(?:\\?[\"'\]]|\*\*)*"
    rf"(?P<sign>[ \t]*(?::=|=>|=(?!=)|[:：](?!:))(?:\*\*)?[ \t]*|>(?=[^<\s]{{1,2000}}</)){_QUOTED_OR_BARE}"
)
_IN_PROSE = lazy_pattern(
    r"(?:(?: (?:for|of|to|on|in)(?: \S{1,80}(?<!\.)){1,4}?)?"
    rf"(?P<verb>['’]s| is| was| ist| est| es| to| remains)(?: now| still| just| set to)?:?)? +{_QUOTED_OR_BARE}"
)
_USER_FLAG = lazy_pattern(rf"[^\n|;&]{{0,400}}?\s(?:-u|--user)[ =]?[\"']?[^\s:\"']+{_USER_ENDS}([^\s\"']{{3,}})")
_PASSWORD_FLAG = lazy_pattern(r"[^\n|;&]{0,400}?\s-p[\"']?([^\s\"']{4,})")
_SPACED_PASSWORD_FLAG = lazy_pattern(r"[^\n|;&]{0,400}?\s-[pa] ?[\"']?(?!\d{1,5}\b)([^\s\"']{4,})")

_IN_A_CELL_OR_BLOCK = lazy_pattern(r"\**(?: *\| *`?|: *[|>][-+]?[ \t]*\n[ \t]+|[是为] ?)([!-_a-{}~]{6,})")
_MIGHT_BE_FOLLOWED = lazy_pattern(
    r"(?:[_-]?(?:[Kk]ey|KEY|[Bb]ase|BASE|[Vv]alue|VALUE|PROD|LIVE|prod|live|\d)){0,64}"
    r"[\\\"'\]*]*[ \t]*[:=>：|是为]|['’]s "
    r"| (?:(?:is|was|for|of|to|on|in|ist|est|es|remains)\b|[\"'`]|[^\s\d]*\d)"
)
"""Trigger words are common in prose and code, and this turns most of them away in one step."""

_STAND_IN = lazy_pattern(
    r"^(?:\$[({A-Z_]|\$[a-z_]+$|<.*>$|\{|%[(s]|…)|^[xX.*_-]+$|^(?i:your|example|dummy|placeholder)[_-]|REDACTED"
)
_REFERENCE = lazy_pattern(
    _STAND_IN.pattern + r"|^[(\[<]|^[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w{0,24})+[,;)]*$|^[A-Za-z_][\w.]*[(\[]"
    r"|^[~.]*/[a-z._-]+/|^\w+://"
)
_WORD = lazy_pattern(r"(?:[^\W\d_][^\W\dA-Z_]*|[A-Z]+)(?:[-'’][^\W\d_]+)?[?!:]?")
_FURTHER_WORD = lazy_pattern(r" (?:\w|\[REDACTED:)")
_NAME = lazy_pattern(r"_*(?:[a-z]+(?:[_-][a-z]+)*|[A-Z]+(?:_[A-Z]+)*|[A-Za-z][a-z]+(?:[A-Z][a-z]+)*T?)\d{0,2}")
_NOT_A_PASSWORD = lazy_pattern(
    r"(?i:none|null|nil|true|false|str|string|bool|float|text|bytes|optional|password|secret|empty|blank|wrong|correct|"
    r"incorrect|invalid|valid|unset|set|same|weak|long|short|fine|gone|here|there|that|this|them|hidden|"
    r"unknown|different|mandatory|bad|good|right|reset|new|old|safe|undefined|public|private|sent|kept|"
    r"\w+(?:ed|ing|ly|ble))"
)
_UNSECRET_KEY = lazy_pattern(
    r"(?i)(?:public|pub|primary|foreign|sort|cache|partition|idempotency|object|row|host|s3)[_-]?$"
)
_KINDS_OF_KEY = """api access secret private auth signing encryption license licence master account app service client
subscription admin deploy""".split()
_SECRET_KEY = lazy_pattern(rf"(?i:{'|'.join(_KINDS_OF_KEY)})[ _-]?$|[A-Z0-9]_$")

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
    "npm-token": {"npm_": rf"{_ALNUM}{{36,}}"},
    "pypi-token": {"pypi-": r"AgE[\w-]{40,}"},
    "huggingface-token": {"hf_ api_org_": rf"{_ALNUM}{{30,}}"},
    "sendgrid-key": {"SG.": r"[\w-]{16,}\.[\w-]{30,}"},
    "vault-token": {"hvs. hvb. hvr.": r"[\w-]{24,}"},
    "age-key": {"AGE-SECRET-KEY-1": r"[A-Z0-9]{50,}"},
    "jwt": {"eyJ": rf"{_JWT_HEADER}\.[\w=+/-]{{8,}}{_DOTTED}|eyJrIjoi[\w=+/]{{40,}}"},
    "api-key": {
        "sk- gsk_ xai- pplx- r8_ ntn_ sbp_ dapi nfp_ pul- figd_ rubygems_ CLOJARS_ AKCp cmVmd shippo_live_ "
        "shippo_test_ dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ lin_api_ pnu_ rdme_ EZAK EZTK LTAI "
        "NRAK- NRII- NRJS- squ_ sqp_ sqa_ tvly- lsv2_pt_ lsv2_sk_": rf"{_GENERATED}{_ALNUM}{{20}}[\w-]*",
        "dckr_pat_ sb_secret_ sntrys_ sntryu_ glsa_ glc_ tskey- ATATT3 PMAK- dp.pt. dp.st. ops_eyJ pscale_tkn_ "
        "pscale_pw_ pscale_oauth_ xkeysib- sq0atp- sq0csp- HRKU- fo1_ fm1a_ fm1r_ fm2_ dt0c01. duffel_live_ "
        "duffel_test_ fio-u- ico- p8e- sgp_ tfp_ sha256~ atlasv1. nvapi- pcsk_ FLWSECK tk-us- "
        "sm_aat_ sm_pat_ sm_sat_ s-s4t2ud- _gitlab_session=": (
            rf"{_GENERATED}(?![a-z]+(?:[-_][a-z]+){{2}})[\w=+/.-]{{15,}}[\w=]"
        ),
    },
}


def _provider_token(kind: str, prefix: str, rest: str, text: str, start: int, _: int) -> Secret | None:
    if not text.startswith(prefix, start):
        return None
    # An escape such as \n or %20 may stand right before a token.
    boundary = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%\w\w))" if prefix[0].isalnum() else ""
    match = re.compile(f"{boundary}{re.escape(prefix)}{rest}", re.A).match(text, start)
    return Secret(*match.span(), kind) if match else None


def _after(pattern: re.Pattern[str], kind: str, accept: Callable[[str], bool]) -> Rule:
    def rule(text: str, _: int, end: int) -> Secret | None:
        opening = pattern.match(text, end, end + _ENOUGH_TO_JUDGE)
        match = pattern.match(text, end) if opening and accept(opening[1]) else None
        return Secret(*match.span(1), kind) if match else None

    return rule


def _is_literal(value: str) -> bool:
    return not _REFERENCE.search(value)


def _is_random(value: str) -> bool:
    """Return whether the value reads as generated, and not as a name or a count."""
    return len(value) >= 8 and _is_literal(value) and not _NAME.fullmatch(value) and not value.isdigit()


def _private_key(text: str, start: int, _: int) -> Secret | None:
    match = _PRIVATE_KEY.match(text, start)
    has_body = match and re.search(r"[A-Za-z0-9+/]{16}", match[0])
    return Secret(*match.span(), "private-key") if match and has_body else None


def _private_key_tail(text: str, start: int, _: int) -> Secret | None:
    """Find the end of a key whose beginning was cut off."""
    if not _KEY_END.match(text, start):
        return None
    first = start
    for line in reversed(text[max(0, start - 13_000) : start].splitlines(keepends=True)):
        if not _KEY_LINE.fullmatch(line.strip()):
            break
        first -= len(line)
    return Secret(first, start - 1, "private-key") if start - first > 16 else None


def _value_of(match: re.Match[str], kind: str) -> tuple[str, Secret]:
    if match["quoted"]:
        return match["quoted"], Secret(*match.span("quoted"), kind)
    value = re.split(r"&\w+=|</|\\n", match["bare"])[0].rstrip(".,;)}")
    return value, Secret(match.start("bare"), match.start("bare") + len(value), kind)


def _assigned_password(text: str, start: int, end: int) -> Secret | None:
    match = _ASSIGNED.match(text, end)
    if not match:
        return None
    value, secret = _value_of(match, "password")
    if len(value) < 4 or value.lower() in ("true", "false", "none", "null"):
        return None
    if match["quoted"] or (text[start:end].isupper() and match["sign"] == "="):
        return None if _STAND_IN.search(value) else secret
    if not _is_literal(value):
        return None
    if _NAME.fullmatch(value) and not value[-1].isdigit() and not _is_passphrase(value):
        is_variable = "=" in match["sign"] and (match["sign"] != "=" or match["bare"][-1] in ",)")
        return None if is_variable or _NOT_A_PASSWORD.fullmatch(value) or _goes_on(text, secret) else secret
    return secret


def _spoken_password(text: str, start: int, end: int) -> Secret | None:
    """Find a password as in "the password is X", "password X" and `--password X`."""
    match = _IN_PROSE.match(text, end)
    if not match:
        return None
    value, secret = _value_of(match, "password")
    if len(value) < 4 or value[0] == "-" or not _is_literal(value) or re.fullmatch(r"[A-Z]+(_[A-Z]+)+", value):
        return None
    if text[max(0, start - 2) : start] == "--":
        return secret
    if not match["verb"]:
        mixes_kinds = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^=/(:_]{7,}", value)
        return secret if mixes_kinds or (match["quoted"] and _is_random(value)) else None
    if match["quoted"] or not _WORD.fullmatch(value):
        return secret
    ends_the_sentence = match["verb"] != " to" and value.isalpha() and not _goes_on(text, secret)
    return secret if ends_the_sentence and len(value) >= 6 and not _NOT_A_PASSWORD.fullmatch(value) else None


def _short_password(text: str, start: int, end: int) -> Secret | None:
    """Find a password after `DB_PASS=` or `pwd=`, but not after `bypass=`, `PASS: test_x` or the shell's PWD."""
    before = text[start - 1 : start]
    match = _ASSIGNED.match(text, end)
    if not match or before.isalpha() or (before != "_" and text[start:end].isupper()):
        return None
    secret = _assigned_password(text, start, end)
    return secret if secret and (before == "_" or not _NAME.fullmatch(text[secret.start : secret.end])) else None


def _token(text: str, start: int, end: int) -> Secret | None:
    if match := _ASSIGNED.match(text, end):
        value, secret = _value_of(match, "token")
        is_literal = match["quoted"] or text[start:end].isupper()
        is_phrase = is_literal and _is_passphrase(value) and _is_literal(value)
        return secret if " " not in value and (_is_random(value) or is_phrase) else None
    match = _IN_PROSE.match(text, end)
    if not match or not (match["verb"] or text[max(0, start - 12) : start].rpartition(" ")[2].startswith("--")):
        return None
    value, secret = _value_of(match, "token")
    is_token = len(value) >= 12 and re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.-]+", value)
    return secret if is_token and _is_random(value) and match["verb"] != " to" else None


def _key(text: str, _: int, end: int) -> Secret | None:
    start = end - len("key")
    before = text[max(0, start - 14) : start]
    if before[-1:] in ("?", "&") or (_SECRET_KEY.search(before) and not _UNSECRET_KEY.search(before)):
        return _token(text, start, end)
    return None


def _is_passphrase(value: str) -> bool:
    return re.fullmatch(r"[a-z]+(?:-[a-z]+){2,}", value) is not None


def _goes_on(text: str, secret: Secret) -> bool:
    """Return whether more words follow, as in "the password is too short"."""
    return _FURTHER_WORD.match(text, secret.end) is not None


def _any_of(*rules: Rule) -> Rule:
    def first(text: str, start: int, end: int) -> Secret | None:
        return next(filter(None, (rule(text, start, end) for rule in rules)), None)

    return first


def _if_followed(inner: Rule) -> Rule:
    """Return a rule that is tried only where a value might follow the trigger word, or the word is a flag."""

    def rule(text: str, start: int, end: int) -> Secret | None:
        return inner(text, start, end) if _MIGHT_BE_FOLLOWED.match(text, end) or text[start - 1] == "-" else None

    return rule


_PASSWORD = _if_followed(
    _any_of(_after(_IN_A_CELL_OR_BLOCK, "password", _is_random), _assigned_password, _spoken_password)
)
_BY_TRIGGERS: dict[str, Rule] = {
    "-----begin": _private_key,
    "-----end": _private_key_tail,
    "://": _any_of(
        _after(_URL_PASSWORD, "password", lambda value: value[0] not in "$<{*["),
        _after(_URL_TOKEN, "token", _is_random),
    ),
    "authorization": _after(_HEADER, "token", _is_random),
    "bearer": _after(_BEARER, "token", _is_random),
    "cookie": _after(_COOKIE, "cookie", lambda value: "$" not in value and "[" not in value),
    "curl": _after(_USER_FLAG, "password", _is_literal),
    "mysql": _after(_PASSWORD_FLAG, "password", _is_literal),
    "sshpass,redis-cli,docker login": _after(_SPACED_PASSWORD_FLAG, "password", _is_literal),
    "password,passwd,passphrase,passwort,passcode,mot de passe,contraseña": _PASSWORD,
    "pass=,pass:,pass =,pass\",pass'": lambda text, start, _: _short_password(text, start, start + len("pass")),
    "pwd": _short_password,
    "secret,token,credential,credentials,_auth,signature,&sig": _if_followed(_token),
    "_key,-key,?key,&key," + ",".join(f"{kind}key,{kind} key" for kind in _KINDS_OF_KEY): _if_followed(_key),
}
CONTEXT_RULES = {word: rule for words, rule in _BY_TRIGGERS.items() for word in words.split(",")}
WIDE_TRIGGERS = dict.fromkeys(("密码", "パスワード", "пароль"), _PASSWORD)
"""These words have no ASCII letter, so the one-pass finder cannot tell them apart."""

TOKEN_RULES: dict[str, Rule] = {
    prefix.lower(): partial(_provider_token, kind, prefix, rest)
    for kind, formats in _FORMATS.items()
    for prefixes, rest in formats.items()
    for prefix in prefixes.split()
}
