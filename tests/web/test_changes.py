"""Each change in a real browser, checked with the command line."""

from __future__ import annotations

import contextlib
import http.server
import threading

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.waiting import until


@pytest.fixture(params=["daemon", "no daemon"])
def ledger(home, request):
    ledger = home.ledger()
    ledger.source, _ = ledger.chat("We take payments with Stripe.", "Noted.")
    ledger.memory = ledger.observe("Payments go through Stripe", [ledger.source])
    ledger.chat("The quokka release ships in May.", "Understood.")
    home.json("sync")
    if request.param == "daemon":
        home.start()
    return ledger


def choose(page, within, change):
    within.locator(".menu > summary").first.click()
    page.locator(".menu[open]").get_by_text(change).click()


def press(page, button, outcome):
    page.get_by_role("button", name=button).first.click()
    expect(page.locator(".outcome")).to_contain_text(outcome)
    page.wait_for_load_state()


def notes(home, *options):
    return {each["text"]: each for each in home.json("note", "list", *options)["notes"]}


def test_a_note_is_added_with_its_details_and_undone(home, browse):
    page = browse("notes")
    page.get_by_label("A new note").fill("Owns the\nbilling service ✓")
    page.get_by_text("Subject, date, tags").click()
    page.get_by_label("Type").select_option("org")
    for label, typed in {
        "About": "Payments",
        "True since": "2026-01",
        "Tags": "a, b",
        "Evidence": "said so",
    }.items():
        page.get_by_label(label).fill(typed)
    page.get_by_label("Global:").check()
    press(page, "Save note", "Saved note")
    saved = notes(home)["Owns the billing service ✓"]
    assert [saved[each] for each in ("type", "name", "since", "tags", "evidence", "scope")] == [
        *("org", "Payments", "2026-01", ["a", "b"], "said so", "global")
    ]
    expect(page.get_by_role("region", name="Global")).to_contain_text("Payments: Owns the billing service")
    expect(page.get_by_label("A new note")).to_have_value("")
    press(page, "Undo", "Undid the add")
    assert notes(home, "--all") == {}


def test_a_note_is_made_core_corrected_taken_out_of_core_and_closed(home, browse):
    home.json("note", "add", "We deploy on Mondays")
    page = browse("notes")
    current = page.get_by_role("region", name="This project")
    choose(page, current, "Mark as core")
    expect(page.locator(".outcome")).to_contain_text("is now core")
    assert "Mondays" in home.json("context")["block"]
    choose(page, current, "Correct or close")
    page.get_by_label("What is true now?").fill("We deploy on Tuesdays")
    press(page, "Save correction", "It replaces")
    assert list(notes(home, "--tag", "core")) == ["We deploy on Tuesdays"]
    expect(page.get_by_role("region", name="No longer true")).to_contain_text("Mondays")
    choose(page, current, "Take out of core")
    expect(page.locator(".outcome")).to_contain_text("no longer core")
    assert home.json("context")["block"] == ""
    assert list(notes(home)) == ["We deploy on Tuesdays"]
    choose(page, current, "Correct or close")
    press(page, "Close it", "is closed")
    assert notes(home) == {}
    expect(page.get_by_role("region", name="History").locator("strong")).to_have_text(
        ["Closed", "Added", "Added", "Changed the tags or privacy of", "Added"]
    )
    press(page, "Undo", "Undid the close")
    assert list(notes(home)) == ["We deploy on Tuesdays"]


def test_undo_leaves_alone_what_was_saved_elsewhere_meanwhile(home, browse):
    home.json("note", "add", "Mine")
    page = browse("notes")
    home.json("note", "add", "The agent's")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("alert").last).to_contain_text("changed since")
    assert len(notes(home)) == 2


def test_a_half_typed_note_is_not_lost(home, browse, serve):
    page, typed = browse("notes"), "The key is AKIA" + "Q3EGRJ7XK2M4P6TB"
    box = page.get_by_label("A new note")
    box.fill(typed)
    page.get_by_label("Core:").check()
    page.get_by_role("button", name="Save note").click()
    expect(page.get_by_role("alert").last).to_contain_text("looks like a secret")
    page.wait_for_load_state()  # the script that keeps drafts
    expect(box).to_have_value(typed)
    box.fill("The key is in the vault")
    page.go("sessions"), page.go("notes")
    expect(box).to_have_value("The key is in the vault")
    page.served.close()
    page.get_by_role("button", name="Save note").click()
    expect(page.get_by_role("alert").last).to_contain_text("has stopped")
    page.context.new_page().goto(serve("--port", page.served.port).url)
    press(page, "Save note", "Saved note")
    assert list(notes(home, "--tag", "core")) == ["The key is in the vault"]


def test_without_script_a_refused_note_comes_back_and_search_works(home, browse):
    page = browse("notes", java_script_enabled=False)
    page.get_by_label("A new note").fill("long " * 100)
    page.get_by_role("button", name="Save note").click()
    expect(page.get_by_role("alert").last).to_contain_text("the limit is 400")
    expect(page.get_by_label("A new note")).to_have_value("long " * 100)
    page.get_by_label("A new note").fill("short")
    press(page, "Save note", "Saved note")
    page.go("search")
    page.get_by_role("searchbox").fill("short")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("short")


