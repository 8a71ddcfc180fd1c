"""Passwords that are labelled in a language other than English."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from omwatch.secrets.patterns import Secret
from omwatch.secrets.values import looks_chosen

_ASCII_WORDS = (
    *b"passwort kennwort wachtwoord contrasena senha passord salasana heslo".split(),
    b"mot de passe",
)
_OTHER_WORDS = """contraseña lösenord hasło şifre jelszó пароль κωδικός סיסמה पासवर्ड รหัสผ่าน
                  パスワード 暗証番号 密码 密碼 口令 비밀번호 암호""".split()
_ASCII = bytes(range(128))
_LETTER = re.compile(r"\w")


def passwords(text: str, lowered: bytes) -> Iterator[Secret]:
    """`lowered` is the text in lower case with one byte for each character."""
    if any(map(lowered.__contains__, _ASCII_WORDS)) or (not text.isascii() and _has_other_word(text)):
        for found in _labelled().finditer(text):
            if looks_chosen(found[1].encode("ascii", "replace")):
                yield Secret("password", *found.span(1))


def _has_other_word(text: str) -> bool:
    """Each has a letter outside ASCII. Most text that is not ASCII has only arrows, dashes and boxes."""
    rest = text.encode(errors="ignore").translate(None, _ASCII).decode()
    return _LETTER.search(rest) is not None and any(map(text.lower().__contains__, _OTHER_WORDS))


@functools.cache
def _labelled() -> re.Pattern[str]:
    words = "|".join([*(word.decode() for word in _ASCII_WORDS), *_OTHER_WORDS])
    separator = r"""[\\"'*]{0,3} ?(?:[:=：＝は是]|ist |es ) {0,3}[\\"'`「*]{0,3}"""
    return re.compile(rf"(?i)(?:{words}){separator}([!#-&(-\[\]-_a-~]{{6,128}})")  # ASCII, but for quotes
