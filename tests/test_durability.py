import fcntl
import os

from omwatch.paths import write_atomically


def test_a_replaced_file_and_its_folder_reach_the_disk_itself_where_fsync_is_no_barrier(
    tmp_path, monkeypatch
):
    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda descriptor, call: synced.append((os.fstat(descriptor).st_ino, call))
    )
    write_atomically(tmp_path / "file", b"new")
    assert synced == [((tmp_path / "file").stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]