def test_a_memory_is_corrected_beside_its_turn_and_lean_context_follows(home, ledger, browse):
    home.install_lean_ctx()
    home.json("sync")
    page = browse(f"session?id={ledger.session_id}")
    choose(page, page.locator("aside"), "Correct or close")
    page.get_by_label("What is true now?").fill("Payments go through Adyen")
    press(page, "Save correction", f"It replaces {ledger.memory}")
    expect(page.locator("aside .badge")).to_have_text("closed")
    recalled = home.json("recall", ledger.memory)
    assert recalled["status"] == "closed"
    assert list(home.facts()) == [f"om:note:{recalled['replaced_by']}"]
    page.locator("aside .kind").click()
    expect(page.locator("section", has_text="Replaced by")).to_contain_text("Adyen")


def test_a_passage_is_closed_as_of_a_day_by_keyboard_alone(home, ledger, browse):
    [id], page = home.found("quokka"), browse("notes")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.type("quokka")
    expect(page.locator("#tally")).to_contain_text("1 hit")
    expect(page).to_have_title("quokka · omwatch")
    for key in ("Tab", "Tab", "Tab", "Tab", "Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("What is true now?")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.press("Tab")
    page.keyboard.type("2026-06-01\n")
    expect(page.locator(".outcome")).to_contain_text("as of 2026-06-01")
    assert home.found("quokka") == []
    assert home.json("recall", id)["until"] == "2026-06-01"


def test_one_passage_of_a_long_message_is_chosen_to_be_corrected(home, browse):
    ledger = home.ledger()
    ledger.say("Intro about nothing much. " * 30 + "\n\nThe warehouse is in Leeds. " + "It is big. " * 9)
    home.json("sync")
    [id], page = home.found("Leeds"), browse(f"session?id={ledger.session_id}")
    choose(page, page.locator(".turn"), "Correct or close")
    page.get_by_label(f"Passage {id}").check()
    page.get_by_label("What is true now?").fill("The warehouse is in York")
    press(page, "Save correction", f"It replaces {id}")
    page.get_by_role("link", name="closed").click()
    expect(page.locator("section", has_text="Replaced by")).to_contain_text("York")


@pytest.mark.parametrize("kind", ["memory", "passage", "note"])
def test_a_level_is_set(home, ledger, browse, kind):
    home.json("note", "add", "The quokka release needs Stripe")
    page = browse(f"search?q=Stripe&kind={kind}")
    id = page.locator(".hit").first.get_attribute("data-id")
    choose(page, page.locator(".hit"), "Set privacy")
    page.get_by_label("Secret").check()
    press(page, "Set level", f"{id} is now secret")
    assert home.json("recall", id)["privacy"] == "secret"
    expect(page.locator(f"[data-id='{id}'] .text")).to_be_hidden()


def test_forgetting_shows_its_preview_and_asks_first(home, ledger, browse):
    page = browse(f"memory/{ledger.memory}")
    page.get_by_role("link", name="Forget").click()
    expect(page.locator(".warning")).to_contain_text(
        "2 passages in 1 session, and 1 memory with 1 line of evidence"
    )
    expect(page.locator(".text")).to_have_text(
        ["Payments go through Stripe", "We take payments with Stripe.", "Noted."]
    )
    page.get_by_role("link", name="Keep it").click()
    assert home.found("Stripe") == [ledger.memory]
    page.get_by_role("link", name="Forget").click()
    press(page, "Forget it for good", "Forgot 1 memory and 2 passages")
    expect(page.get_by_role("link", name="2 messages")).to_be_visible()
    assert home.found("Stripe") == []
    assert b"Stripe" not in home.stored_bytes()


def test_an_exchange_a_session_and_a_note_are_forgotten(home, ledger, browse):
    note = home.json("note", "add", "A passing thought")["id"]
    page = browse(f"session?id={ledger.session_id}")
    choose(page, page.locator(".turn", has_text="quokka"), "Forget")
    press(page, "Forget it for good", "2 passages")
    expect(page.locator(".prose")).to_have_text(["We take payments with Stripe.", "Noted."])
    assert home.found("quokka") == []
    page.get_by_role("link", name="Forget session").click()
    press(page, "Forget it for good", "Forgot 1 memory")
    assert home.json("session", "list", code=1)["sessions"] == []
    page.go(f"note/{note}")
    page.get_by_role("link", name="Forget").click()
    press(page, "Forget it for good", "closed and hidden")
    expect(page.get_by_role("heading", level=1)).to_have_text("Notes")
    expect(page.get_by_text("A passing thought")).to_have_count(0)
    assert notes(home, "--all") == {}


def test_forgetting_a_note_says_if_git_could_not_commit_that(home, browse):
    note = home.json("note", "add", "A passing thought")["id"]
    page = browse(f"note/{note}")
    with (home.root / ".local/share/omwatch/notes/.git/index.lock").open("w"):
        page.get_by_role("link", name="Forget").click()
        press(page, "Forget it for good", "index.lock")


def test_a_change_that_takes_its_page_away_leads_home(home, browse):
    first, second = home.ledger(), home.ledger()
    first.chat("all that was said"), second.chat("all that was said here too")
    home.json("sync")
    page = browse()
    for path, item in [
        (f"session?id={first.session_id}", ".turn"),
        (f"search?session={second.session_id}", ".hit"),
    ]:
        page.go(path)
        choose(page, page.locator(item), "Forget")
        press(page, "Forget it for good", "Forgot 2 passages.")
        expect(page.locator(".bar [aria-current]")).to_have_text("Home")
    page.go(f"note/{home.json('note', 'add', 'A passing thought')['id']}")
    press(page, "Undo", "Undid the add")
    expect(page.get_by_role("heading", level=1)).to_have_text("Notes")


def test_a_change_comes_back_to_the_place_where_it_was_begun(home, browse):
    ledger = home.ledger()
    said = [ledger.say(f"message {number}") for number in range(150)]
    memory = ledger.observe("Said late in the day", said[-1:])
    home.json("sync")
    page = browse()
    for path, place in [
        (f"session?id={ledger.session_id}&end=end", f"[data-id='{memory}']"),
        ("search?q=message", ".hit >> nth=17"),
    ]:
        page.go(path)
        choose(page, page.locator(place), "Set privacy")
        page.get_by_label("Public").check()
        press(page, "Set level", "is now public")
        expect(page.locator(place)).to_be_in_viewport()


def test_another_server_on_this_machine_gets_no_cookie(browse):
    page, received = browse(), []

    class Other(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.headers["cookie"])
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Other) as server:
        threading.Thread(target=server.serve_forever).start()
        page.context.new_page().goto(f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
    assert set(received) == {None}


def test_the_demo_leaves_no_process_when_it_is_killed(serve):
    served = serve("--browse", command=("demo",))
    children = psutil.Process(served.process.pid).children(recursive=True)
    served.process.kill(), served.process.wait()
    assert len(children) >= 2
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            until(lambda child=child: child.status() == psutil.STATUS_ZOMBIE)


def test_a_name_is_forgotten_with_one_preview_and_one_confirmation(home, browse):
    ledger = home.ledger()
    for number in range(3):
        ledger.chat(f"Ask Quokka Ltd about order {number}", f"Order {number} is fine.")
    home.json("sync")
    page = browse("search?q=quokka")
    page.get_by_role("button", name="Forget all that holds this text").click()
    expect(page.locator(".lead")).to_contain_text("3 passages")
    assert "quokka" not in page.url
    page.get_by_role("button", name="Forget it for good").click()
    expect(page.locator(".outcome")).to_contain_text("Forgot 3 passages.")
    assert b"Quokka" not in home.stored_bytes()
    assert len(home.hits("order fine")) >= 1


def test_a_note_is_edited_in_place(home, browse):
    details = ("--tag", "config", "--evidence", "The user said so", "--privacy", "sensitive")
    id = home.json("note", "add", "The setting is api_url", *details)["id"]
    page = browse(f"note/{id}")
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_role("textbox", name="Note")).to_have_value("The setting is api_url")
    page.get_by_role("textbox", name="Note").fill("The setting is API_URL")
    page.get_by_label("Global").check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".outcome")).to_contain_text("Changed note")
    [note] = home.json("note", "list", "--scope", "all")["notes"]
    kept = {"id": id, "tags": ["config"], "privacy": "sensitive", "evidence": "The user said so"}
    assert note.items() >= (kept | {"text": "The setting is API_URL", "scope": "global"}).items()


