"""What years of history cost, against a tenth of it. Writing and reading 5 GB is slow, so these rows share one."""

from tests.bench import backfilling, embedding, flushing, searching
from tests.bench.generate import Prose

SESSIONS = 4900


def rows(new_home):
    large, small, prose = new_home(), new_home(), Prose()
    yield from backfilling.rows(large, small, prose, SESSIONS)
    yield from searching.in_a_long_history(large, small, prose)
    yield from embedding.rows(large, small, prose)
    yield flushing.in_a_long_history(large, new_home(), prose)
