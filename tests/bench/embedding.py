"""What search costs with the default model, in a long history against a tenth of it.

Embedding that much would take hours. So the model embeds a sample of the memories and of the passages, and every
other stored vector is a stand-in: one of the sample's, with noise that leaves it at a cosine of about 0.7.
"""

import contextlib
import functools
from pathlib import Path

import numpy as np
import psutil
from huggingface_hub import hf_hub_download

from omwatch.search.semantic import files, space
from omwatch.search.semantic.encoder import Encoder
from omwatch.store import database, vectors
from tests.bench import history
from tests.bench.generate import MB
from tests.bench.measuring import Row, cpu_seconds, ratio
from tests.bench.searching import questions

_SAMPLE = 500
_QUERIES = 100
_STARTS = 5
_MOST_RESIDENT = 300 * MB


def rows(large, small, prose):
    """The model is turned off again afterwards, but its vectors stay."""
    homes, size, baseline = (large, small), history.size_of(large), f"At {history.size_of(small)}"
    with _with_model(large), _with_model(small):
        first = [[_cost_from_cold(home, query) for home in homes] for query in questions(prose, _STARTS)]
        later = [[_cost(home, query) for home in homes] for query in questions(prose, _QUERIES)]
        daemon, model = (each.memory_info().rss for each in _processes(large))
    yield ratio(f"CPU of a search with the model at {size}, mean", baseline, *np.mean(later, axis=0), 3)
    yield ratio(f"CPU of the search that starts the model at {size}", baseline, *np.mean(first, axis=0), 3)
    yield Row(
        f"Resident while searching {size} with the model",
        "",
        f"The daemon {daemon / MB:.0f} MB, the model {model / MB:.0f} MB",
        f"{(daemon + model) / MB:.0f} MB",
        f"{_MOST_RESIDENT // MB} MB",
        daemon + model <= _MOST_RESIDENT,
    )


def _processes(home):
    """The daemon, and the model's process if there is one."""
    daemon = psutil.Process(home.daemon.pid)
    return [
        daemon,
        *(each for each in daemon.children() if "omwatch.search.semantic.model" in each.cmdline()),
    ]


def _cpu(home):
    return sum(map(cpu_seconds, _processes(home)))


def _cost(home, query):
    """The CPU seconds of the daemon and the model's process."""
    before = _cpu(home)
    reply = home.request("search", query=query, project=str(home.project), timeout_ms=100_000)
    assert reply["mode"] == "hybrid", reply
    return _cpu(home) - before


def _cost_from_cold(home, query):
    for model in _processes(home)[1:]:
        model.kill()
        model.wait()
    return _cost(home, query)


@contextlib.contextmanager
def _with_model(home):
    tokenizer, _ = (
        Path(hf_hub_download(files._REPOSITORY, name, revision=files._REVISION))
        for name in (files.TOKENIZER, files._HUB_WEIGHTS)
    )
    home.json("install", "--no-service", "--model", tokenizer.parent)
    _fill(home.archive, home.root / ".local/share/omwatch/model")
    home.start()
    assert home.request("sync", timeout_ms=600_000)["ok"]
    yield
    home.stop()
    home.json("install", "--no-service", "--without", "semantic")


def _fill(archive, model):
    encoder = Encoder(model)
    with contextlib.closing(database.open_for_writing(archive)) as db, database.transaction(db):
        vectors.use_model(db, files.identity(model))
        for next_batch in (vectors.next_memories, vectors.next_passages):
            vector_of = functools.partial(_vector, encoder, [], np.random.default_rng(1))
            while batch := next_batch(db, 1000):
                batch.save(db, [space.packed(vector_of(text)) for text in batch.texts])


def _vector(encoder, sample, chance, text):
    if len(sample) < _SAMPLE:
        sample.append(encoder.encode(text))
        return sample[-1]
    real = sample[chance.integers(_SAMPLE)]
    return real + chance.standard_normal(len(real), np.float32) / len(real) ** 0.5