def test_a_correction_takes_its_text_and_its_date_and_can_be_reopened_later(home, browse):
    id = home.ledger().observe("Carts are kept in Redis")
    home.json("sync")
    page = browse(f"memory/{id}/correct")
    page.get_by_label("No longer true as of").fill("1 Jan 2020")
    page.get_by_role("button", name="Close it").click()
    expect(page.locator("form [role=alert]")).to_contain_text("after 2020-01-01")
    page.get_by_label("What is true now?").fill("Carts are kept in Postgres")
    page.get_by_label("No longer true as of").fill("17 Jun 2026")
    page.get_by_role("button", name="Close it").click()
    expect(page.locator(".outcome")).to_be_visible()
    [note] = home.json("note", "list")["notes"]
    assert note["since"] == "2026-06-17"
    home.json("note", "add", "Something else")
    page.go(f"memory/{id}")
    page.get_by_role("button", name="Reopen").click()
    expect(page.locator(".outcome")).to_contain_text(f"Reopened {id}. Closed note {note['id']}")
    assert home.found("carts") == [id]


def test_a_memory_shows_its_coming_end_and_its_reflections(home, browse):
    ledger = home.ledger()
    id = ledger.observe("Carts are kept in Redis")
    ledger.reflect("State lives outside the app", [id])
    home.json("sync"), home.json("note", "close", id, "--until", "2999-01-02")
    page = browse(f"memory/{id}")
    expect(page.locator(".facts")).to_contain_text("Active until 2 Jan 2999")
    expect(page.locator("section", has_text="Reflections that rest on it")).to_contain_text(
        "State lives outside"
    )
