"""Secrets as tools print them, and the ordinary output that stands beside them."""

import base64
import json
import random
import textwrap

import pytest

from omwatch.secrets import REDACTED, find, mask
from omwatch.secrets.redact import scrub, scrub_end
from tests.secrets.forms import BODY, KEY, MARGINS, WRITTEN, WRITTEN_TOKENS, encodings, shows, with_margin

TOKEN = "Zq8LmN3vTx7R" + "bK2wYc5HdF9s"
PASSWORD = "Tr0ub4dor" + "!x3"
ORDINARY = [
    "--- PASS: TestRetryOn401 (0.00s)",
    "    --- PASS: TestPush/http_408_deadline (0.00s)",
    "PASS: test-utf8.sh",
    "XPASS: t/v2_upgrade",
    "second pass: inline-v2 took 3ms",
    "pass: 120/120",
    "they already pass `GIT_TERMINAL_PROMPT=0` to it",
    "existingSecret: postgres-auth-v2",
    'existingSecret: "pg-7f9c8"',
    "existingSecretPasswordKey: postgres-pw1",
    "imagePullSecret: regcred2",
    "secret: ingress-tls-2024",
    "TLS_SECRET=wildcard-2024",
    "docker build --secret id=npm1,src=.npmrc .",
    "arn:aws:secretsmanager:eu-west-1:1234:secret:prod-db1",
    "/etc/passwd:12:daemon:x:1:1",
    '"@inquirer/password": "^4.0.15",',
    "'password' => 'required|min:8',",
    'assert.Contains(t, output, "password="+expectedToken)',
    'fields = ["password", "address1"]',
    "the header identified by `name`",
    'user, password = pair\nif scheme == "socks5":',
    'getSecret("prod/db-v2")',
    'os.getenv("DB_PASSWORD", "")',
    'os.getenv("API_KEY", "your-key-here")',
    'for name in ("DB_PASSWORD", "DB_USER"):',
    'label = password || "unset"',
    'if (typeof password === "string") {',
    "${DB_PASSWORD:?must be set} ${DB_PASSWORD:+yes} ${API_TOKEN:0:4}",
    "password:\n  secretKeyRef:\n    name: db1",
    "- name: DB_PASSWORD\n  valueFrom:",
    "Password:\nLogin2 failed",
    "TOKEN_ADDRESS=0x6b175474e89094c44da98b954eedeac495271d0f",
    "mysql -u root -p shop2 && mkdir -p build2 && docker run -p 80:80 web",
    '"integrity": "sha384-' + BODY[0] + '"',
    "\n".join(["-----BEGIN CERTIFICATE-----", *BODY, "-----END CERTIFICATE-----"]),
    "\n".join([*BODY[3:], "-----END CERTIFICATE-----"]),
    "\n".join(["-----BEGIN PUBLIC KEY-----", *BODY[:3]]),
    "begin = '"
    + KEY[0]
    + "'\npath = src/main/java/org/example/keys/PrivateKeyReaderFactory\nend = '"
    + KEY[-1]
    + "'",
]


def displays(text):
    return [each for margin in MARGINS.values() for each in encodings(with_margin(text, margin))]


@pytest.mark.parametrize(
    ("form", "value"),
    [(form, value) for form in WRITTEN for value in (TOKEN, PASSWORD)]
    + [(form, TOKEN) for form in WRITTEN_TOKENS],
)
def test_a_value_is_masked_however_it_is_shown_and_nothing_else_is(form, value):
    for shown in displays(form):
        assert mask(shown.replace("§", value)) == shown.replace("§", REDACTED)


