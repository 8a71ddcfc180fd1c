import contextlib
import json
import sqlite3


def checks(home, *flags, **options):
    done = home.run("doctor", "--json", *flags, **options)
    found = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    assert done.returncode == any(check["result"] == "fail" for check in found.values())
    return found


def not_ok(home, *flags, **options):
    return {
        name: check["result"]
        for name, check in checks(home, *flags, **options).items()
        if check["result"] != "ok"
    }


def complete(home):
    home.install_lean_ctx()
    (home.bin / "pi").symlink_to("/bin/true")
    home.ledger().observe("fact")
    (home.agent / "settings.json").write_text(
        '{"packages": ["git:github.com/elpapi42/pi-observational-memory"]}'
    )
    home.json("install")
    home.json("sync")


def test_an_empty_home_is_told_what_is_missing(home):
    found = not_ok(home, "--deep")
    assert found == {"pi": "warn", "extension": "warn", "daemon": "fail"}


def test_each_fault_of_a_sound_installation_is_found_by_its_own_check(home):
    complete(home)
    assert not_ok(home, "--deep") == {}
    assert checks(home)["lean-ctx"]["detail"].startswith("3.11.4")
    (home.agent / "extensions/omwatch/index.ts").write_text("// from another version")
    home.archive.chmod(0o644)
    home.env["LEAN_CTX_DATA_DIR"] = str(home.root / "elsewhere")
    home.configure("wach = []")
    assert not_ok(home) == dict.fromkeys(("config", "extension", "store", "permissions"), "fail")


def test_a_package_in_a_monorepo_is_warned_of_until_the_root_is_set(home):
    home.install_lean_ctx()
    package = home.project / "packages" / "web"
    package.mkdir(parents=True)
    (package / "package.json").write_text("{}")
    assert f"LEAN_CTX_PROJECT_ROOT={home.project}" in checks(home, cwd=package)["monorepo"]["fix"]
    home.env["LEAN_CTX_PROJECT_ROOT"] = str(home.project)
    assert checks(home, cwd=package)["monorepo"]["result"] == "ok"


def test_deep_finds_altered_and_missing_evidence(home):
    ledger = home.ledger()
    ledger.observe("one"), ledger.observe("two")
    home.json("sync")
    with contextlib.closing(sqlite3.connect(home.archive)) as db, db:
        db.execute("UPDATE evidence_entries SET entry_json = '{}' WHERE rowid = 1")
        db.execute("DELETE FROM evidence_entries WHERE rowid = 2")
    assert {"evidence", "integrity"} & not_ok(home).keys() == set()
    assert {"evidence", "integrity"} <= not_ok(home, "--deep").keys()


def test_the_demo_recalls_from_a_deleted_session_and_leaves_nothing(home):
    home.env["TMPDIR"] = str(home.root / "tmp")
    (home.root / "tmp").mkdir()
    before = set(home.root.rglob("*"))
    done = home.run("demo")
    assert done.returncode == 0
    assert "[User @" in done.stdout
    assert "   healthy" in done.stdout
    assert set(home.root.rglob("*")) == before


def test_observational_memory_is_known_by_its_records_whatever_its_name(home):
    ledger = home.ledger()
    ledger.say('Pi writes "customType":"om.observations.recorded", I read.')
    home.json("sync")
    assert "It is optional" in checks(home)["observational-memory"]["detail"]
    ledger.observe("fact")
    home.json("sync")
    assert "has its records" in checks(home)["observational-memory"]["detail"]
