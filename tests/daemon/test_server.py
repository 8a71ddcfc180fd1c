import contextlib
import json
import os
import stat

import pytest

from omwatch.daemon.server import MAX_CONNECTIONS
from tests.support.waiting import until

BAD_REQUESTS = [
    (b"not json", "bad_request"),
    (b"\xff\xfe", "bad_request"),
    (b"[1]", "bad_request"),
    (b"[" * 100_000, "bad_request"),
    (b'{"v":1}', "bad_request"),
    (b'{"v":2,"op":"flush"}', "bad_version"),
    (b'{"v":1,"op":"flash"}', "unknown_op"),
    (b'{"v":1,"op":"flush"}', "bad_request"),
    (b'{"v":1,"op":"flush","session_file":7}', "bad_request"),
    (b'{"v":1,"op":"flush","session_file":"relative.jsonl"}', "bad_request"),
    (b'{"v":1,"op":"flush","session_file":"/a\\u0000"}', "bad_request"),
    (b'{"v":1,"op":"flush","session_file":"/a\\ud83d"}', "bad_request"),
    (b'{"v":1,"op":"flush","session_file":"/a","timeout_ms":NaN}', "bad_request"),
    (b'{"v":1,"op":"flush","session_file":"/a","leaf_id":7}', "bad_request"),
    (b'{"v":1,"op":"context","debug":"\\udc80"}', "bad_request"),
    (b"x" * 5_000_000, "too_large"),
]


def test_each_bad_request_gets_an_error_and_the_connection_goes_on(home):
    home.start()
    with home.connect() as connection, connection.makefile("rb") as replies:
        for line, code in BAD_REQUESTS:
            connection.sendall(line + b"\n")
            reply = json.loads(replies.readline())
            assert reply["ok"] is False, line[:80]
            assert reply["error"]["code"] == code, line[:80]
        connection.sendall(b'{"v":1,"op":"status","unknown":"is ignored"}\r\n')
        assert json.loads(replies.readline())["healthy"]


def test_stuck_clients_hold_up_no_other_even_past_the_connection_limit(home):
    home.start()
    with contextlib.ExitStack() as stack:
        deaf = stack.enter_context(home.connect())
        deaf.sendall(b'{"v":1,"op":"status"}\n' * 2000)
        for _ in range(MAX_CONNECTIONS + 20):
            stack.enter_context(home.connect()).sendall(b'{"v":1,"op":')
        assert home.request("status")["healthy"]


def test_a_flush_is_carried_out_when_its_client_has_gone(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    memory = ledger.observe("fact")
    with home.connect() as connection:
        connection.sendall(
            json.dumps({"v": 1, "op": "flush", "session_file": str(ledger.path)}).encode() + b"\n"
        )
    until(lambda: home.archived() == [memory])


@pytest.mark.parametrize("runtime", ["usual", "too long", "unset"])
def test_the_socket_is_private_and_short_enough(home, runtime):
    if runtime != "usual":
        del home.env["XDG_RUNTIME_DIR"]
    if runtime == "too long":
        home.env["XDG_RUNTIME_DIR"] = str(home.root / ("é" * 60))
        os.mkdir(home.env["XDG_RUNTIME_DIR"], 0o700)
    home.start()
    path = home.endpoint()["socket"]
    assert len(os.fsencode(path)) < 104
    assert [stat.S_IMODE(os.stat(each).st_mode) for each in (path, os.path.dirname(path))] == [0o600, 0o700]
    assert home.request("status")["healthy"]
    assert "Warning" not in home.output()
