"""One bad input costs only itself."""

import random

import pytest

from omwatch import secrets
from omwatch.ingest.reading import ReadRequest, ReadResult
from omwatch.store import database
from tests.support.faults import daemon_with


def access_log(lines):
    return "".join(
        f"GET /login?user=u{number}&password=Zq{number}x9Lmw&next=/ 200\n" for number in range(lines)
    )


@pytest.mark.parametrize("text", [access_log(10_000), "password=" * 50_000], ids=["a log", "one run"])
def test_no_step_masks_more_than_a_slice(archive, monkeypatch, text):
    ledger, find, masked = archive.ledger(), secrets.find, [0]
    ledger.say(text)

    def counting(window):
        masked[-1] += len(window)
        return find(window)

    monkeypatch.setattr(secrets, "find", counting)
    with database.transaction(archive.db):
        for _ in archive.ingest.steps(ReadRequest(str(ledger.path)), ReadResult()):
            masked.append(0)
    assert 0 < max(masked) < 64 << 10
    assert "x9Lmw" not in str(archive.said())


@pytest.mark.parametrize("seed", range(5))
def test_masking_in_slices_gives_what_masking_at_once_does(seed):
    chance = random.Random(seed)
    body = "\n".join("".join(chance.choices("ABCDEFabcdef0123456789+/", k=64)) for _ in range(50))
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"
    text = "".join(chance.choices([key, access_log(7), "plain words " * 40, "Passwort: Jk5sU9qa3Xr\n"], k=40))
    assert "".join(secrets.masked_slices(text, 1000)) == secrets.mask(text)


@pytest.mark.parametrize(
    "label", ["Passwort: ", "contraseña=", "パスワード: ", "密码：", "Пароль = ", "mot de passe : "]
)
def test_a_password_is_masked_in_other_languages(label):
    assert secrets.mask(f"{label}Jk5sU9qa3Xr ok") == f"{label}[redacted] ok"
    assert secrets.mask(f"{label}vergessen") == f"{label}vergessen"


def test_a_line_of_millions_of_values_is_refused_by_name_under_a_memory_cap(home):
    ledger = home.ledger()
    ledger.write(b'{"type":"message","id":"a","x":[' + b"{}," * 16_000_000 + b"{}]}\n")
    ledger.call("bash", "1,2," * 2_000_000, command="cat big.csv")
    id = ledger.observe("what follows")
    cap = "import resource\nresource.setrlimit(resource.RLIMIT_DATA, (768 << 20,) * 2)"
    home.start(command=daemon_with(cap))
    assert home.flush(ledger)["ok"]
    assert home.archived() == [id]
    assert [skipped["reason"] for skipped in home.json("status")["ledgers"]["skipped"]] == [
        "it has over 2,000,000 values"
    ]
    assert str(ledger.path) in home.run("logs").stdout
