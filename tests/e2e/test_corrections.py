"""In real Pi, with the real Lean Context: a stale memory is replaced, and later sessions are told only the new fact."""

import contextlib

from tests.support.checkouts import checkout
from tests.support.home import Home
from tests.support.pi import KNOWLEDGE, Launcher

OLD, NEW = "We take payments with Stripe", "We take payments with Adyen"


def told(pi, folder):
    """For each way of asking: whether a new session hears the new fact, and whether it hears the old."""
    session = pi(cwd=folder)
    answers = [
        session.tool("memory_search", query="who do we take payments with?"),
        session.tool(KNOWLEDGE, action="recall", query="payments"),
    ]
    assert session.notices() == []
    return [("Adyen" in each, "Stripe" in each) for each in answers]


def test_a_replaced_memory_stays_replaced_after_a_rename_and_on_another_machine(home, pi):
    home.install_lean_ctx(), home.start(), pi.connect_lean_ctx()
    folder = checkout(home, "web", "git@github.com:acme/shop.git")
    stale = pi(cwd=folder).observe(OLD)
    assert told(pi, folder) == [(False, True)] * 2
    session = pi(cwd=folder)
    assert f"[{stale}]" in session.tool("memory_search", query="payments")
    assert f"replaces {stale}" in session.tool("memory_note", text=NEW, replaces=stale)
    assert told(pi, folder) == [(True, False)] * 2
    assert told(pi, folder.rename(home.root / "storefront")) == [(True, False)] * 2
    home.json("backup", home.root / "backup")
    with (
        contextlib.closing(Home(home.root.with_name("laptop"), home.env["XDG_RUNTIME_DIR"])) as laptop,
        contextlib.closing(Launcher(laptop)) as its_pi,
    ):
        laptop.install_lean_ctx(), laptop.start(), its_pi.connect_lean_ctx()
        laptop.json("restore", home.root / "backup")
        assert (
            told(its_pi, checkout(laptop, "code/store", "https://github.com/acme/shop"))
            == [(True, False)] * 2
        )
