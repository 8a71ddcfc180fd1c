import shutil


def test_a_backup_taken_under_writes_restores_whole_and_stays_forgotten(home, story):
    ledger, doomed, kept = story
    home.start()
    home.flush(ledger)
    later = [ledger.observe(f"later {number}") for number in range(200)]
    folder = home.root / "my backups"
    for _ in range(2):
        home.json("backup", folder)
    assert all(file.stat().st_mode & 0o077 == 0 for file in folder.iterdir())
    home.json("forget", doomed, "--yes")
    home.stop()
    for file in home.state.glob("evidence.sqlite*"):
        file.unlink()
    shutil.copy(folder / "evidence.sqlite", home.state)
    assert home.run("recall", doomed).returncode == 1
    home.json("sync", "--rescan")
    assert (home.archived(), b"quokka" in home.stored_bytes()) == (kept + later, False)


def test_a_backup_alone_restores_a_new_machine(home, story):
    ledger, doomed, kept = story
    home.json("forget", doomed, "--yes")
    home.json("backup", home.root / "backup")
    shutil.rmtree(home.state)
    shutil.copytree(home.root / "backup", home.state)
    assert "unrelated" in home.json("recall", kept[2])["text"]
    ledger.fork(home.sessions / "fork.jsonl")
    home.json("sync")
    assert set(home.archived()) == set(kept)


def test_a_backup_does_not_write_over_what_is_not_one(home, story):
    home.json("sync")
    (home.root / "evidence.sqlite").write_text("mine")
    assert [home.run("backup", folder).returncode for folder in (home.root, home.state)] == [2, 2]
    assert (home.root / "evidence.sqlite").read_text() == "mine"
