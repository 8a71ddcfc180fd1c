"""Stored text is hostile, may hold secrets, and may be private."""

import html
import re

import pytest
from playwright.sync_api import expect

from omwatch.web import markup
from tests.support.ledgers import observation

TOKEN = "gh" + "p_" + "R7mQ2xV9kL4tB8nW3cY6dF1hJ5sZ0aE2uG7p"
HOSTILE = """deal "'><script>alert(1)</script><img src=x onerror=alert(2)> {{ 7 * 7 }} ![i](http://127.0.0.1:1/i.png)"""


def crawl(served):
    """Every page that links lead to, by its address. Where a page was reached from makes no other page."""
    pages, waiting = {}, [served.base, f"{served.base}search?q=deal"]
    while waiting:
        address = re.sub(r"[?&](back|mark)=[^&]*", "", waiting.pop().partition("#")[0])
        if address not in pages:
            pages[address] = reply = served.request(address)
            assert reply.status < 500, (address, reply.text)
            waiting += map(html.unescape, re.findall(r'href="(/\w+/p/[^"]*)"', reply.text))
    return {address: reply.text for address, reply in pages.items()}


def test_hostile_text_stays_text_on_every_page(home, browse, serve):
    home.project = home.repository("<b>shop")
    ledger = home.ledger(session_id='"><i>/../id')
    source, _ = ledger.chat(
        HOSTILE, f"{HOSTILE}\n\n[a](javascript:alert(3)) \u202e\x1b[2J\n\n| a |\n|--:|\n| b |"
    )
    ledger.call("bash", HOSTILE, True, command=HOSTILE)
    ledger.append("session_info", name=HOSTILE)
    ledger.observe(HOSTILE, [source])
    home.json("sync")
    home.json("note", "add", HOSTILE, "--name", "<i>x", "--evidence", HOSTILE, "--core")
    home.run("guard", "test", HOSTILE, "--session", ledger.session_id)
    page, showing = browse(served=serve()), 0
    for address in crawl(page.served):
        assert page.goto(page.served.origin + address).status == 200, address
        assert (
            page.locator("main :is(script, img, i, b, [onerror], [style], [href^=javascript])").count() == 0
        ), address
        shown = page.locator("main").text_content()
        assert not {"\u202e", "\x1b"} & set(shown), address
        showing += "<script>alert(1)</script>" in shown and "{{ 7 * 7 }}" in shown
    assert showing > 15


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("![a](https://a.example/i.png)", '!<a href="https://a.example/i.png"'),
        ("[cart](src/cart.py)", '<a class="unlinked" title="src/cart.py">cart</a>'),
        ("[x](/p/1/memory/2/forget)", '<a class="unlinked"'),
        ("[error]: timeout", "[error]: timeout"),
        ("```html\n<script>\n```", "&lt;"),
        ('```"><i>\nx\n```', "<pre><code>x"),
        ("# Title", "<h3>Title</h3>"),
        ("&#x202e;", "\\u202e"),
        ("**" * 20_000 + "<i>", "**&lt;i&gt;</pre>"),
    ],
    ids=lambda each: each[:20],
)
def test_markdown(text, wanted):
    assert wanted in str(markup.markdown(text))


@pytest.fixture
def planted(home):
    ledger, other = home.ledger(), home.ledger()
    source, _ = ledger.chat("the quokka deal, in full", "a quokka indeed")
    ledger.call("bash", "quokka output", command="cat quokka")
    ledger.compact("we made the quokka deal", source)
    secret, sharing = observation("the quokka deal", [source]), observation("a deal was met", [source])
    ledger.record(secret, sharing)
    ledger.reflect("a deal takes time", [secret["id"]])
    ledger.observe(f"the deal bot signs in with {TOKEN}")
    other.chat("quokka is all that this is about", "quokka")
    home.json("sync"), home.json("privacy", secret["id"], "secret")
    home.json("privacy", home.found("--session", other.session_id)[0], "sensitive")
    private = ["--name", "quokka ltd", "--evidence", "quokka said so", "--tag", "quokka", "--core"]
    home.json("note", "add", "a deal with quokka", *private, "--privacy", "sensitive")
    home.json("note", "add", "an open deal", "--core")
    home.start()
    return ledger, secret["id"]


def test_secrets_are_masked_and_what_is_private_is_folded_until_clicked(planted, browse):
    page = browse()
    pages = crawl(page.served)
    holding = [address for address, text in pages.items() if "quokka" in text]
    assert len(holding) > 15 and not [
        address for address, text in pages.items() if TOKEN in text or '"parentId"' in text
    ]
    for address in holding:
        page.goto(page.served.origin + address)
        assert "quokka" not in page.title() + page.locator("body").inner_text(), address
    page.go(f"memory/{planted[1]}")
    page.get_by_text("Private. Click to show it.").first.click()
    expect(page.get_by_text("the quokka deal", exact=True)).to_be_visible()


def test_from_an_agents_shell_it_shows_what_the_agent_may_see_and_changes_nothing(home, planted, serve):
    (ledger, secret), served = planted, serve(PI_SESSION_ID="s")
    pages = crawl(served)
    pages["the secret"] = served.get(f"memory/{secret}").text
    assert "Nothing matches" in served.get("search", q="quokka", scope="all").text
    assert [
        address for address, text in pages.items() if "quokka" in text or TOKEN in text or "post" in text
    ] == []
    assert "Withheld" in served.get("session", id=ledger.session_id).text
    assert sum("a deal was met" in text for text in pages.values()) > 3

    [note] = [each["id"] for each in home.json("note", "list")["notes"] if each["text"] == "an open deal"]
    before = home.json("note", "list", "--all"), home.hits("deal")
    form = {"text": "new", "level": "public", "id": note, "off": "yes"}
    changes = [f"note/{note}/{each}" for each in ("correct", "close", "core", "privacy", "forget")]
    for path in ("notes/add", "notes/undo", f"session/forget?session={ledger.session_id}", *changes):
        assert served.request(served.base + path, form).status == 403, path
    assert (home.json("note", "list", "--all"), home.hits("deal")) == before
