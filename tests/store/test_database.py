import apsw

from omwatch.store import checkpoints
from omwatch.system.threads import Threads


def test_every_connection_that_checkpoints_asks_for_a_real_barrier(archive, monkeypatch):
    asked = [archive.db.pragma("checkpoint_fullfsync")]

    def trace(cursor, statement, _):
        if "wal_checkpoint" in statement:
            asked.append(cursor.connection.pragma("checkpoint_fullfsync"))
        return True

    monkeypatch.setattr(apsw, "connection_hooks", [lambda db: db.set_exec_trace(trace)])
    monkeypatch.setattr(checkpoints, "_IDLE_BYTES", 0)
    assert checkpoints.Checkpoints(archive.db, archive.path, Threads(), (0, 0, 0)).rest()
    assert asked == [1, 1]
