"""Chats, settings and source files as editors save them give what clean ones do, or an error that says why not."""

import json

import pytest

from omwatch.errors import OmwatchError
from omwatch.install import hooks, registration
from omwatch.paths import Paths
from omwatch.provenance.target import blamed_lines
from omwatch.repositories import history
from tests.sources.gemini.cases import chat, chat_file, prompt
from tests.support.repository import Repository

SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
}
SETTINGS_SAVED = SAVED | {"CR": lambda text: text.replace("\n", "\r").encode()}
OURS = '\n    "omwatch": {"command": ["python"]},'
OPENCODE = '{\n  // café\n  "mcp": {' + OURS + '\n    "other": {},\n  },\n}\n'


@pytest.fixture
def settings_file(tmp_path, monkeypatch):
    """Claude Code's, in an environment that names no other agent's folder."""
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path)})
    (tmp_path / ".claude").mkdir()
    return tmp_path / ".claude/settings.json"


@pytest.fixture
def opencode(tmp_path):
    (tmp_path / "opencode").mkdir()
    found = registration._settings_of_agents({"XDG_CONFIG_HOME": str(tmp_path)})
    return next(settings for settings in found if settings.program == "opencode")


def hook(*parts):
    said = []
    hooks.follow(Paths.usual(), parts, said.append, allows_search=False)
    return " ".join(said)


@pytest.mark.parametrize("name", ["CRLF", "BOM", "UTF-16"])
def test_a_chat_of_gemini_and_the_file_that_names_its_folder(archive, name):
    archive.reopen(other_agents=("gemini",))
    path = chat_file(archive.root, archive.project)
    path.write_bytes(SAVED[name](chat(prompt("Café?")).decode()))
    (path.parent.parent / ".project_root").write_bytes(SAVED[name](f"{archive.project} \n"))
    assert archive.read(path).ledger.header.cwd == str(archive.project)
    assert archive.said() == [("user", "Café?")]


@pytest.mark.parametrize("name", SETTINGS_SAVED)
def test_only_our_server_is_taken_out_of_opencodes_settings(opencode, name):
    opencode.file.write_bytes(SETTINGS_SAVED[name](OPENCODE))
    assert opencode.entry().command == ["python"]
    opencode.remove()
    assert opencode.file.read_bytes() == SETTINGS_SAVED[name](OPENCODE.replace(OURS, ""))


def test_a_mistake_in_settings_with_comments_is_named_by_its_line(opencode):
    opencode.file.write_text('\n/* two\nlines */ {\n"a": 1\n"b": 2}')
    with pytest.raises(OmwatchError, match="line 5 column 1"):
        opencode.entry()


@pytest.mark.parametrize("name", SETTINGS_SAVED)
def test_hooks_come_and_go_and_the_other_settings_stay(settings_file, name):
    theirs = {"env": {"GREETING": "Café"}}
    settings_file.write_bytes(SETTINGS_SAVED[name](json.dumps(theirs, indent=2, ensure_ascii=False)))
    assert "Added omwatch's hooks" in hook("claude")
    hook()
    assert json.loads(settings_file.read_bytes()) == theirs


@pytest.mark.parametrize(
    ("content", "reason"), [("\n{\n// mine\n}", "line 3"), ('{"hooks": []}', "is not an object")]
)
def test_hook_settings_that_are_refused_stay_and_the_reason_is_given(settings_file, content, reason):
    settings_file.write_text(content)
    assert reason in hook("claude")
    assert settings_file.read_text() == content


@pytest.mark.parametrize("name", SAVED)
def test_why_sees_the_same_lines_before_and_after_a_commit(home, name):
    repository, lines = Repository(home), ['label = "Café"', "fee = 3"]
    (home.project / "fees.py").write_bytes(SAVED[name]("\n".join([*lines, ""])))
    untracked, _ = blamed_lines(history.Repository(home.project, 120), "fees.py")
    repository.commit("Add the fee")
    committed, notice = blamed_lines(history.Repository(home.project, 120), "fees.py")
    assert [line.text.rstrip() for line in untracked] == lines
    assert [line.text.rstrip() for line in committed] == lines
    assert "only the text was matched" in notice if name == "UTF-16" else committed[0].commit
