import os

import pytest

from omwatch.errors import Refused
from omwatch.install import installer
from omwatch.paths import Paths
from omwatch.render.rule import RULE


@pytest.mark.parametrize(
    "before", [None, b"# Mine\n", b"no last newline", b"\xef\xbb\xbfWindows\r\nfile \xe9\r\n"]
)
def test_the_rule_is_kept_between_markers_and_uninstall_restores_every_byte(home, before):
    file = home.agent / "AGENTS.md"
    if before is not None:
        home.agent.mkdir(parents=True)
        file.symlink_to(home.root / "dotfile")
        file.write_bytes(before)
    assert str(file) in home.json("install", "--no-service", "--agents-md")["files"]
    written = file.read_bytes()
    assert written.startswith(before or b"")
    assert home.run("rule").stdout.encode() in written.replace(b"\r\n", b"\n")
    file.write_bytes(written.replace(b"Search before", b"An older rule"))
    home.json("install", "--no-service")
    assert file.read_bytes() == written
    assert file.is_symlink() == (before is not None)
    home.json("uninstall")
    assert (file.read_bytes() if file.exists() else None) == before


def test_words_added_below_the_block_stay_on_their_own_line(home):
    home.agent.mkdir(parents=True)
    file = home.agent / "AGENTS.md"
    file.write_text("above")
    home.json("install", "--no-service", "--agents-md")
    file.write_text(file.read_text() + "below\n")
    home.json("uninstall")
    assert file.read_text() == "above\nbelow\n"


def test_a_lone_marker_is_refused_rather_than_guessed_at(home):
    home.agent.mkdir(parents=True)
    (home.agent / "AGENTS.md").write_text("<!-- omwatch:begin -->\nmy own words\n")
    assert home.run("install", "--no-service", "--agents-md").returncode == 2


BLOCK = f"<!-- omwatch:begin -->\n{RULE}\n<!-- omwatch:end -->\n"
PIS_ORDER = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": ""})
    (tmp_path / "agent").mkdir()
    return tmp_path / "agent"


def install(folder, agents_md=True):
    """Returns what it said."""
    said = []
    listener = installer.Listener(lambda: False, lambda _: None, said.append)
    installer.install(Paths(folder), folder, installer.Choices(agents_md=agents_md, service=False), listener)
    return " ".join(said)


def contents(folder):
    return {name: (folder / name).read_text() for name in PIS_ORDER if (folder / name).is_file()}


@pytest.mark.parametrize("first", range(len(PIS_ORDER)), ids=PIS_ORDER)
@pytest.mark.parametrize("words", ["My rules.\n", ""])
def test_the_rule_goes_into_the_file_that_pi_loads_and_comes_out_again(folder, first, words):
    for name in PIS_ORDER[first:]:
        (folder / name).write_text(words if name == PIS_ORDER[first] else "Not loaded.\n")
    before = contents(folder)
    for _ in range(2):
        install(folder)
        assert contents(folder) == before | {PIS_ORDER[first]: f"{words}\n{BLOCK}"}
    installer.uninstall(Paths(folder))
    assert contents(folder) == before


@pytest.mark.parametrize("flag", [True, False])
def test_an_agents_md_of_the_release_that_hides_a_claude_md_is_repaired(folder, flag):
    (folder / "AGENTS.md").write_text(BLOCK.replace("Search before", "An older rule"))
    (folder / "CLAUDE.md").write_text("My rules.\n")
    assert "Moved the rule" in install(folder, flag)
    assert contents(folder) == {"CLAUDE.md": f"My rules.\n\n{BLOCK}"}


def test_it_stays_once_the_user_has_written_in_it_and_what_it_hides_is_named(folder):
    (folder / "AGENTS.md").write_text(f"{BLOCK}Mine too.\n")
    (folder / "CLAUDE.md").write_text("My rules.\n")
    before = contents(folder)
    assert "does not load ~/agent/CLAUDE.md" in install(folder)
    assert contents(folder) == before


def test_the_rule_follows_when_the_user_adds_a_file_that_pi_prefers(folder):
    (folder / "CLAUDE.md").write_text("Old.\n")
    install(folder)
    (folder / "AGENTS.override.md").write_text("New.\n")
    install(folder, agents_md=False)
    assert contents(folder) == {"AGENTS.override.md": f"New.\n\n{BLOCK}", "CLAUDE.md": "Old.\n"}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_two_names_of_one_file_stay_one_file(folder, link):
    (folder / "CLAUDE.md").write_text("Mine.\n")
    link(folder / "CLAUDE.md", folder / "AGENTS.md")
    install(folder)
    assert list(contents(folder).values()) == [f"Mine.\n\n{BLOCK}"] * 2
    installer.uninstall(Paths(folder))
    assert list(contents(folder).values()) == ["Mine.\n"] * 2


@pytest.mark.parametrize(
    "words",
    [
        "Leave what is between `<!-- omwatch:begin -->` and `<!-- omwatch:end -->` alone.\n",
        "```md\n<!-- omwatch:begin -->\nMy example.\n<!-- omwatch:end -->\n```\n",
    ],
)
def test_markers_that_the_user_quotes_are_theirs(folder, words):
    (folder / "AGENTS.md").write_text(words)
    install(folder)
    assert contents(folder) == {"AGENTS.md": f"{words}\n{BLOCK}"}
    installer.uninstall(Paths(folder))
    assert contents(folder) == {"AGENTS.md": words}


@pytest.mark.parametrize("words", ["Never run:\n```sh\nmake clean\n", "<!-- a draft\n"])
def test_the_rule_is_not_added_inside_what_was_left_open_but_is_taken_out_of_it(folder, words):
    (folder / "AGENTS.md").write_text(words)
    with pytest.raises(Refused, match="Close it"):
        install(folder)
    (folder / "AGENTS.md").write_text(f"{words}\n{BLOCK}")
    installer.uninstall(Paths(folder))
    assert contents(folder) == {"AGENTS.md": words}


def test_a_claude_md_alone_is_used_by_the_commands(home):
    home.agent.mkdir(parents=True)
    (home.agent / "CLAUDE.md").write_text("Mine.\n")
    home.json("install", "--no-service", "--agents-md")
    assert contents(home.agent) == {"CLAUDE.md": f"Mine.\n\n{BLOCK}"}
    assert "Removed the rule from ~/.pi/agent/CLAUDE.md" in home.run("uninstall").stdout
