"""Each page in a real browser."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from tests.agents import asking
from tests.support.chats import ClaudeChat
from tests.support.ledgers import SAMPLES, encode, observation
from tests.support.repository import Repository


@pytest.fixture
def shop(home):
    ledger = home.ledger()
    asked, answered = ledger.chat(
        "Why is the cart off by a cent?", "It sums **floats**:\n\n```python\nreturn sum(prices)\n```"
    )
    ledger.call("bash", "1 failed: test_total", True, command="pytest tests/test_cart.py")
    ledger.call("read", "def total(): ...", path="src/cart.py")
    ledger.chat("Use integer cents from now on.", "Done.")
    ledger.memory = ledger.observe("The cart total summed floats", [asked, answered])
    home.json("sync")
    return ledger


def texts(page, selector):
    return [" ".join(each.split()) for each in page.locator(selector).all_inner_texts()]


def test_with_no_data_home_says_what_to_do_next(browse):
    page = browse()
    expect(page.get_by_role("alert")).to_contain_text("The daemon is not running. Run omwatch start.")
    expect(page.locator("main")).to_contain_text("omwatch install --with claude,codex")
    for path in ("search", "search?q=cart", "sessions", "day/today", "notes", "agent"):
        assert page.go(path).status == 200


def test_home_shows_the_newest_and_its_chart_leads_to_a_day(home, shop, browse):
    home.start()
    page = browse()
    expect(page.locator(".health")).to_have_text("Healthy and caught up")
    assert texts(page, ".session .title") == [
        each["title"] for each in home.json("session", "list")["sessions"]
    ]
    assert texts(page, ".memory .text") == ["The cart total summed floats"]
    page.get_by_role("link", name="Sunday, 1 Mar 2026: 8 messages").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sunday, 1 Mar 2026")
    assert texts(page, ".title, .memory .text") == [
        "Why is the cart off by a cent?",
        "The cart total summed floats",
    ]


def test_days_and_times_are_local(home, browse, serve):
    ledger = home.ledger()
    for time in ("2026-03-01T18:29:00.000Z", "2026-03-01T18:31:00.000Z", "2025-11-20T12:00:00.000Z"):
        ledger.say("a prompt", timestamp=time)
    home.json("sync")
    page = browse(served=serve(TZ="Asia/Kolkata"))
    labels = [each.get_attribute("aria-label") for each in page.locator(".chart a").all()]
    assert labels == ["Sunday, 1 Mar 2026: 1 message", "Monday, 2 Mar 2026: 1 message"]
    page.get_by_role("link", name="Earlier").click()
    page.get_by_role("link", name="20 Nov 2025: 1 message").click()
    page.locator(".title").click()
    expect(page.locator(".turn time")).to_have_text(["23:59", "00:01", "17:30"])  # in the order of the file


def test_home_switches_between_projects(home, shop, browse):
    home.ledger(home.repository("blog")).chat("Write about tea.")
    home.json("sync")
    page = browse()
    page.get_by_text("Switch project").click()
    page.get_by_role("link", name="blog").click()
    expect(page.locator(".session .title")).to_have_text(["Write about tea."])
    page.get_by_role("link", name="Notes", exact=True).click()
    page.get_by_label("A new note").fill("Posts are short")
    page.get_by_role("button", name="Save note").click()
    expect(page.get_by_role("status")).to_contain_text("Saved note")
    assert [len(home.json("note", "list", cwd=home.root / each)["notes"]) for each in ("blog", "shop")] == [
        1,
        0,
    ]


def test_search_answers_as_you_type_and_back_works(home, shop, browse):
    page = browse("search")
    page.get_by_role("searchbox").press_sequentially("floats")
    expect(page.locator("mark").first).to_have_text("floats")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"search\?q=floats$"))
    page.get_by_role("searchbox").fill("pytest")
    expect(page.locator("mark").first).to_have_text("pytest")
    assert [each.get_attribute("data-id") for each in page.locator(".hit").all()] == home.found("pytest")
    page.go_back()
    expect(page.locator("mark").first).to_have_text("floats")
    expect(page.get_by_role("searchbox")).to_have_value("floats")
    page.reload()
    assert [each.get_attribute("data-id") for each in page.locator(".hit").all()] == home.found("floats")


def test_more_hits_and_back_keep_the_place_in_the_list(home, browse):
    ledger = home.ledger()
    for number in range(50):
        ledger.say(f"message {number}")
    home.json("sync")
    page = browse("search?q=message")
    expect(page.locator("#tally")).to_have_text("The best 20 hits.")
    page.get_by_role("link", name="Show more").click()
    expect(page.locator("#tally")).to_have_text("50 hits, the best first.")
    expect(page.locator(".hit").nth(20)).to_be_in_viewport()
    for path in ("search?q=message&limit=60", "search?limit=60", "search"):
        page.go(path)
        page.locator(".hit .kind").last.click()
        expect(page.locator("#here")).to_be_visible()
        page.go_back()
        expect(page.locator(".hit").last).to_be_in_viewport()


def test_search_has_the_filters_of_the_command(home, shop, browse):
    home.json("note", "add", "The cart is in cents", "--type", "decision")
    home.ledger(home.repository("blog")).chat("A cart for the blog")
    home.json("sync")
    page, everything = browse("search?q=cart"), home.found("cart")
    for label, flag, value in [
        ("Kind", "--kind", "passage"),
        ("Scope", "--scope", "all"),
        ("Since", "--since", "2026-04"),
        ("Until", "--until", "2026-04"),
        ("Agent", "--agent", "codex"),
        ("File or folder", "--file", "src/cart.py"),
        ("Session", "--session", shop.session_id[:8]),
        ("As of", "--as-of", "2026-03-02"),
        ("Type of note", "--type", "decision"),
    ]:
        page.go("search?q=cart")
        page.get_by_text("Filters").click()
        field, wanted = page.locator(".fields").get_by_label(label), home.found("cart", flag, value)
        field.select_option(value) if label in ("Kind", "Scope", "Agent", "Type of note") else field.fill(
            value
        )
        field.blur()
        assert wanted != everything, flag
        expect(page.locator(".hit .kind .id")).to_have_text(wanted)


def test_a_session_is_readable_with_each_memory_beside_its_turns(shop, browse):
    page = browse(f"session?id={shop.session_id}")
    expect(page.locator(".assistant .prose strong")).to_have_text("floats")
    expect(page.locator("pre .code-k")).to_have_text("return")
    output = page.locator("pre", has_text="1 failed: test_total")
    expect(output).to_be_hidden()
    page.get_by_text("2 tool calls").click()
    page.get_by_text("Failed output").click()
    expect(output).to_be_visible()
    prompt, memory = page.locator(".turn").first, page.locator("aside .hit")
    assert abs(prompt.bounding_box()["y"] - memory.bounding_box()["y"]) < 2
    memory.hover()
    expect(page.locator(".row.lit .turn strong").and_(page.locator(".meta strong"))).to_have_text(
        ["You", "Assistant"]
    )


def test_the_resume_command_is_copied(home, shop, browse):
    page = browse(f"session?id={shop.session_id}", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the resume command").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    [listed] = home.json("session", "list", "--scope", "all", cwd=home.root)["sessions"]
    assert page.evaluate("navigator.clipboard.readText()") == listed["resume"]


def test_branches_forks_compactions_and_off_gaps_are_visible(home, browse):
    ledger = home.ledger()
    _, shared = ledger.chat("first", "first answer")
    fork = ledger.fork(ledger.path.with_name("fork.jsonl"))
    fork.chat("in the fork")
    ledger.chat("a dead end")
    ledger.leaf = shared
    kept, _ = ledger.chat("the way on")
    ledger.compact("all so far", kept)
    ledger.switch(False), ledger.chat("hush", "hush"), ledger.switch(True)
    ledger.say("back again")
    ledger.switch(False), ledger.say("hush")
    home.json("sync")
    page = browse(f"session?id={ledger.session_id}")
    assert texts(page, ".marker, .prose") == [
        *("first", "first answer", f"A fork goes on from here: session {fork.session_id[:13]}"),
        *("a dead end", "ok", "Another branch, which goes on from an earlier turn", "the way on", "ok"),
        *("The context was compacted here", "all so far", "Off: 2 messages not kept", "back again"),
        "Off: 1 message not kept",
    ]
    assert texts(page, ".left-behind .prose") == ["a dead end", "ok"]
    page.get_by_role("link", name="an earlier turn").click()
    expect(page.locator("#here .prose")).to_have_text("first answer")
    page.locator(".fork a").click()
    expect(page.locator(".marker, .prose")).to_have_text(
        ["first", "first answer", f"Forked here from session {ledger.session_id[:13]}", "in the fork", "ok"]
    )


def test_a_long_session_comes_in_pages_and_a_hit_opens_at_its_place(home, browse):
    ledger, said = home.ledger(), [f"message {number}" for number in range(230)]
    said[170] = "\n\n".join([*(f"filler paragraph {number}" for number in range(300)), "the lonely platypus"])
    for each in said:
        ledger.say(each)
    ledger.call("bash", "a stray aardvark", command="ls")
    home.json("sync")
    page = browse(f"session?id={ledger.session_id}")
    seen = page.locator(".prose p:first-child").all_text_contents()
    while page.locator("[rel=next]").count():
        page.goto(page.served.origin + page.locator("[rel=next]").first.get_attribute("href"))
        seen += page.locator(".prose p:first-child").all_text_contents()
    assert seen == said
    page.locator("[rel=prev]").first.click()
    expect(page.locator(".prose").last).to_have_text("message 199")
    for word in ("platypus", "aardvark"):
        page.go(f"search?q={word}")
        page.locator(".hit .text").first.click()
        expect(page.locator("#here mark")).to_be_in_viewport()


def test_a_hit_on_a_title_opens_the_session_at_its_start(home, browse):
    ledger = home.ledger()
    for number in range(150):
        ledger.say(f"message {number}")
    ledger.append("session_info", name="The wombat plan")
    home.json("sync")
    page = browse("search?q=wombat")
    page.locator(".hit .kind").click()
    expect(page.locator(".prose").first).to_have_text("message 0")
    page.go(f"passage/{home.found('wombat')[0]}")
    expect(page.locator(".prose").first).to_have_text("message 0")


def test_a_subagent_links_to_the_session_that_started_it_only_if_that_is_kept(home, browse):
    child = home.ledger(name="2026-03-01_0b/task.jsonl", parentSession="2026-03-01_0b.jsonl")
    child.say("the task")
    child.path.write_bytes(encode({"type": "title", "title": ""}) + child.path.read_bytes())  # as in Oh-My-Pi
    home.json("sync")
    page = browse(f"session?id={child.session_id}")
    expect(page.locator("h1 + .meta")).to_contain_text("Started by a session that is not kept here")
    expect(page.locator("h1 + .meta a")).to_have_count(0)
    home.ledger(name="2026-03-01_0b.jsonl", session_id="0b").say("delegate it")
    home.json("sync")
    page.reload()
    page.get_by_role("link", name="The session that started it").click()
    expect(page.locator(".prose")).to_have_text("delegate it")


def test_searching_in_a_session_that_has_no_prompt_asks_for_words(home, browse):
    ledger = home.ledger()
    ledger.say("a report on numbats", "toolResult")
    home.json("sync")
    page = browse(f"search?session={ledger.session_id}")
    expect(page.locator("#results")).to_contain_text("Type some words")
    page.get_by_role("searchbox").fill("numbats")
    expect(page.locator("mark")).to_have_text("numbats")


def test_many_sessions_come_in_pages(home, browse):
    for number in range(70):
        home.ledger().say(f"session {number}", timestamp="2026-03-01T09:00:00.000Z")
    home.json("sync")
    page, seen = browse("sessions"), []
    while seen.extend(texts(page, ".title")) or page.locator("[rel=next]").count():
        page.goto(page.served.origin + page.locator("[rel=next]").get_attribute("href"))
    assert seen == [each["title"] for each in home.json("session", "list", "--limit", 100)["sessions"]]
    assert len(seen) == 70


def test_a_memory_shows_its_evidence_its_supports_and_what_came_after(home, browse):
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    home.json("sync")
    page = browse()
    page.locator(".switch > summary").click()
    page.get_by_role("link", name="shop").click()
    page.get_by_role("searchbox").fill("half-up rounding")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Reflection a3e3d72ed65f").click()
    page.get_by_role("link", name="Observation 2cddcb613804").click()
    recalled = home.json("recall", "2cddcb613804", "--project", "/home/dev/shop")
    expect(page.get_by_role("heading", name=f"{recalled['occurrences']} occurrences")).to_be_visible()
    assert all(each in recalled["text"] for each in texts(page, ".evidence .prose"))
    evidence = page.locator(".evidence .prose").first.inner_text()
    page.get_by_role("link", name="Open in its session").first.click()
    expect(page.locator("#here .prose")).to_have_text(evidence)


def test_a_memory_shows_what_was_said_later(home, browse):
    ledger, later = home.ledger(), home.ledger()
    ledger.record(
        old := observation("User decided to take payments with Stripe.", [ledger.say("Use Stripe")])
    )
    new = observation(
        "User moved payments from Stripe to Adyen.", [later.say("Go on")], timestamp="2026-04-01 09:00"
    )
    later.record(new)
    home.json("sync")
    page = browse(f"memory/{old['id']}")
    expect(page.locator("section", has_text="Said later").locator(".text")).to_have_text([new["content"]])
    page.go(f"memory/{new['id']}")
    expect(page.get_by_text("Said later")).to_have_count(0)


def test_what_the_agent_gets_is_what_it_is_sent(home, browse):
    home.install_lean_ctx()
    home.env["LEAN_CTX_KNOWLEDGE_MAX_FACTS"] = "8"
    home.json("install", "--no-service", "--with", "context,guard")
    ledger = home.ledger()
    crowded = ledger.observe("The oldest fact")
    minor = ledger.observe("A minor fact", relevance="low")
    private, closed = ledger.observe("A private fact"), ledger.observe("A stale one")
    for number in range(4):
        ledger.observe(f"The migration number {number} needs the lock released")
    home.json("sync"), home.json("privacy", private, "secret"), home.json("note", "close", closed)
    home.json("note", "add", "Money is <b>cents</b>", "--core")
    hidden = home.json("note", "add", "A hushed rule", "--core", "--privacy", "secret")["id"]
    home.run("guard", "test", "git push --force", "--session", ledger.session_id)
    hint = {
        "at": "2026-03-01T09:00:00.000Z",
        "event": "hint",
        "session": "s",
        "id": crowded,
        "signal": "tool_error",
    }
    with open(home.json("guard", "audit")["path"], "a") as log:
        print(json.dumps(hint | {"project_id": home.json("project", "show")["projects"][0]["id"]}), file=log)

    page = browse("agent")
    assert page.locator("pre.block").text_content() == home.json("context")["block"]
    assert texts(page, "[aria-labelledby=core] .hit .kind .id") == [hidden]
    in_store = {key.rpartition(":")[2] for key in home.facts()}
    assert set(texts(page, "[aria-labelledby=facts] .kind .id")) == in_store and len(in_store) == 4
    for id, why in {crowded: "No room", minor: "low or medium", private: "private", closed: "closed"}.items():
        expect(page.locator(f"[aria-labelledby=left-out] [data-id='{id}'] .why")).to_contain_text(why)
    expect(page.locator("[aria-labelledby=events] li")).to_have_text(
        [
            re.compile(r"Gate\s*ask.*git push --force", re.S),
            re.compile(r"after tool error.*The oldest fact", re.S),
        ]
    )


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_fits_a_narrow_window_and_labels_its_controls(home, shop, browse, scheme):
    shop.write(encode(shop.entry("message", message={"role": "user", "content": "x" * 300})))
    home.json("sync")
    note = home.json("note", "add", "y" * 300, "--core")["id"]
    page = browse(viewport={"width": 340, "height": 700}, color_scheme=scheme)
    paths = [
        "",
        "search?q=cart&kind=memory",
        "sessions",
        "day/2026-03-01",
        f"session?id={shop.session_id}",
        "notes",
    ]
    paths += [
        "agent",
        f"note/{note}",
        *(f"memory/{shop.memory}{each}" for each in ("", "/correct", "/privacy", "/forget")),
    ]
    for path in paths:
        assert page.go(path).status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
        controls = page.locator("input:not([type=hidden]), select, textarea, button, summary, a")
        unnamed = (
            "all => all.filter(each => !(each.ariaLabel || each.labels?.length || each.textContent.trim()))"
        )
        assert controls.evaluate_all(unnamed) == [], path
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 50) == (scheme == "dark")


def test_a_mistake_in_the_address_gives_a_page_that_says_so(shop, browse):
    page, session = browse(), f"session?id={shop.session_id}"
    for path, status, said in [
        ("memory/abcdef", 404, "No memory abcdef"),
        ("memory/<b>", 400, "'<b>' is not a memory id"),
        ("note/abcdef/correct", 404, "No memory abcdef"),
        ("session?id=nope", 404, "No session 'nope'"),
        ("session/forget", 404, "no page at this address"),
        (f"other/{shop.memory}/forget", 404, "no page at this address"),
        (f"{session}&around=abcdef012345", 404, "no passage or entry"),
        (f"{session}&start=soon", 400, "not a place in a session"),
        ("day/2026-02-30", 400, "not a real date"),
        ("?until=never", 400, "not a real date"),
        ("search?q=cart&since=whenever", 400, "not a real date"),
        ("search?limit=-1", 400, "Give a whole number"),
        ("sessions?agent=cursor", 400, "must be one of pi"),
        ("agent?page=999", 400, "from 0 to 200"),
        ("elsewhere", 404, "no page at this address"),
        ("../0123/", 404, "no project at this address"),
    ]:
        assert page.go(path).status == status, path
        expect(page.get_by_role("alert").last).to_contain_text(said)
    for path in (
        "day/0001-01-01",
        "day/9999-12-31",
        "?until=9999-12",
        "?until=0001-01",
        "search?q=%00%22%ED%A0%80(",
    ):
        assert page.go(path).status == 200, path


def test_when_the_daemon_goes_or_freezes_the_pages_say_so_and_go_on(home, shop, browse):
    daemon, page = home.start(), browse("search")
    expect(page.get_by_role("alert")).to_have_count(0)
    daemon.send_signal(signal.SIGSTOP)
    page.get_by_role("searchbox").fill("floats")
    expect(page.get_by_role("alert")).to_contain_text("The daemon is frozen")
    expect(page.locator("mark").first).to_have_text("floats")
    daemon.kill(), daemon.wait()
    page.go(f"memory/{shop.memory}")
    expect(page.get_by_role("alert")).to_contain_text("The daemon is not running")
    expect(page.locator(".lead")).to_have_text("The cart total summed floats")


def test_the_demo_opens_its_own_history_and_leaves_nothing(home, browse, serve):
    (scratch := home.root / "tmp").mkdir()
    served = serve(command=("demo", "--browse"), TMPDIR=str(scratch))
    page = browse(served=served)
    page.locator(".session").get_by_role("link", name="The cart total is off by a cent").click()
    expect(page.locator("aside .hit")).to_have_count(3)
    served.close()
    assert list(scratch.iterdir()) == []
    assert home.state.exists() is False


def test_a_file_shows_the_session_behind_each_line(home, browse):
    repository, ledger = Repository(home), home.ledger()
    ledger.say("Keep money in integer cents, since floats drift.")
    ledger.call("write", path="cart.py", content="total_in_cents = sum(prices)\n")
    repository.commit("Sum", {"cart.py": "total_in_cents = sum(prices)\nprint('<b>by hand, later</b>')\n"})
    home.json("sync")
    page = browse("why?target=cart.py")
    assert texts(page, ".blame pre") == ["1total_in_cents = sum(prices)", "2print('<b>by hand, later</b>')"]
    assert texts(page, ".origin")[1] == "No kept session"
    page.locator(".origin a").click()
    expect(page.locator(".then")).to_have_text("You Keep money in integer cents, since floats drift.")
    page.locator(".session .title").click()
    expect(page.locator("#here")).to_contain_text("total_in_cents")


def test_a_prompt_is_as_typed_a_verdict_is_readable_and_an_edit_is_a_diff(home, browse):
    typed, writer, reader = "curl -s \\\n  -H *a* \\\n  url", home.ledger(), home.ledger()
    writer.chat(typed, json.dumps({"findings": [{"title": "Off by one"}], "overall_correctness": "wrong"}))
    writer.call("edit", path="cart.py", oldText="total = 1.0", newText="total = 100")
    reader.say("Read the cart."), reader.call("read", path="cart.py")
    home.json("sync")
    page = browse("sessions?file=cart.py")
    assert page.locator(".session").evaluate_all("rows => rows.map(row => row.dataset.id)") == [
        writer.session_id,
        reader.session_id,
    ]
    page.get_by_role("link", name="wrote it").click()
    expect(page.locator(".diff .added")).to_have_text("+total = 100")
    expect(page.locator(".diff .removed")).to_be_visible()
    assert page.locator(".typed").inner_text() == typed
    expect(page.locator(".assistant .prose")).to_contain_text("overall correctness: wrong")
    page.go("search?q=findings off by one")
    assert not {*'{"'} & {*page.locator(".text").first.inner_text()}


def test_a_long_session_opens_at_the_day_the_end_and_where_the_reader_was(home, browse):
    ledger = home.ledger()
    for number in range(250):
        ledger.say(f"prompt {number}", timestamp=f"2026-03-0{1 + number // 120}T12:00:00.{number:03}Z")
    home.json("sync")
    page = browse("day/2026-03-02")
    page.locator(".session .title").click()
    expect(page.locator(".pager").first).to_contain_text("Messages 121 to 220 of 250")
    page.get_by_role("link", name="Earlier").first.click()
    expect(page.get_by_text("prompt 119", exact=True)).to_be_in_viewport()
    page.get_by_role("link", name="End").last.click()
    expect(page.get_by_text("prompt 249", exact=True)).to_be_in_viewport()


def test_a_date_is_typed_or_picked_with_no_error_on_the_way(home, shop, browse):
    page = browse("sessions")
    page.get_by_label("Since").press_sequentially("2 Mar 2026", delay=150)
    assert "since" not in page.url
    page.keyboard.press("Enter")
    expect(page.locator("#tally")).to_have_text("No session matches.")
    page.get_by_label("Pick from a calendar").first.fill("2026-03-01")
    expect(page.locator(".session")).to_have_count(1)


def test_with_no_memories_a_phone_shows_no_empty_box_and_clips_nothing(home, browse):
    home.ledger().chat("Fix the cart.", "It is fixed.")
    home.json("sync")
    page = browse(viewport={"width": 360, "height": 700})
    expect(page.locator(".session")).to_contain_text("It is fixed.")
    for path in ("", "sessions", "notes", "agent", "day/2026-03-01", "search?q=cart&since=2026-01"):
        page.go(path)
        expect(page.locator(".empty, .filters[open]")).to_have_count(0)
        assert page.evaluate(
            "[...document.querySelectorAll('html, .chart')].every(box => box.scrollWidth <= box.clientWidth)"
        )


def test_a_session_shows_what_it_was_given_and_folds_its_subagent(home, browse):
    ClaudeChat(home).exchange("Paint the depot.", "It is green now.")
    chat = ClaudeChat(home, day="2026-03-03", gitBranch="paint")
    chat.exchange("And the van.")
    helper = ClaudeChat(home, day="2026-03-03", sessionId=chat.id, isSidechain=True, agentId="a1")
    helper.path = chat.path.with_suffix("") / "subagents/agent-a1.jsonl"
    helper.path.parent.mkdir(parents=True)
    helper.exchange("Count the vans.", "There are two.")
    asking.read_all(home, "context")
    event = {"hook_event_name": "SessionStart", "cwd": str(home.project), "session_id": chat.id}
    given = json.loads(home.run("hook", "claude", "--deadline", 60, input=json.dumps(event)).stdout)
    page = browse(f"session?id={chat.id}")
    expect(page.locator("main > .meta").first).to_contain_text("on paint")
    expect(page.get_by_text("There are two.", exact=True).last).to_be_hidden()
    page.get_by_text("What omwatch gave").click()
    assert page.locator(".given pre").inner_text() == given["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_resume_command_on_the_page_resumes_the_real_agent(home, browse, request, name):
    agent = request.getfixturevalue(name)
    session = agent.ask("Which courier?", "Pelican Post.")
    asking.read_all(home)
    command = browse(f"session?id={session}").locator(".resume code").inner_text()
    # Each would open its own interface, so it is given a prompt to answer instead.
    words = '"$@" -p Again' if name == "claude" else 'exec --skip-git-repo-check "$@" Again'
    (home.bin / name).write_text(f"#!/bin/sh\nexec {shlex.quote(str(agent.program))} {words}\n")
    (home.bin / name).chmod(0o755)
    agent.will_answer("Again", "Still Pelican.")
    subprocess.run(["sh", "-c", command], cwd="/", env=agent.env, input=b"", check=True, timeout=120)
    assert "Pelican Post." in json.dumps(agent.endpoint.requests[-1])
