import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

from omwatch.privacy import exclusion


def is_excluded(pattern, cwd):
    generation = SimpleNamespace(paths=[], header=SimpleNamespace(cwd=cwd))
    return (
        exclusion.first_match([pattern], SimpleNamespace(generations=[generation], scratch=Path("/nowhere")))
        == pattern
    )


@pytest.mark.parametrize("sensitive", [True, False])
@pytest.mark.parametrize("pattern", ["/users/dev/acme", "/Users/dev/AC*", "*/acme"])
@pytest.mark.parametrize("cwd", ["/Users/dev/Acme", "/Users/dev/Acme/gone/2026"])
def test_case_counts_only_where_the_file_system_says_so(fs, sensitive, pattern, cwd):
    fs.is_case_sensitive = sensitive
    fs.create_dir("/Users/dev/Acme")
    assert is_excluded(pattern, cwd) is not sensitive
    assert not is_excluded(pattern, "/Users/dev/Other")


def test_two_folders_that_differ_in_case_are_two(fs):
    fs.create_dir("/code/acme"), fs.create_dir("/code/ACME")
    assert is_excluded("/code/acme", "/code/acme") is True
    assert is_excluded("/code/acme", "/code/ACME") is False


@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accent_matches_however_it_is_encoded(forms):
    assert is_excluded(*(unicodedata.normalize(form, "/code/café") for form in forms))
