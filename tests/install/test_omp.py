"""The copies of the extension for Oh-My-Pi. `make omp` runs them in it."""

import json

import pytest


@pytest.fixture
def copy(home):
    return home.root / ".omp/agent/extensions/omwatch"


def install(home, *arguments, code=0):
    return home.json("install", "--no-service", *arguments, code=code)


def checked(home):
    [found] = [
        each for each in json.loads(home.run("doctor", "--json").stdout)["checks"] if each["name"] == "omp"
    ]
    return found["result"], found["detail"]


def test_a_copy_is_made_only_on_request_and_follows_later_installs(home, copy):
    install(home)
    assert not (home.root / ".omp").exists()
    assert str(copy / "index.ts") in install(home, "--with", "omp")["files"]
    (profile := home.root / ".omp/profiles/work/agent").mkdir(parents=True)
    install(home, "--with", "guard")
    for folder in (copy, profile / "extensions/omwatch"):
        described = json.loads((folder / "install.json").read_text())
        assert described["serves"] == str(home.agent)
        assert described["parts"] == ["guard", "omp", "tools"]


@pytest.mark.parametrize("removal", [("install", "--no-service", "--without", "omp"), ("uninstall",)])
def test_only_our_files_are_taken_out(home, copy, removal):
    install(home, "--with", "omp")
    theirs = {copy / "notes.txt", copy.with_name("other.ts")}
    for file in theirs:
        file.write_text("theirs")
    home.json(*removal)
    assert {each for each in (home.root / ".omp").rglob("*") if each.is_file()} == theirs


def test_files_in_the_way_are_refused_before_anything_is_written(home, copy):
    copy.mkdir(parents=True)
    (copy / "index.ts").write_text("theirs")
    assert install(home, "--with", "omp", code=2)["error"]["code"] == "foreign_extension"
    assert not (home.agent / "extensions").exists()
    install(home), home.json("uninstall")
    assert (copy / "index.ts").read_text() == "theirs"


def test_a_second_agent_directory_leaves_the_first_ones_copy_alone(home, copy):
    install(home, "--with", "omp")
    before = (copy / "install.json").read_text()
    home.env["PI_CODING_AGENT_DIR"] = str(home.root / "second")
    assert install(home, "--with", "omp", code=2)["error"]["code"] == "omp_taken"
    install(home), home.json("uninstall")
    assert (copy / "install.json").read_text() == before


def test_a_directory_of_its_own_is_named_once_and_then_leads_to_pis_archive(home):
    own = home.root / "own"
    home.env |= {"OMWATCH_AGENT_DIR": str(home.agent), "PI_CODING_AGENT_DIR": str(own)}
    install(home, "--with", "omp")
    del home.env["OMWATCH_AGENT_DIR"]
    home.json("sync")
    assert list(home.root.rglob("evidence.sqlite")) == [home.archive]
    del home.env["PI_CODING_AGENT_DIR"]
    install(home)
    assert str(own / "extensions/omwatch/index.ts") in home.json("uninstall")["removed"]


def test_doctor_names_what_is_wrong_with_the_copy_and_install_mends_it(home, copy):
    install(home, "--with", "omp")
    assert checked(home) == ("ok", "the extension is in ~/.omp/agent/extensions/omwatch")
    (copy / "gate.ts").write_text("")
    assert checked(home) == ("fail", "Missing or changed in ~/.omp/agent/extensions/omwatch: gate.ts.")
    install(home)
    described = json.loads((copy / "install.json").read_text())
    (copy / "install.json").write_text(json.dumps(described | {"version": "0.0.1"}))
    assert checked(home)[0] == "fail"
    install(home)
    assert checked(home)[0] == "ok"


def test_the_advisors_transcripts_are_not_read(home):
    for name in ("__advisor", "__advisor.security", "Scout"):
        home.ledger(name=f"session/{name}.jsonl").chat(f"said in {name}")
    home.json("sync")
    assert [each for each in home.said() if "said in" in each] == ["said in Scout"]
