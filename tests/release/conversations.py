"""A user's conversations with every agent, for releases from 0.2.0 on. Rare words mark what must stay out."""

import json
import os
from datetime import UTC, datetime, timedelta

from tests.release.history import SHOP, TOKEN
from tests.support import transcripts
from tests.support.ledgers import Ledger

OLD_SHOP, UNRELATED = "/home/dev/shop-before-the-move", "/home/dev/unrelated"
IN_SHOP = ("--project", SHOP)
IN_AGENT_SHELL = {"PI_CODING_AGENT": "true"}
SESSION_FOLDERS = (".pi/agent/sessions", ".omp", ".claude", ".codex")

TOPICS = {"pi": "aardvark", "omp": "bandicoot", "claude": "chinchilla", "codex": "dormouse"}
KEPT_OUT = {
    "a forgotten exchange": ["echidna", "fennec"],
    "forgotten text": ["gerenuk"],
    "a forgotten session": ["hyrax", "impala"],
    "an off span, and the summary after it": ["jerboa"],
}
PRIVATE = {"secret": "kakapo", "sensitive": "lorikeet"}
QUERIES = (
    *(f"{topic} report" for topic in TOPICS.values()),
    "KeyError: 'currency'",
    "which payment provider",
    "meerkat importer",
    "nightjar convention",
)
SESSION_KEYS = ("id", "agent", "title", "started", "ended", "project", "written", "read", "title_privacy")


def live_through(home):
    """Returns the ids that the tests ask about."""
    home.json("install", "--no-service", "--with", "claude,codex")
    forgotten_session, observation = _write_sessions(home)
    home.json("sync")
    home.json("project", "link", OLD_SHOP, *IN_SHOP)

    def passage(word):
        return home.json("search", word, "--kind", "passage", "--scope", "all")["hits"][0]["id"]

    ids = {level: passage(word) for level, word in PRIVATE.items()}
    ids |= {"public": passage("nightjar"), "closed": passage("ocelot"), "replaced": observation}
    for level in PRIVATE:
        home.json("privacy", ids[level], level, *IN_SHOP)
    home.json("privacy", ids["public"], "public", "--project", UNRELATED)

    home.json("forget", passage("echidna"), *IN_SHOP, "--yes")
    home.json("forget", "--matching", "gerenuk", *IN_SHOP, "--yes")
    home.json("forget", "--session", forgotten_session, *IN_SHOP, "--yes")

    home.json("note", "close", ids["closed"], "--until", "2025-06-01", *IN_SHOP)
    correction = ("Our payment provider is Adyen", "--replaces", observation, "--since", "2025-06-01")
    ids["correction"] = home.json("note", "add", *correction, *IN_SHOP)["id"]

    # A tar file keeps whole seconds, and the archive should find its files as it last saw them.
    for file in session_files(home):
        os.utime(file, (int(file.stat().st_mtime),) * 2)
    home.json("sync")
    return ids


def session_files(home):
    return [file for folder in SESSION_FOLDERS for file in (home.root / folder).rglob("*.jsonl")]


def _write_sessions(home):
    days = (datetime(2025, 3, 1, 12, tzinfo=UTC) + timedelta(days=number) for number in range(100))

    def session(agent, *exchanges, cwd=SHOP):
        transcript = agent(home, cwd, next(days))
        for exchange in exchanges:
            transcript.write(transcript.exchange(*exchange))
        return transcript

    for agent, topic in zip(transcripts.AGENTS, TOPICS.values(), strict=True):
        long_output = "\n".join(f"row {number} of the {topic} table" for number in range(200))
        session(
            agent,
            (
                f"Build the {topic} report",
                f"cat src/{topic}.py",
                long_output,
                f"The {topic} report is ready.",
            ),
            (f"Upload the {topic} file", f"upload --token {TOKEN}", "sent", "Uploaded. " * 200),
        )
    session(
        transcripts.ClaudeCode,
        ("The echidna deal is off", "ls", "fennec.txt", "Understood."),
        ("Tidy the imports", "ruff check", "gerenuk.py: unused import", "They are tidy now."),
        ("We will buy Kakapo Ltd", "true", "ok", "That stays between us."),
    )
    session(
        transcripts.Codex,
        ("The lorikeet team is moving", "true", "ok", "Noted, with discretion."),
        ("Invoices go out by ocelot post", "true", "ok", "I will assume so."),
    )
    session(transcripts.Pi, ("Fix the meerkat importer", "make", "built", "It works."), cwd=OLD_SHOP)
    session(transcripts.Pi, ("Follow the nightjar convention", "ls", "docs", "I will."), cwd=UNRELATED)
    session(transcripts.Pi, ("Count the pika visits", "wc -l log", "7", "Seven."), cwd=UNRELATED)
    forgotten = session(transcripts.Codex, ("Plan the hyrax launch", "ls", "impala.md", "Planned."))
    return forgotten.session_id, _write_branching_session(home)


def _write_branching_session(home):
    ledger = Ledger(home.sessions / "written" / "branching.jsonl", SHOP)
    prompt, _ = ledger.chat("Take card payments with Stripe", "Stripe it is.")
    observation = ledger.observe("The payment provider is Stripe", [prompt])
    ledger.say("Run the checkout tests")
    ledger.call("bash", "KeyError: 'currency'", failed=True, command="pytest tests/checkout")
    ledger.call("edit", path="src/cart.py", oldText="order['currency']", newText="order.currency")
    crossing = ledger.say("The cart reads the attribute now.", "assistant")
    ledger.append("session_info", name="Checkout repairs")
    ledger.fork(ledger.path.with_name("fork.jsonl")).chat("Try a decimal type in the fork", "Tried.")
    ledger.chat("Try floats on this branch", "They round badly.")
    ledger.leaf = crossing
    ledger.switch(False)
    ledger.chat("The jerboa plan is off the record", "Agreed.")
    ledger.switch(True)
    kept, _ = ledger.chat("Back to the cart", "Ready.")
    ledger.compact("We fixed the cart, and spoke of the jerboa plan.", kept)
    return observation


def answers(home):
    """What omwatch says of the conversations once their files are gone."""
    sessions = home.json("session", "list", "--scope", "all", "--limit", "100")["sessions"]
    shown = [home.json("session", "show", session["id"], "--scope", "all") for session in sessions]
    notes = home.json("note", "list", "--all", *IN_SHOP)["notes"]
    return {
        "sessions": {
            session["id"]: {key: session[key] for key in SESSION_KEYS}
            | {"passages": [_passage(passage) for passage in session["passages"]]}
            for session in shown
        },
        "projects": {
            project["root"]: project["why"] for project in home.json("project", "show", *IN_SHOP)["projects"]
        },
        "replaces": {note["id"]: note["replaces"] for note in notes},
    }


def _passage(passage):
    return [passage[key] for key in ("id", "entry_id", "role", "time", "text")]


def hit_ids(home, *query, **options):
    reply = json.loads(home.run("search", *query, *IN_SHOP, "--json", **options).stdout)
    return [hit["id"] for hit in reply["hits"]]
