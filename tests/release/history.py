"""A user's past, which the recorder has a release live through. Rare words mark what must stay out."""

import hashlib
import os
import shutil

from tests.release import live
from tests.support.ledgers import SAMPLES, Ledger, encode

SHOP, BLOG, CLIENT, DIARY = (f"/home/dev/{name}" for name in ("shop", "blog", "old-client", "diary"))
TOKEN = "ghp" + "_" + "Zq8LmN3vTx7RbK2wYc5HdF9sJa4GpE6uVi1o"
CONFIG = f"""\
exclude = ["{DIARY}"]

[search]
hits = 1

[guard]
block = ["touch blocked*"]
ask_seconds = 7
"""
KEPT_OUT = {
    "a forgotten memory": ["axolotl", "narwhal"],
    "a forgotten session": ["pangolin", "okapi", "dugong"],
    "a forgotten project": ["capybara", "tapir", "gharial"],
    "an off span": ["kinkajou"],
    "an excluded project": ["vaquita"],
}
PRIVATE = {"secret": ["wombat", "numbat"], "sensitive": ["bilby", "quoll"]}
TO_FORGET = {
    "memory": ["quokka", "dunnart"],
    "session": ["ocelot", "margay"],
    "project": ["ibex", "markhor"],
}
QUERIES = ("money rounding", "integer cents", "who numbers the invoices", "dunnart", "ECONNREFUSED")
NOTE_KEYS = ("id", "text", "scope", "type", "name", "aliases", "trust", "since", "until", "tags", "privacy")


def live_through(home):
    """Returns the ids of what the tests ask about."""
    home.configure(CONFIG)
    home.json("install", "--no-service", "--with", "context,guard")
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    ids = _write_ledgers(home)
    home.start()
    home.json("sync", "--all", "--project", SHOP)
    ids["hinted"] = _take_a_hint(home)
    for level in ("secret", "sensitive"):
        home.json("privacy", ids[level], level, "--project", SHOP)
    home.json("privacy", ids["public"], "public", "--project", BLOG)
    home.json("forget", ids["forgotten memory"], "--project", SHOP, "--yes")
    home.json("forget", "--session", ids.pop("forgotten session"), "--project", SHOP, "--yes")
    home.json("forget", "--project", CLIENT, "--yes")
    ids |= _write_notes(home, ids)
    # A tar file keeps whole seconds, and the archive should find its ledgers as it last saw them.
    for file in home.sessions.rglob("*.jsonl"):
        os.utime(file, (int(file.stat().st_mtime),) * 2)
    home.json("sync")
    home.stop()
    return ids


def _ledger(home, name, cwd=SHOP):
    return Ledger(home.sessions / "written" / f"{name}.jsonl", cwd)


def _learn(ledger, content, said, **options):
    return ledger.observe(content, [ledger.say(said)], **options)


def _write_ledgers(home):
    main, ids = _ledger(home, "main"), {}
    ids["plain"] = _learn(main, "Invoices are numbered by the quokka service", "Ask the dunnart team.")
    ids["low"] = _learn(main, "The staging banner is orange", "Which colour?", relevance="low")
    ids["secret"] = _learn(main, "We buy Wombat Ltd on Friday", "Its code name is numbat.")
    ids["sensitive"] = _learn(main, "Robin of the bilby team is leaving", "A quoll told me.")
    ids["forgotten memory"] = _learn(main, "The axolotl contract was lost", "The narwhal won it.")
    ids["token"] = _learn(main, "Deploys authenticate with a token", f"Deploy with {TOKEN} please.")
    ids["awkward"] = main.observe("Labels are printed in Zürich", [_awkward_line(main)])
    main.reflect("Shipping paperwork comes from abroad", [ids["awkward"]])
    ids["dropped"] = _learn(main, "The cache lives in Redis", "Where is the cache?")
    main.drop(ids["dropped"])
    crossing = main.say("Which queue shall we use?")
    ids["off-branch"] = _learn(main, "Jobs go through RabbitMQ", "Try the first broker.")
    main.leaf = crossing
    main.switch(False)
    ids["off"] = _learn(main, "The kinkajou plan is private", "This kinkajou talk is off the record.")
    main.switch(True)
    main.say("Back to work.")

    session = _ledger(home, "forgotten")
    session.say("No memory cites this dugong.")
    ids["of a forgotten session"] = _learn(session, "The pangolin audit failed", "Blame the okapi.")
    session.fork(session.path.with_name("fork-of-forgotten.jsonl"))
    ids["forgotten session"] = session.session_id

    client = _ledger(home, "client", CLIENT)
    client.say("No memory cites this gharial.")
    ids["of a forgotten project"] = _learn(client, "The capybara account pays late", "So says the tapir.")

    ids["excluded"] = _learn(_ledger(home, "diary", DIARY), "I saw a vaquita", "Dear diary, a vaquita!")

    blog = _ledger(home, "blog", BLOG)
    ids["public"] = _learn(blog, "Commit subjects are imperative everywhere", "How do we word commits?")
    ids["foreign"] = _learn(blog, "Posts are built with the ibex generator", "It replaced markhor.")

    other = _ledger(home, "other")
    _learn(other, "Refunds need the ocelot approval", "Margay signs them.")
    return ids | {"session": other.session_id}


