"""Defines the rules that know a secret by the name that it is given, in code, in settings or in a sentence.

A name only says that a secret could stand here. The weaker the name, the more the value must look like one.
"""

import re
import string
from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NamedTuple

from dream.redact.values import (
    Rule,
    Secret,
    is_expression,
    is_generated,
    is_literal,
    is_password_like,
    is_scrambled,
    is_token_like,
    speaks_of_code,
)
from dream.util.text import lazy_pattern

_OPENING_TAG = r"(?:(?:<|&lt;)\w{1,10}(?:>|&gt;)(?=[^\s<]{4,80}(?:<|&lt;)/))?"
_VALUE = _OPENING_TAG + r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n]{1,400}?)\\?(?P=quote)|(?P<bare>[^\s\"'`]{1,400}))"
_END_OF_NAME = r"(?:[_-]?(?i:key|base|value|data|prod|live|\d)){0,8}(?:\\?[\"'\]`]|\*\*){0,4}"
_ASSIGNED = lazy_pattern(
    rf"{_END_OF_NAME}(?:(?P<field>,?\s{{1,40}}(?:\d+[\t→]\s{{0,40}})?\"?\w{{0,9}}[Vv]alue\"? ?[:=] ?"
    r"|,\"?\w{0,9}[Vv]alue\"?[:=]"
    r"|: *[|>][-+]?[ \t]*\n[ \t]+|>(?=[^<\s]{1,400}</))"
    r"|(?P<loose> (?:\|\||\?\?) (?=[\"'])| *[|│] *|[是为] ?[:：]? ?"
    r"|(?:(?<=[\"']), ?|\()(?=[\"'][^\s\"']{6,400}[\"']\)))"
    r"|(?P<sign>(?:: ?[\w&]{1,20} (?==))?[ \t]*(?::=|:-|=>|\??=|[:：](?![:?]))(?:\*\*|</\w{1,10}>)?[ \t]*))"
    rf"(?:[bru@](?=[\"']))?{_VALUE}"
)
_WHOSE = r"(?: (?:for|of|to|on|in)(?: \S{1,80}(?<!\.)){1,4}?)?"
_VERB = r"(?:(?P<verb>['’]s| is| was| ist| est| es| to| remains)(?: now| still| just| set to)?)"
_IN_PROSE = lazy_pattern(rf"(?:{_WHOSE}{_VERB}:?)? +{_VALUE}")
_BELOW = lazy_pattern(
    rf"{_END_OF_NAME}(?:{_WHOSE}(?: \([^\n)]{{1,60}}\))?{_VERB}? ?(?P<sign>[:：=])?"
    r"|(?P<clause>[,.]? [^\n=:]{1,80}:))(?:[ \t\r*`]|</\w{1,10}>){0,40}\n"
    r"(?:[\s>]|\d{1,6}[\t→]|(?:```|~~~)\w{0,20}\r?\n|[-=]{3,80}\r?\n){0,80}(?:[-*] )?(?:\*\*)?"
    r"(?!#?[A-Z][A-Z\d_]{2,80}=|@[a-z_]+\s)(?(clause)(?!`?(?:[\da-f]{7,12}|[\da-f]{40})(?![^\s`])))"
    rf"(?=\S{{6,400}}[ \t]*(?![^\r\n])){_VALUE}"
)
"""A value has a line to itself, below a label or a clause. It is no setting or decorator, nor a commit."""
_MIGHT_BE_FOLLOWED = lazy_pattern(
    rf"{_END_OF_NAME}(?:[ \t]*[:=>：|│是为?\r\n]|</|[,(] ?[\"']|,?\s{{0,40}}\S{{0,20}}\s{{0,40}}[Vv]alue)|['’]s "
    r"| +(?:(?:is|was|for|of|to|on|in|ist|est|es|remains)\b|[\"'`]|[^\s\d]{0,400}\d)|[,.]? [^\n=:]{1,80}[:)]\W{0,4}\n"
)
"""Trigger words are common in prose and code, and this turns most of them away in one step."""
_END_OF_VALUE = lazy_pattern(r"&\w+=|;[A-Za-z ]{3,}(?:=|$)|(?:<|&lt;)/|\)?\]\(|\\n|[，。；（）]")
_GOES_ON = lazy_pattern(r" (?:[\w|=(]|\[REDACTED:)|[,;)]")
_SAID_OF_A_PASSWORD = lazy_pattern(
    r"(?i:empty|blank|wrong|correct|incorrect|invalid|valid|unset|same|weak|strong|long|short|fine|gone|there|that|"
    r"this|them|unknown|different|mandatory|good|right|reset|safe|public|private|sent|kept|hidden|written|given|"
    r"\w+(?:ed|ing|ly|ble))"
)
_UNSECRET_KEY = lazy_pattern(
    r"(?i)(?:public|pub|primary|foreign|sort|cache|partition|idempotency|object|row|host|s3)[_-]?$"
)
_KINDS_OF_KEY = """api access secret private auth signing encryption license licence master account app service client
subscription admin deploy shared""".split()
_SECRET_KEY = lazy_pattern(rf"(?i:{'|'.join(_KINDS_OF_KEY)})[ _-]?$")
_NUMBERED_TYPE = lazy_pattern(r"[A-Za-z]+\d+(?:[A-Z][a-z]{2,})+")
_IN_A_NAME = string.ascii_letters + string.digits + "_.?&-"

Form = Literal["text", "data", "code", "said", "beside"]
"""`text` cannot be a variable or a type: `NAME=x`, `name = "x"`, `--name x`. `data` may be either: `name: x`, `name=x`.
`code` is more likely so: `name = x`, a table's cell. `said` is "the name is x", and `beside` is "name x".
"""


class _Given(NamedTuple):
    """This is a value with the name that it was given."""

    name: str
    value: str
    form: Form
    is_quoted: bool
    is_last: bool
    line_before: str


def _named(kind: str, judge: Callable[[_Given], bool], text: str, start: int, end: int) -> Iterable[Secret]:
    if not _MIGHT_BE_FOLLOWED.match(text, end) and text[start - 1 : start] != "-":
        return
    below = _BELOW.match(text, end)
    for match in filter(None, (_ASSIGNED.match(text, end) or _IN_PROSE.match(text, end), below)):
        is_quoted, value = bool(match["quoted"]), match["quoted"] or _without_what_follows(match["bare"])
        if "..." in value and is_generated(head := value.partition("...")[0]):
            value = head
        # After the closing quote of "password=", what looks quoted is the text between two strings.
        is_between_strings = " " in value and (match["quote"] == "`" or not (value[0] + value[-1]).isalnum())
        # The line below may be the next item of a listing. Only a colon or `=` can announce a password that has words.
        is_next_item = match is below and not (is_password_like(value) if match["sign"] else is_scrambled(value))
        if len(value) < 4 or is_between_strings or not is_literal(value) or (is_next_item and not is_token_like(value)):
            continue
        before = text[max(0, start - 80) : start].rpartition("\n")[2]
        line_before = before.rstrip(_IN_A_NAME)
        name, at = before[len(line_before) :] + text[start:end], match.start("quoted" if is_quoted else "bare")
        form: Form = "data" if match is below else _form(name, match)
        given = _Given(name, value, form, is_quoted, not _GOES_ON.match(text, at + len(value)), line_before)
        is_text = is_quoted or (form == "text" and len(value) >= 12 and re.search("[#%^@~&!*]", value))
        if (is_text or not is_expression(value)) and judge(given):
            yield Secret(at, at + len(value), kind)


def _without_what_follows(bare: str) -> str:
    """Cut off the next parameter or the closing tag, unless such a sign is only one of a password's many."""
    value, whole = _END_OF_VALUE.split(bare)[0].rstrip(".,;)}"), bare.rstrip(".,;)}")
    return whole if is_scrambled(whole) and not (len(value) >= 8 and value.isalnum()) else value


def _form(name: str, match: re.Match[str]) -> Form:
    parts, is_string = match.groupdict(), match["quote"] in ("'", '"')
    if "verb" in parts:
        if parts["verb"]:
            return "said" if parts["verb"] != " to" or match["quoted"] else "code"
        return "text" if name.startswith("--") or (name == "PASSWORD" and is_string) else "beside"
    sign = (parts["sign"] or "").replace("*", "")
    if parts["field"] or (sign and is_string) or (name.isupper() and sign in ("=", ": ", ":-")):
        return "text"
    return "data" if sign == "=" or sign.startswith((": ", "：")) else "code"


def _is_a_password(given: _Given) -> bool:
    value = given.value
    if given.form in ("data", "code") and not given.is_last and _NUMBERED_TYPE.fullmatch(value):
        return False
    if is_password_like(value) or (value.isdigit() and len(value) >= 6 and given.form != "beside"):
        return given.form != "beside" or is_generated(value) or not re.search(r"[=/(:_]|^[A-Z]+-\d", value)
    if given.form == "text":
        is_a_label = " " in value or ("password" in value.lower() and not given.name.isupper())
        return not (is_a_label and speaks_of_code(value))
    if given.form != "beside" and not given.is_quoted and re.fullmatch(r"[a-z]+(?:-[a-z]+){2,}", value):
        return True
    if given.form in ("code", "beside") or speaks_of_code(value):
        return False
    is_a_word = len(value) >= 6 and value.isalnum() and not _SAID_OF_A_PASSWORD.fullmatch(value)
    return given.is_quoted or (given.is_last and (is_a_word or value.isdigit()))


def _is_a_short_password(given: _Given) -> bool:
    """Judge `DB_PASS=` and `pwd=`, which are not `bypass=`, the shell's PWD or the verb in "all tests pass: …"."""
    if given.form in ("said", "beside"):
        return False
    if re.search(r"(?i:\w[_.-](?:pass|pwd?))$|[a-z]P(?:ass|wd)$|^(?:PG|DB)PASS$", given.name):
        return _is_a_password(given) if given.name.isupper() else is_password_like(given.value)
    is_a_verb = re.search(r"\w $", given.line_before) and not re.search("(?i)user|login", given.line_before)
    stands_alone = given.name.lstrip("-?&") in ("pass", "Pass", "PASS", "pwd", "Pwd")
    return stands_alone and not is_a_verb and is_password_like(given.value)


def _is_a_token(given: _Given) -> bool:
    """Judge a token, which a program makes, or a signing secret, which a person may choose."""
    value = given.value
    is_chosen = given.form == "text" and (given.name.isupper() or re.search("(?i)secret|signing|crypt", given.name))
    if is_chosen and len(value) >= 11 and re.fullmatch(r"[a-z\d]+(?:-[A-Za-z\d]+){2,}|[a-z]+", value):
        return True
    if given.form != "text" and _NUMBERED_TYPE.fullmatch(value) and not is_generated(value):
        return False
    # "Token" is also said of a word in a language or of a label, and that is built of parts as a name is.
    is_a_label = given.name.lower() == "token" and re.fullmatch(r"[^\W_]+(?:[_.-][^\W_]+){2,}", value)
    is_a_slug = not is_chosen and (is_a_label or re.fullmatch(r"[a-z\d]+(?:-[a-z\d]+)+", value))
    is_data = not is_a_slug and (given.form == "text" or (given.form == "data" and given.is_last))
    return (is_data and len(value) >= 9 and is_password_like(value)) or _is_a_generated_token(given)


def _is_a_generated_token(given: _Given) -> bool:
    return (given.form != "beside" or given.name.isupper() or len(given.value) >= 20) and is_token_like(given.value)


def _key(text: str, _: int, end: int) -> Iterable[Secret]:
    start = end - len("key")
    before = text[max(0, start - 14) : start]
    if _SECRET_KEY.search(before):
        return _named("token", _is_a_token, text, start, end)
    could_be_secret = before[-1:] in ("?", "&") or (text[start:end].isupper() and not _UNSECRET_KEY.search(before))
    return _named("token", _is_a_generated_token, text, start, end) if could_be_secret else []


def _pass(text: str, start: int, _: int) -> Iterable[Secret]:
    is_a_test_result = text.startswith("PASS:", start) and not text[start - 1 : start].isalpha()
    return [] if is_a_test_result else _SHORT_PASSWORD(text, start, start + len("pass"))


_PASSWORD: Rule = partial(_named, "password", _is_a_password)
_SHORT_PASSWORD: Rule = partial(_named, "password", _is_a_short_password)
_TOKEN: Rule = partial(_named, "token", _is_a_token)
NAME_RULES: list[tuple[str, Rule]] = [
    ("password,passwd,passphrase,passwort,passcode,mot de passe,contraseña", _PASSWORD),
    ("pass=,pass:,pass =,pass\",pass'", _pass),
    ("_pass,pwd,_pw", _SHORT_PASSWORD),
    ("secret,token", _TOKEN),
    (
        'credential,credentials,_auth,"auth,-signature,&signature,&sig,_psk',
        partial(_named, "token", _is_a_generated_token),
    ),
    ("_key,-key,?key,&key," + ",".join(f"{kind}key,{kind} key" for kind in _KINDS_OF_KEY), _key),
]
WIDE_TRIGGERS = dict.fromkeys(("密码", "パスワード", "비밀번호", "пароль", "Пароль"), _PASSWORD) | {"密钥": _TOKEN}
"""These words have no ASCII letter, so the one-pass finder cannot tell them apart."""
