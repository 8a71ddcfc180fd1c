"""Credentials here are joined from parts, so that no scanner sees a real-looking one."""

import json
import random
import string
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omwatch import secrets
from omwatch.secrets import REDACTED, Secret, find, mask, masked_head


def noise(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(random.Random(length).choices(alphabet, k=length))


def key_file(label: str, body: str, *, closed: bool = True) -> str:
    lines = [f"-----BEGIN {label}-----", body]
    return "\n".join([*lines, f"-----END {label}-----"] if closed else lines)


CHOSEN = "hunter" + "2!x"
KEY_BODY = "\n".join([noise(64)] * 3 + ["Ab3="])
TOKENS = [
    ("openai", "sk-" + noise(48)),
    ("openai", "sk-" + "proj-" + noise(40) + "_-" + noise(60)),
    ("anthropic", "sk-" + "ant-api03-" + noise(93)),
    ("aws", "AK" + "IA" + noise(16, string.ascii_uppercase + "234567")),
    ("github", "gh" + "p_" + noise(36)),
    ("github", "github" + "_pat_" + noise(22) + "_" + noise(59)),
    ("gitlab", "gl" + "pat-" + noise(20)),
    ("slack", "xo" + "xb-" + "1234567890-" * 2 + noise(24)),
    ("stripe", "sk" + "_live_" + noise(24)),
    ("google", "AI" + "za" + noise(35)),
    ("google", "ya" + "29." + noise(90)),
    ("npm", "np" + "m_" + noise(36)),
    ("pypi", "py" + "pi-Ag" + noise(90)),
    ("huggingface", "h" + "f_" + noise(34, string.ascii_letters)),
    ("sendgrid", "S" + "G." + noise(22) + "." + noise(43)),
    ("groq", "gs" + "k_" + noise(52)),
    ("xai", "xa" + "i-" + noise(80)),
    ("jwt", "ey" + "J" + noise(17) + ".ey" + "J" + noise(60) + "." + noise(43)),
    ("private-key", key_file("RSA PRIVATE" + " KEY", KEY_BODY)),
    ("private-key", key_file("OPENSSH PRIVATE" + " KEY", KEY_BODY)),
    ("private-key", key_file("PGP PRIVATE" + " KEY BLOCK", f"Version: 2\n\n{KEY_BODY}\n=Ab1c")),
    ("private-key", key_file("EC PRIVATE" + " KEY", f"Proc-Type: 4,ENCRYPTED\n\n{KEY_BODY}")),
]
# The secret goes where the § is.
IN_CONTEXT = [
    ("postgres://app:§@db.internal:5432/shop", CHOSEN),
    ("redis://:§@localhost", "swordfish"),
    ("amqp://app:§@broker/queue", "p@ss@" + "word"),
    ("mysql://app:§@db/shop", "ab/cd" + "9"),
    ("https://hooks.slack" + ".com/services/§", "T0123/B0456/" + noise(24)),
    ("https://discord.com/api/web" + "hooks/§", "123456789/" + noise(60)),
    ("export DB_PASSWORD=§ && make", "swordfish"),
    ("PGPASSWORD=§ psql", CHOSEN),
    ("db:\n  password: §\n  port: 5432", "swordfish"),
    ('{"password": "§", "user": "app"}', "x"),
    ('password = "§"', "correct horse battery staple"),
    ('password = "§"', 'ab\\"cd' + "12"),
    ("const dbPassword = '§';", "swordfish"),
    ('password: str = "§"', CHOSEN),
    ('config["password"] = "§"', CHOSEN),
    ("Server=db;Pwd=§;Database=shop", CHOSEN),
    ("https://h/login?user=a&password=§&next=1", "swordfish"),
    ("https://h/v1?api_key=§&page=2", noise(32, "0123456789abcdef")),
    ("aws_secret_access_key = §", noise(19) + "/" + noise(20)),
    ('{ accessToken: "§" }', noise(24)),
    ("API_TOKEN=§", "123e4567-e89b-42d3" + "-a456-426614174000"),
    ("MISTRAL_KEY=§", noise(32)),
    ("login --password § --verbose", "x"),
    ("login --password=§", "swordfish"),
    ("login --api-key '§'", noise(20)),
    ("Authorization: Bearer §", noise(30)),
    ('{"Authorization": "Basic §"}', "dXNlcjpw" + "YXNz"),
    ("Authorization: Token §", noise(40, "0123456789abcdef")),
    ("curl -H 'x-api-key: §' h", noise(24)),
    ("Cookie: theme=dark; sessionid=§; lang=en", noise(26)),
    ("curl -s -u admin:§ https://h", "swordfish"),
    ("the password is § for now", CHOSEN),
    ("the password for the database is § today", CHOSEN),
    ("my API key is § ok", noise(32)),
    ("İ é 🔑 \ud800 password=§ é", "pä" + "ss9wörd"),
    ("§\n\nThat was the key.", key_file("PRIVATE" + " KEY", KEY_BODY, closed=False)),
]
HARMLESS = [
    "",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "id 123e4567-e89b-42d3-a456-426614174000, memory a1b2c3d4e5f6",
    "cache_key = '3f786850e387550fdab836ed7e6dc881de23001b'",
    "password: str",
    "def login(password: SecretStr, token: str | None = None):",
    "token = get_token()",
    "max_tokens=4096",
    "tokenCount: 32",
    'api_key=os.environ["X"]',
    "apiKey: process.env.S3_KEY",
    "password=password",
    "connect(password=db_password, user=name)",
    "password = args.password",
    'password = input("Password: ") or "none"',
    'headers["authorization"] = "Basic " + b64encode(pair)',
    "password=${DB_PASSWORD}",
    "postgres://app:${DB_PASSWORD}@db/shop",
    "Authorization: Bearer <your-token>",
    "Authorization: Bearer $TOKEN",
    "task-management-system-overview",
    "sk-learn-compatible-estimators-overview",
    "the token is expired",
    "the password is stored in the vault",
    "pass the --password option",
    "PWD=/home/x",
    "http://localhost:8080/@scope/name",
    "ssh://git@host:22/repo",
    "docker run -u 1000:1000 image",
    '{"password": "Enter your password"}',
    'if line == "-----BEGIN PRIVATE' + ' KEY-----":',
    key_file("PUBLIC KEY", KEY_BODY),
]
EXAMPLES = [template.replace("§", value) for template, value in IN_CONTEXT] + [token for _, token in TOKENS]


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
def test_a_token_is_found_in_prose_and_after_an_escaped_newline(kind: str, token: str) -> None:
    assert find(f"use {token}.") == [Secret(kind, 4, 4 + len(token))]
    assert mask(json.dumps(f"a\n{token}\nb")) == json.dumps(f"a\n{REDACTED}\nb")


@pytest.mark.parametrize(("template", "value"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_only_the_secret_part_is_masked_also_inside_json(template: str, value: str) -> None:
    text, masked = template.replace("§", value), template.replace("§", REDACTED)
    assert mask(text) == masked
    assert mask(json.dumps(text, ensure_ascii=False)) == json.dumps(masked, ensure_ascii=False)
    assert find(masked) == []


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_code_and_prose_are_left_alone(text: str) -> None:
    assert mask(text) == text
    assert find(json.dumps(text)) == []


@settings(deadline=None, max_examples=500, derandomize=True)
@given(st.lists(st.sampled_from([*EXAMPLES, *HARMLESS, *" \n\"'\\=:@;,", CHOSEN]), max_size=8).map("".join))
def test_findings_are_ordered_and_masking_twice_changes_nothing(text: str) -> None:
    edges = [edge for secret in find(text) for edge in (secret.start, secret.end)]
    assert edges == sorted(set(edges))
    assert mask(mask(text)) == mask(text)


@pytest.mark.slow
def test_a_head_is_a_prefix_of_the_masked_text_wherever_it_is_cut() -> None:
    text = "\n\n. ".join(EXAMPLES) + " and so on" * 1000
    masked = mask(text)
    for limit in range(0, 2000, 3):
        assert masked_head(text, limit) == masked[:limit]


@pytest.mark.parametrize("opening", ["", 'password="', "token=", "Authorization: Bearer "])
def test_a_head_reads_little_and_hides_a_secret_longer_than_it_reads(
    opening: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    read: list[int] = []

    def counted(text: str) -> list[Secret]:
        read.append(len(text))
        return find(text)

    monkeypatch.setattr(secrets, "find", counted)
    assert masked_head(opening + "gh" + "p_" + noise(50) * 20_000, 100) == opening + REDACTED
    assert sum(read) < 25_000


@pytest.mark.parametrize(
    "unit",
    [
        *["a", " ", "\\", "sk-", "eyJ-", "eyJ" + "a" * 20 + ".", "://a:", "://a:@", "--a-", "curl -u a:$"],
        *["password=", "password=$a", 'password="', "token=a.", "cookie:a=", "bearer ", "secret is "],
        "-----BEGIN PRIVATE" + " KEY-----\n",
        *["/api/webhooks/a", "%3d", noise(64) + "\n", noise(64) + "_", noise(24) + "+a/", "key ||\n+1 a"],
    ],
)
@pytest.mark.slow
def test_a_secret_is_found_behind_half_a_hostile_megabyte(unit: str) -> None:
    token = "gh" + "p_" + noise(36)
    assert token not in mask(unit * (500_000 // len(unit)) + f"\n\n{token}")


def test_importing_compiles_no_pattern() -> None:
    program = "from omwatch import secrets; assert secrets.patterns.compiled.cache_info().currsize == 0"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "lead", ["**Password:** ", "**Password**: ", "ENV DB_PASSWORD ", "Set DB_PASSWORD to "]
)
def test_markdown_dockerfiles_and_instructions(lead):
    assert mask(lead + "Xk29" + "fLq0zz") == f"{lead}[redacted]"