def _awkward_line(ledger):
    """No serialiser would write these bytes again."""
    entry = ledger.entry("message", message={"role": "user", "content": "TEXT"}, cost="COST")
    line = encode(entry).replace(b"TEXT", "Z\\u00fcrich\\/Zürich \\ud83d \u2028 🦘".encode())
    ledger.write(line.replace(b'"COST"', b" 1.50E+0 ").replace(b"\n", b"\r\n"))
    return entry["id"]


def _take_a_hint(home):
    earlier, stuck = _ledger(home, "remedy"), _ledger(home, "stuck")
    id = _learn(earlier, live.REMEDY, "So that was it.")
    home.flush(earlier)
    live.fail(stuck, 3)
    home.flush(stuck)
    call = live.call(stuck, command="npm test")
    place = {"project": SHOP, "session_file": str(stuck.path), "timeout_ms": 60_000}
    live.recover(stuck, call, home.request("context", **place, error=live.ERROR, call_id=call)["hint"])
    home.flush(stuck)
    return id


def _write_notes(home, ids):
    def add(text, *flags):
        return home.json("note", "add", text, "--since", "2024-01-15", "--project", SHOP, *flags)["id"]

    subject = ("--type", "org", "--name", "Payments", "--alias", "billing", "--trust", "observed")
    notes = {
        "open note": add("Owns the checkout page", *subject, "-t", "teams", "--evidence", "they said so"),
        "closed note": add("We deploy from the flamingo branch"),
        "core note": add("Never round before summing", "--core"),
        "global note": add("Prefers short answers", "--global", "--type", "preference"),
        "sensitive note": add("The bilby budget is frozen", "--privacy", "sensitive", "--core"),
        "secret note": add("The wombat price is agreed"),
        "forgotten note": add("The lemur office is closing", "--core"),
        "pointing note": add("Staging looks different on purpose", "--pointer", ids["low"]),
    }
    home.json("note", "close", notes["closed note"], "--until", "2024-06-01", "--project", SHOP)
    home.json("privacy", notes["secret note"], "secret", "--project", SHOP)
    home.json("forget", notes["forgotten note"], "--project", SHOP, "--yes")
    return notes | {"last note": add("Tuesdays are for releases")}


def answers(home):
    """What the release says of its own store once the ledgers are gone."""
    rows = home.rows(
        "SELECT DISTINCT memory_id, canonical_root FROM occurrences JOIN projects USING (project_id)"
    )
    return {
        "memories": {id: {"project": root, **recalled(home, id, root)} for id, root in rows},
        "best_hits": {
            each: home.json("search", each, "--project", SHOP)["hits"][0]["id"] for each in QUERIES
        },
        "notes": notes(home),
    }


def recalled(home, id, project):
    reply = home.json("recall", id, "--raw", "--project", project)
    raw = "".join(f"{line}\n" for line in reply["lines"]).encode(errors="surrogateescape")
    kept = {key: reply[key] for key in ("kind", "status", "privacy", "occurrences", "weight")}
    outcomes = [each["outcome"] for each in reply["history"]]
    return kept | {"outcomes": outcomes, "raw_sha256": hashlib.sha256(raw).hexdigest()}


def notes(home):
    listed = home.json("note", "list", "--all", "--project", SHOP)["notes"]
    return {
        each["id"]: {key: each[key] for key in (*NOTE_KEYS, "status", "evidence", "pointer")}
        for each in listed
    }
