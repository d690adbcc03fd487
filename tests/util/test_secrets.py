"""The values here are put together at run time, and none is real."""

import pytest

from dream.redact.redactor import redact

RANDOM = "q7Zx4Lm9Tb2Wc8Vn5Kd3Hs6Jf1Pg0RyUaEiO"
PEM = "-----{} OPENSSH PRIVATE KEY-----"


@pytest.mark.parametrize(
    "context, secret",
    [
        ("it rejects {} now", "ghp" + "_" + RANDOM),
        ("as {}.", "ghs" + f"_12345_eyJ{RANDOM}.{RANDOM}-x.{RANDOM}"),
        ("as {}.", "glpat" + f"-{RANDOM}.01.1a2b3c4d5"),
        ("bot 1234567890:{}", "AA" + RANDOM),
        ("| password | {} |", "T4blePw9911"),
        ("password: |\n  {}\n", "Bl0ckPw9911"),
        ("密码是 {}", "Zh0ngWen88x"),
        ("İ then DB_PASSWORD={}", "pässwörd-1"),
        ("key {}", "sk-" + "ant-api03-" + RANDOM),
        ("id {}.", "AKIA" + "Q7ZX4LM2TB2WC3VN"),
        ('{{"a": "x\\n{}"}}', "xoxb" + "-1234567890-" + RANDOM),
        ("{}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        (PEM.format("BEGIN") + "\n{}\n" + PEM.format("END"), RANDOM * 2),
        (PEM.format("BEGIN") + "\n{}\n[cut]", RANDOM * 2),
        ("{}\n" + PEM.format("END"), RANDOM * 2),
        ("postgres://app:{}@db/shop", "p@ss/w0rd"),
        ("git clone https://{}@host/repo", RANDOM),
        ("curl -u {} host", "ghp" + "_" + RANDOM),
        ("https://[REDACTED:token]:{}@host", "hunter"),
        ("password=Bearer {}", RANDOM),
        ("api_key: {} = x9Kq2mZ7v", RANDOM),
        ("redis://:{}@cache", "hunter"),
        ("Authorization: Basic {}", "dXNlcjpwYXNzd29yZDE="),
        ("curl -u me:{} host", "hunter2"),
        ("mysql -u root -p{} shop", "hunter2"),
        ("PGPASSWORD={} psql", "plain"),
        ("DB_PASS={}", "s3cr.et!x"),
        ("  password: {}", "swordfish"),
        ("password = '{}'", "two words"),
        ("login --password {}", "swordfish"),
        ('"apiKey": "{}"', RANDOM),
        ("my API key is {}", RANDOM),
        ("login --api-key {}", RANDOM),
        ("AWS_SECRET_ACCESS_KEY={}", RANDOM),
        ("STRIPE_KEY={}", RANDOM),
        ("GET /map?key={}&v=3", RANDOM),
        ("the password's {}, keep it", "plum-walrus-tundra"),
        ("The password for the staging db is {}.", "Tr0ub4dor&3"),
        ("my password is {}.", "swordfish"),
        ("the token is {}", RANDOM),
    ],
)
def test_secrets_go(context, secret):
    cleaned = redact(context.format(secret))
    assert secret not in cleaned and "[REDACTED:" in cleaned and redact(cleaned) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f2a9c81d4e5b6a7980c1d2e3f4a5b6c7d8e9f01 and 123e4567-e89b-42d3-a456-426614174000",
        "max_tokens=320000, api_key = settings.key1234, token: str, password: str",
        "password = os.environ['DB_PASSWORD']; PASSWORD=$DB_PASSWORD; token=${TOKEN}",
        "The password is wrong. The password is stored in the vault. Reset the password flow.",
        "task-runner-for-nightly-20260101 and test_token_is_rotated_after_3600_seconds",
        "--- PASS: TestLogin (0.01s), PWD=/home/dev, bypass=always",
        "http://localhost:8080/a@b and git@host.example:repo.git and ssh://git@host.example:22/x",
        "hide_password: bool, ico-generator-for-all-sizes-2026, scikit sk-learn-compatible-estimator-v2",
        "cache_key=user_profile_v2, primary key: order_id",
        "The header reads -----BEGIN RSA PRIVATE KEY----- in old files.",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_a_bare_copy_is_swept_and_a_lookalike_in_another_script_is_not():
    assert redact("DB_PASSWORD=pässwörd-1, again pässwörd-1, not pésswérd-1").count("REDACTED") == 2


def test_a_long_secret_goes_whole():
    assert redact(f"Authorization: Basic {RANDOM * 100} next") == "Authorization: Basic [REDACTED:token] next"
    assert redact(f"eyJ{RANDOM * 100}.eyJ{RANDOM}.{RANDOM} next") == "[REDACTED:jwt] next"
