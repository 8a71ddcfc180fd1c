import pytest

from tests.support.faults import daemon_with
from tests.support.waiting import until


@pytest.mark.parametrize("pattern", ["~/client [a]", "~/client [a]/", "~/client*", "*/client ?a?", "~/link"])
def test_an_excluded_project_stays_out_whatever_asks_for_it(home, pattern):
    project = home.repository("client [a]")
    (home.root / "link").symlink_to(project)
    home.configure(f'exclude = ["{pattern}"]')
    private, public = home.ledger(cwd=project / "src"), home.ledger().observe("public")
    private.observe("private")
    home.start()
    home.flush(private)
    home.json("sync", "--rescan", "--include-off"), home.json("sync", private.path)
    assert home.archived() == [public]
    assert home.json("status")["ledgers"]["bytes_behind"] == 0


def test_a_path_does_not_cover_a_longer_name(home):
    home.configure('exclude = ["~/sho"]')
    home.ledger().observe("public")
    assert home.json("sync")["archived"] == 1


@pytest.mark.parametrize("excluded", ["ledger", "project"])
def test_exclusion_follows_forks_even_to_another_project_and_past_a_deleted_parent(home, excluded):
    parent = home.ledger(cwd=home.repository("client"))
    parent.observe("private")
    home.configure(f'exclude = ["{parent.path if excluded == "ledger" else parent.cwd}"]')
    parent.cwd = home.project
    fork = parent.fork(home.sessions / "fork.jsonl")
    assert home.json("sync")["excluded"] == 2
    parent.path.unlink()
    fork.fork(home.sessions / "grandchild.jsonl").observe("still private")
    home.json("sync")
    assert home.archived() == []


def test_adding_one_takes_effect_at_once_and_says_how_to_forget_and_removing_it_catches_up(home):
    home.start()
    ledger = home.ledger()
    before = ledger.observe("before")
    home.flush(ledger)
    home.configure(f'exclude = ["{ledger.path}"]')
    during = ledger.observe("during")
    assert home.flush(ledger)["archived"] == 0
    assert f"omwatch forget --session {ledger.session_id}" in home.run("status").stdout
    home.configure('exclude = ["~/shop"]')
    assert f"omwatch forget --project {home.project}" in home.run("sync").stdout
    assert home.archived() == [before]
    home.configure("# the defaults")
    until(lambda: home.archived() == [before, during])


HOLDS_A_READ = """
import pathlib, time
from omwatch.ingest.resume import Ingest
steps, gate = Ingest.steps, pathlib.Path.home() / "gate"
def held(*given):
    if gate.exists():
        gate.with_name("reached").touch()
    while gate.exists():
        time.sleep(0.01)
    yield from steps(*given)
Ingest.steps = held
"""


def test_it_holds_for_a_read_that_had_begun_before_it_was_added(home):
    ledger = home.ledger()
    before = ledger.observe("before")
    home.start(command=daemon_with(HOLDS_A_READ))
    home.flush(ledger)
    (home.root / "gate").touch()
    ledger.observe("what starts the read")
    until((home.root / "reached").exists)
    home.configure(f'exclude = ["{ledger.path}"]')
    ledger.observe("private")
    (home.root / "gate").unlink()
    home.flush(ledger)
    assert home.archived() == [before]
