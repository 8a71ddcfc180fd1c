"""With the real model, from the model hub."""

import os
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from omwatch.search.semantic import files
from tests.support.faults import daemon_with
from tests.support.waiting import until

pytestmark = pytest.mark.slow

FACT, PARAPHRASE = (
    "The automobile would not start because its battery was flat",
    "car won't turn on",
)


@pytest.fixture(scope="module")
def model():
    names = (files._HUB_WEIGHTS, files.TOKENIZER)
    return Path(
        [hf_hub_download(files._REPOSITORY, name, revision=files._REVISION) for name in names][-1]
    ).parent


@pytest.fixture
def installed(home, model):
    home.json("install", "--no-service", "--model", model)
    return home.root / ".local/share/omwatch/model"


def search(home, query):
    """Through the daemon, since the command gives the model only a few seconds before it uses words alone."""
    reply = home.request("search", query=query, project=str(home.project), timeout_ms=100_000)
    return reply["mode"], [hit["id"] for hit in reply["hits"]]


def test_install_downloads_the_model_with_progress_and_only_once(home):
    network = ("HF_", "SSL_", "REQUESTS_", "HTTP", "http", "NO_PROXY", "no_proxy")
    home.env |= {name: value for name, value in os.environ.items() if name.startswith(network)}
    home.env |= {"HF_HOME": str(home.root / "hub"), "TQDM_POSITION": "-1"}
    done = home.run("install", "--no-service", "--with", "semantic", "--verbose")
    assert done.returncode == 0, done.stderr
    assert "model.onnx" in done.stdout, done.stderr
    assert "100%" in done.stderr, done.stderr
    home.env["HF_HUB_OFFLINE"] = "1"
    assert home.json("install", "--no-service", "--with", "semantic")["parts"] == ["semantic", "tools"]
    assert home.json("install", "--no-service", "--without", "tools")["parts"] == ["semantic"]


def test_a_folder_without_a_working_model_is_refused_and_changes_nothing(home, installed, model):
    bad = home.root / "bad"
    bad.mkdir()
    assert "does not hold the model" in home.run("install", "--no-service", "--model", bad).stderr
    (bad / "model.onnx").write_text("junk")
    (bad / "tokenizer.json").symlink_to(model / "tokenizer.json")
    assert home.run("install", "--no-service", "--model", bad).returncode == 2
    assert (installed / "model.onnx").stat().st_size > 10**6


def test_meaning_finds_what_words_cannot_and_forget_removes_its_vector(home, installed):
    ledger = home.ledger()
    memory, other = ledger.observe(FACT), ledger.observe("Invoices are numbered yearly")
    home.json("sync")
    assert home.processes() == []
    home.start()
    assert search(home, PARAPHRASE) == ("hybrid", [memory])
    assert search(home, "kubernetes ingress") == ("hybrid", [])
    home.stop()
    [(vector,)] = home.rows("SELECT vector FROM vectors WHERE memory_id = ?", memory)
    home.json("forget", memory, "--yes")
    assert home.rows("SELECT memory_id FROM vectors") == [(other,)]
    assert vector not in home.archive.read_bytes()
    until(lambda: not home.processes())


def test_the_daemon_embeds_in_the_background_and_gives_the_memory_back(home, installed):
    home.start(command=daemon_with("from omwatch.search.semantic import embedder\nembedder.IDLE_SECONDS = 1"))
    memory = home.ledger().observe(FACT)
    until(lambda: home.rows("SELECT 1 FROM vectors"), timeout=100)
    until(lambda: [each.pid for each in home.processes()] == [home.daemon.pid])
    assert not any("onnx" in each.path for each in home.processes()[0].memory_maps())
    assert search(home, PARAPHRASE) == ("hybrid", [memory])


@pytest.mark.parametrize("damage", ["missing", "broken"])
def test_without_a_sound_model_search_uses_words_and_says_so(home, installed, model, damage):
    memory = home.ledger().observe(FACT)
    home.json("sync")
    if damage == "missing":
        for file in installed.iterdir():
            file.unlink()
    else:
        (installed / "model.onnx").write_text("junk")
    home.start()
    assert search(home, "flat battery") == ("lexical", [memory])
    home.json("sync")  # which has nothing to embed
    assert "--with semantic" in str(home.json("status", code=1)["problems"])
    home.json("install", "--no-service", "--model", model)
    home.json("sync")
    assert search(home, PARAPHRASE) == ("hybrid", [memory])
    assert home.json("status")["search"]["mode"] == "hybrid"


def test_the_model_answers_more_of_the_coding_questions(home, coding, model):
    home.configure("sessions.enabled = false")
    home.json("sync")
    words = home.json("eval", coding)
    home.json("install", "--no-service", "--model", model)
    home.json("sync")
    both = home.json("eval", coding)
    assert both["mode"] == "hybrid"
    assert both["hit@5"] > words["hit@5"]
    assert both["unanswerable_with_hits"] / both["unanswerable"] < 0.2


def test_what_was_said_gets_a_vector_newest_session_first_and_loses_it_when_forgotten(home, installed):
    old, new = home.ledger(), home.ledger()
    old.chat("We had lunch in the park", "It was sunny")
    new.chat("Why were you late?", FACT), new.call("bash", "battery: flat", command="check")
    home.json("sync"), home.start()
    query = "SELECT text FROM passage_vectors JOIN passages ON number = passage ORDER BY vector_id"
    assert [text for (text,) in home.rows(query)] == [
        "Why were you late?",
        FACT,
        "We had lunch in the park",
        "It was sunny",
    ]
    mode, [best, *_] = search(home, PARAPHRASE)
    assert mode == "hybrid"
    assert FACT in home.json("recall", best)["text"]
    home.json("forget", best, "--yes")
    assert home.rows("SELECT count(*) FROM passage_vectors") == [(2,)]
    assert search(home, PARAPHRASE)[1] == []
