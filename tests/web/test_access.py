"""Who is let in, and what the command does."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.home import OMWATCH
from tests.support.waiting import until


def test_it_listens_on_loopback_alone_and_each_run_has_its_own_token(serve):
    one, other = serve(), serve()
    listening = [
        each.laddr for each in psutil.Process(one.process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == [("127.0.0.1", one.port)]
    assert len(token := urlsplit(one.url).query) > 40 and token != urlsplit(other.url).query
    assert other.request(f"/?{token}", cookie=None).status == 403
    assert token not in one.close()


def test_the_token_becomes_a_strict_http_only_cookie_and_leaves_the_address(serve):
    served = serve()
    reply = served.request(f"/p/x/search?q=a&{urlsplit(served.url).query}", cookie=None)
    assert reply.status == 303
    root = served.base.partition("/p/")[0]
    assert reply.headers["location"] == f"{served.origin}{root}/p/x/search?q=a"
    assert {"HttpOnly", "SameSite=strict", f"Path={root}"} <= set(reply.headers["set-cookie"].split("; "))


def test_without_the_token_or_under_another_name_everything_is_refused(serve):
    served = serve()
    strangers = [
        {"cookie": None},
        {"cookie": served.cookie[:-1] + "é"},
        {"host": f"localhost:{served.port}"},
        {"host": f"rebound.example:{served.port}"},
        {"sec_fetch_site": "same-site"},
    ]
    for path in (
        "/",
        served.base,
        f"{served.base}notes",
        "/static/pages.js",
        "/alive",
        "/nowhere",
        "/?token=",
    ):
        assert served.request(path).status != 403
        assert [served.request(path, **each).status for each in strangers] == [403] * len(strangers), path
    assert served.request(f"/?{urlsplit(served.url).query}", host="rebound.example").status == 403


def test_a_change_is_a_post_from_one_of_the_pages(home, serve):
    served, form = serve(), {"text": "We deploy on Tuesdays"}
    for origin in (None, "null", "http://127.0.0.1:1", f"http://localhost:{served.port}"):
        assert served.request(f"{served.base}notes/add", form, origin=origin).status == 403
    assert served.get("notes/add", **form).status == 404
    assert home.json("note", "list")["notes"] == []
    assert served.request(f"{served.base}notes/add", form).status == 303
    assert [each["text"] for each in home.json("note", "list")["notes"]] == [form["text"]]


@pytest.mark.parametrize(
    "back", ["//elsewhere.example/p/", "https://elsewhere.example/", "/\\elsewhere.example"]
)
def test_a_change_never_leads_to_another_site(home, serve, back):
    id, served = home.json("note", "add", "A fact")["id"], serve()
    reply = served.request(f"{served.base}note/{id}/core", {"back": back})
    assert reply.headers["location"].startswith(f"{served.base}?")


def test_every_reply_is_confined(serve):
    served = serve()
    for reply in (
        served.get(),
        served.get("nowhere"),
        served.request("/", cookie=None),
        served.request("/static/icon.svg"),
    ):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy
        assert reply.headers["cache-control"] == "no-store"
        assert reply.headers["x-content-type-options"] == "nosniff"
    assert served.request("/static/../site.py").status == 404


def test_a_form_past_the_limit_is_refused(serve):
    served = serve()
    reply = served.request(f"{served.base}notes/add", {"text": "x" * (1 << 20)})
    assert reply.status == 413
    assert "over 1 MB" in reply.text


def test_the_browser_is_given_an_address_that_works_once(home):
    opener, opened = home.bin / "opener", home.root / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    opener.chmod(0o755)
    env, pipe = home.env | {"BROWSER": str(opener)}, subprocess.PIPE
    with subprocess.Popen([OMWATCH, "browse"], cwd=home.project, env=env, stdout=pipe, text=True) as process:
        try:
            printed = urlsplit(process.stdout.readline().strip())
            given = urlsplit(until(lambda: opened.exists() and opened.read_text().strip()))
            statuses = []
            for each in (given, given, printed, printed):
                with socket.create_connection((printed.hostname, printed.port)) as connection:
                    connection.sendall(f"GET /?{each.query} HTTP/1.0\r\nHost: {each.netloc}\r\n\r\n".encode())
                    statuses.append(connection.makefile().readline().split()[1])
        finally:
            process.terminate()
    assert statuses == ["303", "403", "303", "303"]


def test_a_port_that_is_taken_is_refused_and_can_be_used_again_afterwards(home, serve):
    served = serve()
    done = home.run("browse", "--no-open", "--port", served.port)
    assert done.returncode == 2
    assert f"Cannot listen on port {served.port}" in done.stderr
    served.close()
    assert serve("--port", served.port).get().status == 200


def test_without_the_extra_it_prints_the_line_that_installs_it(home):
    script = "import sys; sys.modules['jinja2'] = None; from omwatch.cli import main; main()"
    for command in (["browse"], ["demo", "--browse"]):
        done = subprocess.run(
            [sys.executable, "-c", script, *command], env=home.env, capture_output=True, text=True
        )
        assert done.returncode == 2, done.stderr
        assert "-m pip install 'jinja2" in done.stderr, done.stderr
