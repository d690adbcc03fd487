"""The values here are put together at run time, and none is real."""

import pytest

from dream.redact.redactor import Redactor, redact

RANDOM = "q7Zx4Lm9Tb2Wc8Vn5Kd3Hs6Jf1Pg0RyUaEiO"
HEX = "9f86d081884c7d659a2feaa0c55ad015"
AWS_ID, TWILIO_ID = "AKIA" + "Q7ZX4LM2TB2WC3VN", "AC" + HEX[::-1]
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
        ("password={}", "%kTravWOqmBZdifRxe"),
        ("echo '{}' | sudo -S apt update", "hunter2"),
        ("printf '%s' {} | docker login -u kiln --password-stdin", "hunter2"),
        ('echo -n "{}" | npx wrangler secret put KILN', "hunter2"),
        ("gh secret set KILN --repo a/b --body '{}'", "hunter2"),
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
        (AWS_ID + " {}", RANDOM + "b/+Z"),
        ("Id,Secret\n" + AWS_ID + ",{}\n", RANDOM + "b/+Z"),
        ("secret {}\nid " + AWS_ID, RANDOM + "b/+Z"),
        (f'Client("{TWILIO_ID}", "{{}}")', HEX),
        ("SK" + HEX + " with {}", RANDOM[:32]),
        ("the new one is {}.", "aB3" + "8Q~" + RANDOM[:34]),
        ("use {} for the blobs", (RANDOM * 3)[:76] + "+ASt" + "k9Zq2A=="),
        ("here: {}", (RANDOM * 2)[:52] + "JQQJ" + "99" + RANDOM[:26]),
        ("AccountName=shop;AccountKey={};EndpointSuffix=x", RANDOM + "=="),
        ("Server=db;User Id=sa;Password={};Encrypt=True", "Kiln#2026"),
        ("sign in with {}", "A3" + "-7KQ2ZX-M4TB9W-C8VN5-KD3HS-6JF2P-G9RYA"),
        ("db.internal:5432:shop:app:{}", "swordfish"),
        ("*:*:*:app:{}", "swordfish"),
        ("cat ~/.pgpass\ndb:15000:shop:app:{}", "swordfish"),
        ("machine x.example login bob password {}", RANDOM[:14]),
        ("- name: DB_PASSWORD\n  value: {}", "swordfish"),
        ("  7→- name: DB_PASS\n  8→  value: '{}'", "swordfish"),
        ('{{"name": "API_TOKEN", "value": "{}"}}', RANDOM),
        ('<add key="SmtpPassword" value="{}"/>', "swordfish"),
        ("ParameterKey=DbPassword,ParameterValue={}", "swordfish"),
        ("kind: Secret\nmetadata:\n  name: shop\ndata:\n  user: YXBw\n  dsn: {}\n", "c3dvcmRmaXNo"),
        ("data:\n  dsn: {}\nkind: Secret", "c3dvcmRmaXNo"),
        ('{{"auths": {{"r.example": {{"auth": "{}"}}}}}}', "Ym9iOnN3b3JkZmlzaA=="),
        ("client-key-data: {}", RANDOM),
        ("log in as admin / {}", "Kiln2026!"),
        ("The test account is `ada@example.com` / `{}`.", "hunter22"),
        ("user / password: ada / {}", "hunter22"),
        ("Credentials: ada/{}", "hunter22"),
        ("user: ada pass: {}", "hunter22"),
        ("az login --service-principal -u app \\\n  -p {} --tenant t", "swordfish"),
        ("redis-cli -p 6379 -a {} ping", "swordfish"),
        ("sqlcmd -S db -U sa -P '{}'", "swordfish"),
        ("htpasswd -bc users ada {}", "swordfish"),
        ("CREATE USER ada IDENTIFIED BY '{}'", "swordfish"),
        ("ALTER ROLE ada WITH PASSWORD '{}';", "swordfish"),
        ("get(url, auth=('ada', '{}'))", "swordfish"),
        ("define('DB_PASSWORD', '{}');", "hunter22"),
        ('api_key: str = "{}"', RANDOM),
        ("${{DB_PASSWORD:-{}}}", "swordfish"),
        ("ENV API_TOKEN {}", RANDOM),
        ("JWT_SECRET={}", "my-very-long-signing-phrase"),
        ("DB_PASSWORD={}", "x(K9,mP2$vL5]nQ8"),
        ('"password": "{}"', "super-secret-pw"),
        ("password: {}", "kiln_2026"),
        ("SESSION_TOKEN={}...<cut>", RANDOM[:14]),
        ("Jwt__SigningKey={}", "only-for-the-kiln-32-bytes!!"),
        ("**Password:** `{}`", "Kiln2026!"),
        ("password: {}", "[Xb3i!)<x/k5"),
        ("the password is {}", "%qQjd0CHB7Tl7h"),
        ("password = {}", "Qi7,IO@l;ftYfh=Q*O"),
        ("password: {}", "~e,<CI0[J>)n[bn"),
        ("password={}", "w[?N!~,%$3WZ"),
        ("password: {}", "k7(#q!z&"),
        ("DB_PASSWORD={}", "=zNqV[v%yG5.6d"),
        ("the password is {}", "?$!gLon&,>H7u6AxK${-y0$"),
        ("secret: {}", "b$7(al*-jgf6(3+1amf7b&hh_)n9(ho4b@p)kl%7f%jaxzu"),
        ("secret: {},next=1", HEX),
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
        "All tests pass: `just check:browser`. Step 2 confirmed pass: `glaze-mixer.test.ts`. Both pass: TestKiln404",
        "Strip `api_key=` / `password=` from logs | `scrubLine` does it",
        "Run `grep -oP 'KILN_PASSWORD=\\K.*' /etc/kiln.env` on the controller.",
        "APIKey: GlazeAPIKey,\napiKey = glazeAPIKey\ntoken: OAuthToken\nprivate_key: Ed25519PrivateKey",
        "password: SecretStr\npassword: Buffer | None\ndef read(name, pwd=None):\npassword: ADMIN_PASS,",
        'print("password=" + given + "!"); input("Password: "); {"password": "Enter your password"}',
        "function({password:e,rawPassword:t,signed:n}){e.password=null;let r}",
        'STORAGE_TAB_KEY = "kiln-open-tab"; META_KEY = "io.example/clientInfo"; first_pass = "layout"',
        "DB_PASSWORD=/run/secrets/db PRIVATE_KEY=~/.ssh/id_ed25519 API_KEY=YOUR_KEY_HERE SECRET=secrets/prod.json",
        "${DB_PASSWORD:?set it} ${API_TOKEN:-${OTHER}} ${{ secrets.NPM_TOKEN }} https://user:password@host",
        "The password is `DB_PASSWORD`. The password is in `.env`. The password was written\nout.",
        'Use the --password option. token: "color-gray-500"',
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: shop-db\n      key: password",
        "kind: Secret\n---\nkind: ConfigMap\ndata:\n  mode: production\n",
        "Users sign in (ADR-0038 / ADR-0040), and the account page is 12px / 1.5rem. Login: src/login2.ts",
        'echo "$REGISTRY_TOKEN" | docker login --password-stdin; gh secret set KILN --body "$KILN"',
        "echo done | tee log && cat key | sudo -S ls",
        "echo hello | eslint --stdin",
        "src/db.go:5432:func:open:close and mysql --port=3306 -p shop",
        'function derive(password: Uint8Array, salt); {"hash-password": "1.2.1"}; redis-cli -a \\$KILN_PASSWORD',
        "type Fill = 'new-password' | 'one-time-code'",
        "The password is 12-character at least.",
        "password = get(rawPw)\npassword: argv[0].newPw",
        "BuiltBy token: KilnC99_v00_02_00940000",
        "password = Buffer.from(rawPw, 'base64')\npassword: decodeURIComponent(url3.pw)\npassword=[A-Za-z0-9]{8,}",
        "password = $cfg->pw\npassword: ctx.kv[k]\npassword = getPw(db)\npassword=%(db.pw)s PASSWORD='${SVC_PW}'",
        "if password==other or token==cfg.tkn: pip install csrf-token==2.0.0.post1",
        "API_KEY=\nS3_BUCKET=pots2026\n#BOT_TOKEN=\n#WEBHOOK_SECRET=\nDB_PASSWORD=\nPORT=8080",
        "password:\n  required\ntoken:\n  type: string\nPassword:\nSorry, try again.",
        "## Password\n\nArgon2id hashes it.\n\nAPI key:\n```\nYOUR_API_KEY\n```\nToken:\n$KILN_TOKEN",
        "TestResetPassword\nTestOAuth2Login\nreset-password\nsign-in-form\ntoken\nsrc/kiln2/fire.py",
        "    return user_pass\n\n@property\ndef check(self):\n    if not password:\n        raise_error(401)",
        "The token refresh was mended by this commit:\n\n3f2a9c81d4e5b6a7980c1d2e3f4a5b6c7d8e9f01",
        f"cache_key:\n  {HEX}\nThe token expired.\n{HEX}",
        f"{TWILIO_ID} is the account, and md5 is slow",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "layout",
    [
        "API key:\n{}",
        "## Password\n\n{}\n\nKeep it safe.",
        "Password\n--------\n{}",
        "### API key (staging)\n- `{}`",
        "Your token is:\n\n```text\n{}\n```",
        "The password for the staging db is\n> {}",
        "Copy this token, it is shown once:\n\n    {}\n",
        "**Client secret:**\r\n{}\r\n",
        "<b>Password</b>\n{}",
        "  7→api_key:\n  8→  {}\n  9→port: 80",
        'const apiKey =\n  "{}";',
    ],
)
@pytest.mark.parametrize("value", [RANDOM, HEX, RANDOM + "b/+Z==", "x(K9,mP2$vL5]nQ8"])
def test_a_generated_value_goes_from_the_line_below_its_name(layout, value):
    assert redact(layout.format(value)) in [layout.format(f"[REDACTED:{kind}]") for kind in ("password", "token")]


