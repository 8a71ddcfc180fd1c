"""Rows of OpenCode's database, with what each says. A row is a dict of its columns, and names its `table`."""

import contextlib

import apsw

from tests.support.ledgers import encode

TIME = 1_772_355_600_000

_COLUMNS = {
    "session": "id parent_id directory title version revert permission time_created time_updated".split(),
    "message": "id session_id time_created time_updated data".split(),
    "part": "id message_id session_id time_updated data".split(),
}


def write(path, rows):
    """Add the rows, or change in place those whose id is there."""
    with contextlib.closing(apsw.Connection(str(path))) as db:
        db.pragma("synchronous", "off")
        with db:
            for table, columns in _COLUMNS.items():
                typed = [f"{name} {'integer' if 'time' in name else 'text'}" for name in columns]
                db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(typed)}, PRIMARY KEY (id))")
                values = ", ".join(["CAST(? AS TEXT)"] * len(columns))
                changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
                db.executemany(
                    f"INSERT INTO {table} VALUES ({values}) ON CONFLICT DO UPDATE SET {changes}",
                    [
                        [_stored(row.get(name)) for name in columns]
                        for row in rows
                        if row.get("table") == table
                    ],
                )


def _stored(value):
    """SQLite does not check text, so half a surrogate pair is stored as bytes that are not UTF-8."""
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    return None if value is None else encode(value).rstrip()


def _row(table, id, **columns):
    return {"table": table, "id": id, "time_created": TIME, "time_updated": TIME, **columns}


def session(id="s1", **columns):
    usual = {"directory": "/shop", "title": "New session - 2026", "version": "1.19.5"}
    return _row("session", id, **usual | columns)


def message(id, role, session_id="s1", **data):
    times = {"created": TIME, "completed": TIME}
    return _row("message", id, session_id=session_id, data={"role": role, "time": times, **data})


def part(message_id, type, session_id="s1", **data):
    place = {"message_id": message_id, "session_id": session_id}
    return _row("part", f"p{message_id}", **place, data={"type": type, **data})


def prompt(text, id="m1", session_id="s1", **data):
    return [message(id, "user", session_id), part(id, "text", session_id, text=text, **data)]


def reply(text, id="m2", **data):
    return [message(id, "assistant", parentID="m1", **data), part(id, "text", text=text)]


def call(tool, arguments, **state):
    state = {"status": "completed", "input": arguments, "time": {"start": TIME, "end": TIME}, **state}
    return [
        message("m2", "assistant", parentID="m1"),
        part("m2", "tool", tool=tool, callID="c1", state=state),
    ]


SPOKEN = [
    (prompt('"Why \\"3\\"?"'), [("user", 'Why "3"?')]),
    ([message("m1", "user"), part("m1", "subtask", command="review")], [("user", "/review")]),
    ([session(parent_id="s0"), *prompt("Find it.")], [("assistant", "Find it.")]),
    (reply("Rounding."), [("assistant", "Rounding.")]),
    (reply("So far.", summary=True), [("summary", "So far.")]),
    (
        call("bash", {"command": "make"}, output="No rule", metadata={"exit": 2}),
        [("command", "make"), ("error", "No rule\n[exit code 2]")],
    ),
    (
        call("read", {"filePath": "fees.py"}, status="error", error="Not found"),
        [("command", "read fees.py"), ("error", "Not found")],
    ),
    (call("write", {"filePath": "fees.py", "content": "FEE = 3"}), [("edit", "fees.py\n+FEE = 3")]),
    (
        call("question", {"questions": [{"question": "Where?"}]}, metadata={"answers": [["Viborg"]]}),
        [("assistant", "Where?"), ("user", "Viborg")],
    ),
    ([session(title="Parcel fees")], [("title", "Parcel fees")]),
]
SILENT = [
    prompt("Called the Read tool.", synthetic=True),
    call("todowrite", {"todos": [{"content": "Fix"}]}, output="Done."),
    [message("m2", "assistant"), part("m2", "reasoning", text="Hm.")],
    [message("m2", "assistant", error={"name": "MessageAbortedError"})],
    [session(permission=[{"permission": "question", "action": "deny"}])],
    [session(revert={"messageID": "m1"})],
]
