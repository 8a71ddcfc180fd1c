import json
import shutil
import subprocess

import pytest

from tests.support.ledgers import SAMPLES
from tests.support.terminal import on_terminal


def test_what_a_flush_archived_is_searchable_when_it_answers(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    for number in range(30):
        memory = ledger.observe(f"the widget{number} is blue", relevance="low")
        home.flush(ledger)
        assert (
            home.request("search", query=f"widget{number}", project=str(home.project))["hits"][0]["id"]
            == memory
        )


def test_a_hit_has_its_fields_and_a_miss_says_whether_it_is_certain(home):
    ledger = home.ledger()
    memory = ledger.observe("money is integer cents", relevance="medium")
    home.json("sync")
    reply = home.json("search", "integer", "cents")
    expected = {
        "id": memory,
        "date": "2026-03-01",
        "kind": "observation",
        "relevance": "medium",
        "status": "active",
    }
    assert reply["mode"] == "lexical"
    assert expected.items() <= reply["hits"][0].items()
    assert home.json("search", "-Werror", code=1)["caught_up"] is True
    ledger.observe("unread")
    assert home.json("search", "unread", code=1)["caught_up"] is False
    assert home.run("search", "cents", "--as-of", "2026-02-30").returncode == 2


def test_projects_stay_apart_unless_asked_and_worktrees_search_as_one(home):
    git = ["git", "-C", home.project, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "x"], ["worktree", "add", "../tree"]):
        subprocess.run(git + arguments, env=home.env, check=True, capture_output=True)
    folders = (home.project, home.repository("other"), home.root / "tree")
    here, other, tree = (home.ledger(cwd=folder).observe(f"cache in {folder.name}") for folder in folders)
    home.json("sync")
    assert set(home.found("cache")) == {here, tree}
    assert set(home.found("cache", "--scope", "all")) == {here, other, tree}
    assert home.json("recall", other, "--scope", "all")["id"] == other


def test_a_bridge_database_gets_an_index_when_it_is_opened(home):
    home.state.mkdir(parents=True)
    shutil.copy(SAMPLES / "bridge.sqlite", home.archive)
    assert home.found("deploy on Friday", "--project", "/home/dev/shop")[0] == "a62d5656fa5d"


def test_matches_are_highlighted_on_a_terminal(home):
    home.ledger().observe("getUserById caches abusers")
    home.json("sync")
    screen = on_terminal(home, "search", "user", "caching")
    assert [part.partition("\x1b")[0] for part in screen.split("\x1b[36m\x1b[1m")[1:]] == ["User", "caches"]


def test_the_agents_answer_is_short_and_says_how_to_get_evidence(home):
    ledger = home.ledger()
    for number in range(8):
        ledger.observe(f"cache {number} " + "long " * 400)
    home.start()
    home.flush(ledger)
    for has_recall, call in ((True, "call recall"), (False, "call memory_search")):
        text = home.request(
            "search", query="cache", project=str(home.project), agent=True, has_recall=has_recall
        )["text"]
        assert len(text.splitlines()) == 5
        assert 2300 < len(text) <= 2400
        assert call in text
    assert "[Cut:" not in text


def test_the_tool_says_how_many_hits_did_not_fit(home):
    home.configure("search.characters = 600")
    ledger = home.ledger()
    for word in ("size", "eviction", "warming", "keys", "metrics", "locking"):
        ledger.observe(f"cache {word}")
    home.start(), home.flush(ledger)
    text = home.request("search", query="cache", limit=6, project=str(home.project), agent=True)["text"]
    *lines, footer = text.splitlines()
    assert len(lines) == 4
    assert footer.startswith("[Cut: 2 more hits.") is True
    assert len(text) <= 600


@pytest.mark.parametrize(("passages", "chance_hits"), [("false", 0.1), ("true", 0.2)])
def test_the_model_labelled_coding_questions(home, coding, passages, chance_hits):
    home.configure(f"sessions.enabled = {passages}")
    home.json("sync")
    scores = home.json("eval", coding)
    answerable = scores["cases"] - scores["unanswerable"]
    assert len(scores["missed_lines"]) / answerable < 0.3
    assert scores["unanswerable_with_hits"] / scores["unanswerable"] < chance_hits


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["json", "toml"])
def test_eval_scores_either_format_however_it_is_saved(home, form, encoding):
    ledger = home.ledger()
    first, second = ledger.observe("red apple pie"), ledger.observe("green apple")
    elsewhere = home.ledger(cwd=home.repository("other")).observe("pear")
    home.json("sync")
    cases = [
        {"query": "red apple", "expect": [first]},
        {"query": "apple", "expect": "Apple Pie"},
        {"query": "pear", "expect": [elsewhere, second], "project": "~/other"},
        {"query": "plum", "expect": []},
    ]
    tables = [
        "[[case]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in case.items())
        for case in cases
    ]
    text = "\n\n".join(map(json.dumps, cases) if form == "json" else tables)
    (home.project / "cases").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    scores = home.json("eval", "cases")
    assert scores["hit@1"] == 0.5
    assert scores["hit@5"] == 0.75
    assert scores["mrr"] == 0.625
    assert "hit@5 0.750" in home.run("eval", "cases").stdout


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"query": "a", "expect": []}\n\n{oops', "line 3: not valid JSON"),
        ('\n{"qeury": "a", "expect": []}', "line 2: no `query`"),
        (
            '[[case]]\nquery = "a"\nexpect = []\n[[case]]\nquery = "b"\nexpect = [1]',
            "line 4: `expect` must be",
        ),
        ("", "has no cases"),
    ],
)
def test_a_bad_case_is_named_by_its_line(home, text, said):
    (home.project / "cases").write_text(text)
    done = home.run("eval", "cases")
    assert done.returncode == 2
    assert said in done.stderr
