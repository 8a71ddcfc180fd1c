"""The bridge is noticed however it is installed, and following the advice ends the clash."""

import json
import re

import pytest

from omwatch.system import pi_settings

FOLDER = "pi-observational-memory-leanctx-bridge"
ENTRY = f"{FOLDER}/index.ts"
GIT = "git:github.com/mblarsen/pi-extensions"
CLONE = "git/github.com/mblarsen/pi-extensions"


@pytest.fixture
def agent(tmp_path):
    return tmp_path / "agent"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def monorepo(root, files=("fux/index.ts", ENTRY), declared=None):
    for file in files:
        write(root / file)
    write(
        root / "package.json", json.dumps({"pi": {"extensions": declared or [f"./{each}" for each in files]}})
    )


def advice(agent, project=None, **settings):
    write((project / ".pi" if project else agent) / "settings.json", json.dumps(settings))
    conflict = pi_settings.bridge_conflict(agent, project)
    return conflict and str(conflict)


def advised_entry(said):
    return json.loads(re.search(r"\{.*\}", said)[0])


@pytest.mark.parametrize("fetched", [True, False])
@pytest.mark.parametrize(
    ("source", "place"),
    [
        (GIT, CLONE),
        (f"{GIT}@v1", CLONE),
        ("https://github.com/mblarsen/pi-extensions.git", CLONE),
        ("git:git@github.com:mblarsen/pi-extensions@feature/x", CLONE),
        ("ssh://git@github.com:22/mblarsen/pi-extensions/", CLONE),
        ("git://github.com/mblarsen/pi-extensions#main", CLONE),
        ("https://github.com/mblarsen/pi-extensions/tree/main", CLONE),
        ("git:github:mblarsen/pi-extensions", CLONE),
        ("npm:@mblarsen/pi-extensions@0.1.0", "npm/node_modules/@mblarsen/pi-extensions"),
    ],
)
def test_the_monorepo_is_noticed_and_the_advice_keeps_its_other_extensions(agent, source, place, fetched):
    if fetched:
        monorepo(agent / place)
    said = advice(agent, packages=[source])
    assert advised_entry(said) == {"source": source, "extensions": [f"-{ENTRY}"]}
    assert advice(agent, packages=[advised_entry(said)]) is None


@pytest.mark.parametrize(
    "source", ["../mine", "~/mine", "{home}/mine", "file://{home}/mine", "git:example.org/me/fork"]
)
@pytest.mark.parametrize("declared", [None, ["./*/index.ts"]])
def test_a_checkout_or_fork_is_known_by_what_it_holds(agent, monkeypatch, source, declared):
    monkeypatch.setenv("HOME", str(agent.parent))
    root = agent / "git/example.org/me/fork" if source.startswith("git:") else agent.parent / "mine"
    monorepo(root, declared=declared)
    said = advice(agent, packages=[source.format(home=agent.parent)])
    assert advice(agent, packages=[advised_entry(said)]) is None


@pytest.mark.parametrize(
    ("patterns", "clash"),
    [
        ([], False),
        (["fux/index.ts"], False),
        (["*.js", "*/*/index.ts"], False),
        ([f"!{FOLDER}/**"], False),
        (["!**/*bridge/*.{ts,js}"], False),
        ([f"+{ENTRY}", f"-./{ENTRY}"], False),
        ([f"-{FOLDER}"], True),
        ([f"!{FOLDER}"], True),
        (["!fux/*"], True),
        (["+fux/index.ts"], True),
        (["index.ts"], True),
        (["{fux,pi-*}/index.ts"], True),
        (["!**", f"+{ENTRY}"], True),
    ],
)
def test_filters_are_read_as_pi_reads_them(agent, patterns, clash):
    monorepo(agent / CLONE)
    said = advice(agent, packages=[{"source": GIT, "extensions": patterns, "skills": []}])
    assert bool(said) == clash
    if clash:
        assert advised_entry(said) == {"source": GIT, "extensions": [*patterns, f"-{ENTRY}"], "skills": []}


def test_a_monorepo_that_no_longer_has_it_is_no_clash(agent):
    monorepo(agent / CLONE, files=["fux/index.ts"])
    assert advice(agent, packages=[GIT]) is None


def test_a_project_can_add_it_or_turn_it_back_on(agent, tmp_path):
    monorepo(agent / CLONE)
    assert advice(agent, packages=[{"source": GIT, "extensions": []}]) is None
    assert f"pi remove -l {GIT}" in advice(agent, tmp_path, packages=[GIT])
    delta = {"source": GIT, "autoload": False}
    assert advice(agent, tmp_path, packages=[delta]) is None
    said = advice(agent, tmp_path, packages=[delta | {"extensions": [f"+{ENTRY}"]}])
    assert advice(agent, tmp_path, packages=[advised_entry(said)]) is None


@pytest.mark.parametrize(("place", "listed"), [("extensions/mine", []), ("../mine", ["../mine"])])
def test_a_checkout_that_is_no_package_is_left_out_by_a_setting(agent, place, listed):
    agent.mkdir()
    monorepo(agent / place)
    pattern = f"-{place}/{ENTRY}"
    assert f'add "{pattern}" to "extensions"' in advice(agent, extensions=listed)
    assert advice(agent, extensions=[*listed, pattern]) is None


def test_a_renamed_copy_is_known_by_its_command(agent):
    write(agent / "extensions/sync/index.ts", 'const COMMAND_NAME = "om:leanctx-sync";')
    assert f"rm -r {agent}/extensions/sync" in advice(agent)
    assert advice(agent, extensions=["-extensions/sync/index.ts"]) is None


def test_the_bridge_is_not_taken_for_observational_memory(agent):
    advice(agent, packages=[GIT])
    assert pi_settings.find(pi_settings.OBSERVATIONAL_MEMORY, agent) is None


@pytest.mark.parametrize(
    "junk", [None, 7, "", "\0", "x" * 5000, "git:", "npm:", {"source": 7}, [["a"]], "a**["]
)
def test_settings_that_make_no_sense_hide_nothing_else(agent, junk):
    assert advice(agent, packages=junk, extensions=junk) is None
    assert advice(agent, packages=[junk, {"source": junk, "extensions": junk}], extensions=[junk]) is None
    assert advice(agent, packages=[junk, GIT])
