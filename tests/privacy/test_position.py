"""Within a session, later means further down the file, whatever the clock did."""

import pytest

EARLY, LATE = "2026-03-01T08:00:00.000Z", "2026-03-01T09:00:00.000Z"


def compact(ledger, summary):
    ledger.append(
        "compaction", summary=summary, firstKeptEntryId=ledger.leaf, tokensBefore=1, timestamp=EARLY
    )


@pytest.mark.parametrize("how", ["off", "forgotten", "secret"])
def test_a_summary_after_private_text_stays_out_though_the_clock_went_back(home, how):
    ledger = home.ledger()
    if how == "off":
        ledger.switch(False, timestamp=LATE)
    ledger.chat("The code name is quokka", timestamp=LATE)
    if how == "off":
        ledger.switch(True, timestamp=LATE)
    ledger.chat("Something harmless", timestamp=EARLY)
    home.json("sync")
    if how == "forgotten":
        home.json("forget", home.found("quokka")[0], "--yes")
    elif how == "secret":
        home.json("privacy", home.found("quokka")[0], "secret")
    compact(ledger, "The user said that the code name is quokka")
    home.json("sync")
    home.env["PI_SESSION_ID"] = "another"
    assert home.found("harmless")
    assert home.found("quokka") == []


def test_a_session_is_shown_in_the_order_of_its_file(home):
    ledger = home.ledger()
    ledger.say("first", timestamp=LATE)
    ledger.say("second", timestamp=EARLY)
    home.json("sync")
    shown = home.run("session", "show", ledger.session_id).stdout
    assert shown.rindex("first") < shown.rindex("second")
