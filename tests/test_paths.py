import hashlib
from pathlib import Path

import pytest

from omwatch.paths import Paths, shorten
from omwatch.repositories.project import Project


@pytest.fixture(autouse=True)
def scratch(fs, monkeypatch):
    monkeypatch.setenv("HOME", "/home/dev")
    monkeypatch.delenv("PI_CODING_AGENT_DIR", raising=False)


def test_the_agent_directory_is_pis(fs, monkeypatch):
    assert str(Paths.from_environment().archive) == "/home/dev/.pi/agent/observational-memory/evidence.sqlite"
    fs.create_symlink("/home/dev/link", "/data/agent")
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "~/link")
    assert str(Paths.from_environment().agent) == "/data/agent"


def test_two_agent_directories_share_no_socket_or_log(monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", "/run/dev")
    one, two = Paths(Path("/a")), Paths(Path("/b"))
    assert one.prepare_socket() != two.prepare_socket()
    assert one.log != two.log


def test_a_project_is_the_nearest_git_root_of_the_real_path(fs):
    fs.create_dir("/code/shop/.git")
    fs.create_file("/code/shop/vendor/.git", contents="gitdir: ../.git/modules/vendor")
    fs.create_symlink("/link", "/code/shop")
    roots = [
        str(Project.containing(folder).root) for folder in ("/link/src", "/link/vendor/x", "/plain/gone")
    ]
    assert roots == ["/code/shop", "/code/shop/vendor", "/plain/gone"]
    assert Project.containing("/link").id == hashlib.sha256(b"/code/shop").hexdigest()[:24]


def test_only_the_home_folder_itself_is_shortened():
    assert [shorten(path) for path in ("/home/dev/x", "/home/developer")] == ["~/x", "/home/developer"]
