"""What forks add to the archive. Each copies the whole session into a file of its own."""

from tests.bench.generate import MB, Prose, fill
from tests.bench.measuring import Row

FORKS = 20


def rows(new_home):
    home, prose = new_home(), Prose()
    fill(ledger := home.ledger(), prose, 10 * MB)
    home.json("sync")
    before = home.archive.stat().st_size
    for number in range(FORKS):
        ledger.fork(ledger.path.with_name(f"fork-{number}.jsonl")).observe(prose.words(18))
    home.json("sync", timeout=3600)
    after = home.archive.stat().st_size
    measured, times = f"{after / MB:.0f} MB against {before / MB:.0f} MB", after / before
    work = f"The archive after {FORKS} forks of a 10 MB session that each add one fact"
    yield Row(work, "The archive before them", measured, f"{times:.2f}x", "2.5x", times <= 2.5)
