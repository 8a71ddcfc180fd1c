import io
import logging

import pytest

from omwatch.system import logs


@pytest.fixture
def log(tmp_path):
    logger = logging.getLogger("omwatch")
    before = logger.handlers[:]
    logs.start(tmp_path / "log" / "daemon.log", io.StringIO())
    yield logger
    for handler in set(logger.handlers) - set(before):
        logger.removeHandler(handler)
        handler.close()
    logging.raiseExceptions = True


def test_the_log_is_rotated_bounded_and_private(log, tmp_path):
    for number in range(6000):
        log.info("%d %s", number, "x" * 1000)
    files = list((tmp_path / "log").iterdir())
    assert len(files) == logs.BACKUPS + 1
    assert all(file.stat().st_size <= logs.MAX_BYTES and file.stat().st_mode & 0o077 == 0 for file in files)
    numbers = [int(line.split()[2]) for line in logs.last_lines(tmp_path / "log" / "daemon.log", 1500)]
    assert numbers == list(range(4500, 6000))


def test_repeats_are_limited_and_counted(log, tmp_path):
    for _ in range(100):
        log.warning("the same")
    later = log.makeRecord("omwatch", logging.WARNING, "", 0, "the same", (), None)
    later.created += 3600
    log.handle(later)
    lines = logs.last_lines(tmp_path / "log" / "daemon.log", 100)
    assert len(lines) == 6
    assert "95 more times" in lines[-1]


def test_following_goes_on_across_a_rotation(log, tmp_path):
    log.info("before")
    lines = logs.follow(tmp_path / "log" / "daemon.log")
    log.info("one")
    assert next(lines).endswith("one")
    log.info("two")
    log.handlers[-2].doRollover()
    log.info("three")
    assert [next(lines).split()[-1] for _ in range(2)] == ["two", "three"]
    lines.close()