def test_a_chosen_password_goes_from_below_a_colon_and_a_value_below_hides_none_beside():
    assert redact("Password:\nKiln2026!") == "Password:\n[REDACTED:password]"
    assert redact(f"The password is hunter22 or else:\n{RANDOM}").count("[REDACTED:password]") == 2


def test_a_bare_copy_is_swept_and_a_lookalike_in_another_script_is_not():
    assert redact("DB_PASSWORD=pässwörd-1, again pässwörd-1, not pésswérd-1").count("REDACTED") == 2


def test_a_sign_within_a_password_does_not_end_it_but_the_next_parameter_does():
    assert redact("DB_PASSWORD=k7#Qz!2;ibQHJt") == "DB_PASSWORD=[REDACTED:password]"
    assert redact("?password=k7Qz2xP9w&id=4") == "?password=[REDACTED:password]&id=4"


def test_a_long_secret_goes_whole():
    assert redact(f"Authorization: Basic {RANDOM * 100} next") == "Authorization: Basic [REDACTED:token] next"
    assert redact(f"eyJ{RANDOM * 100}.eyJ{RANDOM}.{RANDOM} next") == "[REDACTED:jwt] next"


@pytest.mark.parametrize(
    "value, is_swept",
    [(RANDOM, True), ("Kiln#2026", True), ("plum-walrus-tundra", True), ("postgres", False), ("shop_test", False)],
)
def test_only_a_sure_secret_is_swept_from_other_places(value, is_swept):
    redactor = Redactor()
    assert redactor.clean(f"DB_PASSWORD={value}") == "DB_PASSWORD=[REDACTED:password]"
    assert (value not in redactor.clean(f"try {value} there")) == is_swept