@pytest.mark.parametrize(
    "margin",
    [*MARGINS.values(), "a.log-{n}- 9f2c41ab (Ann) ", "api-1  | 2026-01-02T03:04:05Z [debug] ", '  "'],
)
@pytest.mark.parametrize(
    "part", [slice(None), slice(4), slice(3, None), slice(3, 6), slice(-1), slice(-2, None)], ids=str
)
def test_a_key_is_masked_whatever_precedes_its_lines_and_whichever_are_left(margin, part):
    for shown in encodings(with_margin("\n".join(["first", *KEY[part], "", "the last words"]), margin)):
        masked = mask(shown)
        assert [line for line in BODY if shows(masked, line)] == []
        assert "first" in masked and "the last words" in masked


@pytest.mark.parametrize("last", ["GvYdzw==", "BsHrdy2vSeno"])
def test_a_keys_short_last_line_is_masked_though_it_could_be_pronounced(last):
    assert (
        mask(with_margin("\n".join([*BODY[:2], last]), "9f2c41ab (Ann {n}) "))
        == f"9f2c41ab (Ann 8) {REDACTED}"
    )


def test_one_line_of_a_key_or_a_key_in_one_line_is_masked():
    der = base64.b64encode(bytes.fromhex("302e020100300506032b657004220420") + random.Random(2).randbytes(32))
    wrapped = base64.b64encode("\n".join(KEY).encode())
    assert mask(f"id_rsa:5: {BODY[3]}\n") == f"id_rsa:5: {REDACTED}\n"
    assert mask(f"signer = {der.decode()};") == f"signer = {REDACTED};"
    assert mask(f"client-key-data: {wrapped.decode()}") == f"client-key-data: {REDACTED}"
    assert mask("\n".join(KEY)[150:]) == REDACTED


@pytest.mark.parametrize("opening", ['apiKey: "', "PASSWORD=", 'env.API_KEY||"', "postgres://app:"])
def test_what_is_left_of_a_value_that_pis_grep_cut_is_masked(opening):
    assert not shows(mask(f"app.js:1: {opening}{TOKEN[:20]}... [truncated]"), TOKEN)


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_text_is_kept_however_it_is_shown(text):
    assert [shown for shown in displays(text) if find(shown)] == []


def test_no_cut_shows_part_of_a_secret():
    filler = "and so on\n" * 1000
    parts = [KEY, KEY[3:6], [WRITTEN_TOKENS[0].replace("§", TOKEN)]]
    for lines in parts:
        shown = with_margin("\n".join(lines), MARGINS["Pi's grep"])
        for limit in range(1, len(shown), 11):
            ends = scrub(f"{shown}\n{filler}", limit) + scrub_end(f"{filler}{shown}", limit)
            assert [each for each in (*BODY, TOKEN) if shows(ends, each)] == []


def test_a_cut_stays_safe_when_masking_or_colour_shrinks_the_text():
    assert not shows(scrub_end(f'password="{TOKEN * 2000}" failed', 500), TOKEN)
    assert not shows(scrub_end(f"password: |\n  {TOKEN * 2000}\nfailed", 500), TOKEN)
    for text in (
        "password: |\n" + f"  {TOKEN}\n" * 300,
        f"password: |\n  {TOKEN}\n" + "\x1b[0m\n" * 400 + "\x1b[0m" * 250,
    ):
        assert scrub_end(text, 500) == scrub(text)[-500:]
    for colours in range(4130, 4150):
        assert not shows(scrub("\x1b[0m" * colours + f"postgres://app:{TOKEN}@db", 100), TOKEN)


@pytest.mark.parametrize("form", ['secret: "{}"', 'secretKey: "{}"', "secret={}", "PASS: {}"])
def test_a_chosen_secret_is_not_taken_for_a_reference_or_a_verdict(form):
    assert "hunter" not in scrub(form.format("hunter2-auth-v2"))


def test_a_key_in_joined_strings_is_masked_to_its_footer_in_a_calls_arguments():
    body = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(300)).decode(), 64)
    lines = ["-----BEGIN " + "PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"]
    masked = scrub(json.dumps({"content": "".join(f'  "{line}\\n" +\n' for line in lines)}))
    assert [line for line in lines[1:] if line in masked] == []
