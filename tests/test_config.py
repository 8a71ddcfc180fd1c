from pathlib import Path

import pytest

from omwatch.errors import Refused
from omwatch.system import config

FILE = Path("/home/dev/.config/omwatch/config.toml")
CLEAN = '# café\nwatch = ["~/other"]\nsweep_seconds = 30\n\n[lean_ctx]\nenabled = false\n'


@pytest.fixture
def load(fs, monkeypatch):
    monkeypatch.setenv("HOME", "/home/dev")
    fs.create_dir(FILE.parent)

    def load(content):
        FILE.write_bytes(content if isinstance(content, bytes) else content.encode())
        return config.load(FILE)

    return load


def test_the_file_is_optional(load):
    assert config.load(FILE) == load("") == config.Config()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_editors_file_reads_the_same(load, encoding, newline):
    loaded = load(CLEAN.replace("\n", newline).encode(encoding))
    assert loaded.watch == ("/home/dev/other",)
    assert loaded.sweep_seconds == 30
    assert loaded.lean_ctx.enabled is False


def test_one_path_needs_no_brackets(load):
    assert load('watch = "/a"').watch == ("/a",)


@pytest.mark.parametrize(
    ("content", "named", "advice"),
    [
        ("wacth = []", "'wacth'", "Did you mean 'watch'?"),
        ("[lean_ctx]\ntimeout = 3", "'lean_ctx.timeout'", "'lean_ctx.timeout_seconds'"),
        ("[leanctx]\nenabled = true", "'leanctx'", "Did you mean 'lean_ctx'?"),
        ('command = "x"', "'command'", "'lean_ctx.command'"),
        ("[lean_ctx]\nwatch = []", "'lean_ctx.watch'", "Move it above the [lean_ctx] line"),
        ('file_events = "no"', "file_events", "true or false"),
        ('sweep_seconds = "5"', "sweep_seconds", "a number"),
        ("sweep_seconds = -5", "sweep_seconds", "from 0 to"),
        ("sweep_seconds = nan", "sweep_seconds", "number"),
        ('watch = ["sessions"]', "watch", "starts with / or ~"),
        ("lean_ctx = false", "lean_ctx", "a table"),
        ('exclude = ["~acme/x"]', "~acme/x", "~/"),
        ("\nwatch = [", "not valid TOML", "Correct that line"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_valid_form(load, content, named, advice):
    with pytest.raises(Refused) as refusal:
        load(content)
    assert (str(FILE) in refusal.value.cause, named in refusal.value.cause, advice in refusal.value.fix) == (
        True,
    ) * 3
