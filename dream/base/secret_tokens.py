"""Secrets that announce themselves by a provider's prefix."""

import re
from functools import partial

from dream.base.secret_contexts import Rule, Secret

_ALNUM = r"[A-Za-z0-9]"
_GENERATED = r"(?=[\w=+/.-]{0,400}?\d)(?=[\w=+/.-]{0,400}?[A-Za-z])"
"""Letters and a digit ahead, which a name with the same prefix seldom has."""
_DOTTED = r"(?:\.[\w=+/-]+)*"
_JWT_HEADER = r"(?:(?![_=+/-]eyJ)[\w=+/-]){8,}"
"""It stops where another could start, or a long run of them would be searched for a dot from each."""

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


def _token(kind: str, prefix: str, rest: str, text: str, start: int, _: int) -> Secret | None:
    if not text.startswith(prefix, start):
        return None
    # An escape such as \n or %20 may stand right before a token.
    boundary = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%\w\w))" if prefix[0].isalnum() else ""
    match = re.compile(f"{boundary}{re.escape(prefix)}{rest}", re.A).match(text, start)
    return Secret(*match.span(), kind) if match else None


TOKEN_RULES: dict[str, Rule] = {
    prefix.lower(): partial(_token, kind, prefix, rest)
    for kind, formats in _FORMATS.items()
    for prefixes, rest in formats.items()
    for prefix in prefixes.split()
}
