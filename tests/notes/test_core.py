"""`omwatch note core`."""


def test_a_note_goes_into_the_prompt_and_out_again_with_all_that_it_had(home):
    details = ["--name", "Payments", "--tag", "money", "--evidence", "said so", "--trust", "observed"]
    id = home.json("note", "add", "Money is in cents", *details)["id"]
    [before] = home.json("note", "list")["notes"]
    assert [home.json("note", "core", id)["changed"] for _ in range(2)] == [True, False]
    assert id in home.json("context")["block"]
    copy = home.json("note", "core", id, "--off")["id"]
    [after] = home.json("note", "list")["notes"]
    assert after["id"] == copy
    assert after["replaces"] == [id]
    assert home.json("context")["block"] == ""
    assert {each for each in before if before[each] != after[each]} == {"id", "line", "pointer", "replaces"}
    home.json("note", "undo")
    assert id in home.json("context")["block"]


def test_only_a_current_note_can_be_core(home):
    memory, id = home.ledger().observe("a fact"), home.json("note", "add", "Old")["id"]
    home.json("sync"), home.json("note", "close", id)
    assert [home.json("note", "core", each, code=2)["error"]["code"] for each in (memory, id)] == [
        "bad_note"
    ] * 2


def test_an_agent_neither_takes_one_out_nor_puts_a_global_one_in(home):
    own, everywhere = (home.json("note", "add", "A fact", *more)["id"] for more in ([], ["--global"]))
    home.env["PI_SESSION_ID"] = "s"
    assert home.json("note", "core", own)["core"]
    for arguments in ([own, "--off"], [everywhere]):
        assert home.json("note", "core", *arguments, code=2)["error"]["code"] == "needs_user"
