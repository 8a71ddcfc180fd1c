import pytest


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
    assert (file.read_bytes(), file.is_symlink()) == (written, before is not None)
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