def test_a_command_after_the_word_pass_is_kept_in_the_run_and_the_store_and_raises_no_alarm(world, dream):
    said = "All tests pass: `just check:browser`"
    dream("remember", said)
    world.session(said, "Always run just check:browser before pushing.")
    assert "REDACTED" not in world.export()[1]
    assert not any("secret" in notice for notice in dream.plan("--backend", "rules")["notices"])


@pytest.mark.parametrize(
    "layout", ["KILN_API_KEY={}\n{}\n{} is set", "│ KILN │ ghp_{} │\n│      │ {} │\n│      │ {} │"]
)
def test_a_key_that_a_terminal_wrapped_goes_whole(layout):
    cleaned = redact(layout.format(RANDOM + HEX, RANDOM[::-1] + HEX, RANDOM[10:24]))
    assert HEX not in cleaned and RANDOM[10:24] not in cleaned


def test_the_line_below_a_key_stays_unless_it_can_be_the_rest():
    assert redact(f"API_KEY={RANDOM}\n{HEX}").endswith(HEX)
    for below in ("KILN_S3_BUCKET=pots", "kiln-controller-v2", f"COMMIT={HEX}", "src/kiln2/fire.py"):
        assert redact(f"API_KEY={RANDOM}{HEX}\n{below}").endswith(below)


@pytest.mark.parametrize("line", ["<li>Password: <b>{}</b></li>", "Password: &lt;code&gt;{}&lt;/code&gt;"])
@pytest.mark.parametrize("value", ["Stoneware", "Kiln2026"])
def test_a_password_within_a_tag_goes_and_the_tag_stays(line, value):
    assert redact(line.format(value)) == line.format("[REDACTED:password]")


@pytest.mark.parametrize(
    "line",
    [
        "AUTH_SECRET={}",
        "AccountKey={};Suffix=x",
        "║ SESSION_SECRET   │ {} ║",
        "API_KEY    {}",
        "<b>Password:</b> {}",
        "const key = process.env.API_KEY || '{}';",
    ],
)
def test_a_padded_key_goes_from_settings_tables_and_fallbacks(line):
    assert HEX not in redact(line.format(f"{RANDOM}{HEX}=="))


def test_a_tokens_type_stays_at_the_end_of_a_line():
    assert redact("token: Uint8Array") == "token: Uint8Array"
