"""Against the real `lean-ctx`."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta

from tests.support.ledgers import observation
from tests.support.waiting import until


def key(memory):
    return f"om:observation:{memory}"


def store_file(home):
    [path] = home.root.glob(".local/share/lean-ctx/knowledge/*/knowledge.json")
    return path


def seed(home, count, start=0):
    """Give the user facts of their own, old enough to decay if anything lets them."""
    rows = [
        {
            "category": "mine",
            "key": f"user-{n}",
            "value": f"user fact {n} topic{n} detail{n}",
            "confidence": 0.8,
        }
        for n in range(start, start + count)
    ]
    (home.root / "seed.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert home.knowledge("import", home.root / "seed.jsonl").returncode == 0
    store = json.loads(store_file(home).read_text())
    aged = (datetime.now(UTC) - timedelta(days=10)).isoformat()
    for row in store["facts"]:
        row.update(created_at=aged, last_confirmed=aged)
    store_file(home).write_text(json.dumps(store))


def split(home):
    facts = home.facts()
    ours = {name: row for name, row in facts.items() if name.startswith("om:")}
    return ours, {name: row for name, row in facts.items() if name not in ours}


def many(ledger, count, label, relevance="high"):
    source = ledger.say(label)
    records = [observation(f"{label} fact {n} in module{n}", [source], relevance) for n in range(count)]
    ledger.record(*records)
    return [record["id"] for record in records]


def test_the_users_facts_are_unchanged_after_thousands_of_candidates(home):
    seed(home, 30)
    before = split(home)[1]
    home.start()
    ledger, ever = home.ledger(), set()
    for round in range(4):
        ids = many(ledger, 750, f"round{round}")
        ledger.drop(*ids[:100])
        assert home.flush(ledger)["knowledge"] == "synced"
        assert len(home.facts()) <= 150
        home.json("sync")
        ours, theirs = split(home)
        assert len(ours) == 100
        assert theirs == before
        ever |= ours.keys()
    assert len(before) == 30
    assert len(ever) == 400


def test_a_drop_is_relabelled_and_a_move_to_a_branch_without_it_undoes_that(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    memory = ledger.observe("uses SQLite")
    before = ledger.leaf

    def after_flush(leaf):
        assert home.flush(ledger, leaf_id=leaf)["knowledge"] == "synced"
        return home.facts()[key(memory)]["value"], home.facts()[key(memory)]["confidence"]

    active = "2026-03-01 09:00 [high] uses SQLite"
    assert after_flush(before) == (active, 0.8)
    assert after_flush(ledger.drop(memory)) == (f"[historical:dropped] {active}", 0.2)
    assert after_flush(before) == (active, 0.8)
    assert len(json.loads(store_file(home).read_text())["facts"]) == 1


def test_all_persists_for_its_project_until_no_all(home):
    other = home.repository("other")
    ledger = home.ledger()
    high, low = ledger.observe("high"), ledger.observe("low", relevance="low")
    home.ledger(cwd=other).observe("low elsewhere", relevance="low")
    home.json("sync")
    assert home.facts().keys() == {key(high)}
    home.json("sync", "--all")
    later = ledger.observe("medium", relevance="medium")
    home.json("sync")
    assert home.facts().keys() == {key(high), key(low), key(later)}
    assert home.facts(other) == {}
    home.json("sync", "--no-all")
    assert home.facts().keys() == {key(high)}


def test_a_removed_row_returns_only_when_it_changes_or_on_rescan(home):
    ledger = home.ledger()
    kept, changed, rescanned = (ledger.observe(text) for text in ("kept", "changed", "rescanned"))
    home.json("sync")
    for memory in (changed, rescanned):
        home.knowledge("remove", "--category", "observational-memory-observation", "--key", key(memory))
    home.json("sync"), home.json("sync")
    assert home.facts().keys() == {key(kept)}
    ledger.drop(changed)
    home.json("sync")
    assert home.facts().keys() == {key(kept), key(changed)}
    home.json("sync", "--rescan")
    assert home.facts().keys() == {key(kept), key(changed), key(rescanned)}


def test_only_a_rescan_repairs_a_decayed_or_edited_fact(home):
    ledger = home.ledger()
    decayed, intact = ledger.observe("decayed", relevance="critical"), ledger.observe("intact")
    home.json("sync")
    untouched = home.facts()[key(intact)]
    store_file(home).write_text(
        re.sub(r'"confidence": ?0.95', '"confidence": 0.5', store_file(home).read_text())
    )
    home.json("sync")
    assert home.facts()[key(decayed)]["confidence"] == 0.5
    home.json("sync", "--rescan")
    assert home.facts()[key(decayed)]["confidence"] == 0.95
    assert home.facts()[key(intact)] == untouched


def test_a_store_that_exports_empty_is_paused_and_not_overwritten(home):
    ledger = home.ledger()
    ledger.observe("first")
    home.json("sync")
    store_file(home).write_text("{corrupt")
    ledger.observe("second")
    assert "--rescan" in home.json("sync", code=1)["errors"][0]
    assert "exports empty" in home.json("status", code=1)["knowledge"]["last_error"]
    assert store_file(home).read_text() == "{corrupt"
    home.json("sync", "--rescan")
    assert len(home.facts()) == 2


def test_room_is_given_back_at_session_start_and_status_says_when_there_is_none(home):
    ledger = home.ledger()
    many(ledger, 10, "ours")
    home.start(flush_only=True)
    home.json("sync")
    seed(home, 150)
    home.request(
        "flush", session_file=str(home.sessions / "new.jsonl"), reason="start", cwd=str(home.project)
    )
    until(lambda: "no room" in str(home.json("status")["notices"]))
    until(lambda: [len(part) for part in split(home)] == [0, 150])


def test_the_cap_comes_from_lean_contexts_config(home):
    home.env["LEAN_CTX_KNOWLEDGE_MAX_FACTS"] = "40"
    many(home.ledger(), 50, "ours")
    home.json("sync")
    assert len(home.facts()) == 20


def test_a_project_whose_folder_is_gone_is_parked_until_it_is_back(home):
    project = home.repository("gone")
    memory = home.ledger(cwd=project).observe("fact")
    shutil.rmtree(project)
    home.start()
    home.json("sync")
    assert home.json("status")["knowledge"]["pending"] == 0
    home.repository("gone")
    home.json("sync")
    assert home.facts(project).keys() == {key(memory)}


def test_a_lone_surrogate_does_not_fail_the_import(home):
    memory = home.ledger().observe("cut short \ud83d")
    home.json("sync")
    assert home.facts()[key(memory)]["value"].endswith("cut short \ufffd")


def test_a_lean_ctx_that_ignores_the_safety_switches_is_stopped_after_one_remove(home):
    seed(home, 5)
    ledger = home.ledger()
    ids = many(ledger, 10, "ours")
    home.json("sync")
    home.install_lean_ctx(
        'unset LEAN_CTX_LIFECYCLE_FORGETTING LEAN_CTX_LIFECYCLE_DECAY_RATE; echo $2 >> "$HOME/calls"'
    )
    ledger.drop(*ids)
    assert "other facts changed" in home.json("sync", code=1)["errors"][0]
    assert (home.root / "calls").read_text().split().count("remove") == 1


def test_no_remove_is_made_while_it_would_merge_two_of_the_users_facts(home):
    rows = [
        {"category": "db", "key": name, "value": "PostgreSQL 16", "confidence": 0.8}
        for name in ("live", "test")
    ]
    (home.root / "twins.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    home.knowledge("import", home.root / "twins.jsonl")
    ledger = home.ledger()
    old = ledger.observe("old")
    home.json("sync")
    ledger.drop(old)
    new = ledger.observe("new")
    assert "'live' and 'test'" in home.json("sync", code=1)["errors"][0]
    assert home.facts().keys() == {"live", "test", key(old), key(new)}
    home.knowledge("remove", "--category", "db", "--key", "test")
    home.json("sync")
    assert home.facts()[key(old)]["confidence"] == 0.2


def test_a_fact_of_ours_that_our_own_remove_merged_away_comes_back(home):
    ledger = home.ledger()
    ids = [ledger.observe(text) for text in ("api calls worker", "worker calls api", "other")]
    home.json("sync")
    ledger.drop(ids[2])
    home.json("sync")
    assert home.facts().keys() == set(map(key, ids))


def test_a_rescan_inside_one_project_leaves_anothers_damaged_store_alone(home):
    home.ledger().observe("fact")
    home.json("sync")
    damaged = store_file(home)
    damaged.write_text("{corrupt")
    other = home.repository("other")
    home.ledger(cwd=other).observe("elsewhere")
    home.json("sync", code=1)
    home.json("sync", "--rescan", cwd=other, code=1)
    assert damaged.read_text() == "{corrupt"


def test_a_lookup_finds_that_a_parked_projects_folder_is_back(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    memory = ledger.observe("fact")
    away = home.project.rename(home.root / "away")
    assert home.flush(ledger)["knowledge"] == "off"
    away.rename(home.project)
    assert home.flush(ledger)["knowledge"] == "synced"
    assert home.facts().keys() == {key(memory)}


def test_a_cwd_from_another_system_never_lands_in_the_current_project(home):
    home.ledger(cwd="C:\\Users\\dev\\shop").observe("fact")
    assert home.json("sync")["archived"] == 1
    assert home.facts() == {}
