"""What forks add to the archive. Each copies the whole session into a file of its own."""

from tests.bench import history
from tests.bench.generate import MB, Prose, fill
from tests.bench.measuring import Row

FORKS = 20
EXCHANGES_IN_10_MB = 80


def rows(new_home):
    dense, mixed, prose = new_home(), new_home(), Prose()
    fill(ledger := dense.ledger(), prose, 10 * MB)
    yield growth(dense, ledger, prose, "that is nearly all text")
    [ledger] = history.write(mixed, prose, 1, exchanges=EXCHANGES_IN_10_MB)
    yield growth(mixed, ledger, prose, "in the real mix")


def growth(home, ledger, prose, kind):
    home.json("sync")
    before = home.archive.stat().st_size
    for number in range(FORKS):
        ledger.fork(ledger.path.with_name(f"fork-{number}.jsonl")).observe(prose.words(18))
    home.json("sync", timeout=3600)
    after = home.archive.stat().st_size
    measured, times = f"{after / MB:.0f} MB against {before / MB:.0f} MB", after / before
    work = f"The archive after {FORKS} forks, each adding one fact, of a 10 MB session {kind}"
    return Row(work, "The archive before them", measured, f"{times:.2f}x")
