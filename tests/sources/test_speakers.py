"""What the user or the assistant said is kept once, under the right speaker. What a program injected is not."""

import pytest

from omwatch.model.entry import Header
from omwatch.sources import passages
from tests.agents import asking
from tests.sources.rows import Reader, claude_row, codex_row, pi_message, text
from tests.support.chats import ClaudeChat, CodexChat

REFUSED = "The user doesn't want to proceed. To tell you how to proceed, the user said:\n"
ADVICE = "Note: The user's next message may contain a correction or preference. Pay close attention."
XML = 'Compare <file name="/a">\n1\n</file>\nwith this one, <file name="/b">\n2\n</file>\nplease.'


def claude_result(content, **fields):
    return claude_row("user", [{"type": "tool_result", "content": content, "is_error": not fields}], **fields)


def claude_call(name, **arguments):
    return claude_row("assistant", [{"type": "tool_use", "id": "c", "name": name, "input": arguments}])


def codex_prompt(message):
    return codex_row("event_msg", type="user_message", message=message)


ANSWERED = {
    "questions": [],
    "answers": {"Which?": "Heron"},
    "annotations": {"Which?": {"notes": "Until May."}},
}
# Each row, what is said in it, and the key that release 0.2 gave it.
CASES = [
    ("claude", claude_row("user", "Operation stopped by hook: Another session is open."), [], 0xEAE47A3874D3),
    ("claude", claude_row("user", "<agent-notification>Done</agent-notification>"), [], 0xB688AD191591),
    ("claude", claude_row("user", ADVICE), [], 0xA2F0C4AB0C0C),
    ("claude", claude_result(f"{REFUSED}Retry it.\n\n{ADVICE}"), [("user", "Retry it.")], 0xFA71E8CC8A7A),
    (
        "claude",
        claude_result(f'{REFUSED}The user wants to clarify these questions.\n- "Which?"'),
        [],
        0xAE63DC700735,
    ),
    (
        "claude",
        claude_result("", toolUseResult=ANSWERED),
        [("user", "Which? Heron\nUntil May.")],
        0xCDE15FF5263A,
    ),
    (
        "claude",
        claude_row(
            "user",
            "Implement the following plan:\n\n# Cents\n\nIf this plan can be broken down, do.\n\n"
            "User feedback on this plan: Be brief.",
        ),
        [("assistant", "# Cents"), ("user", "Be brief.")],
        0x9326822F15FD,
    ),
    (
        "claude",
        claude_row("user", '<teammate-message teammate_id="t">\nAll pass.\n</teammate-message>'),
        [("assistant", "All pass.")],
        0x14DC26948C38,
    ),
    (
        "claude",
        claude_row(
            "user", '<teammate-message teammate_id="t">{"type":"idle_notification"}</teammate-message>'
        ),
        [],
        0xE1FA5692A729,
    ),
    (
        "claude",
        claude_row("assistant", text("<think>It is the rounding.")),
        [("assistant", "It is the rounding.")],
        0x684813FA62ED,
    ),
    (
        "claude",
        claude_call("Edit", file_path="a", old_string="x\n19.99", new_string="x\n1999"),
        [("edit", "a\n x\n-19.99\n+1999")],
        0x906D7B11F360,
    ),
    (
        "claude",
        claude_call("Write", file_path="a", content="x\ny\n"),
        [("edit", "a\n+x\n+y")],
        0x2CDFB183E03A,
    ),
    (
        "claude",
        claude_call("Bash", command='pytest && omwatch note add "a; b"'),
        [("command", "pytest")],
        0x3529EA02D743,
    ),
    ("claude", claude_call("Bash", command="pytest && omwatch search x | cut -c20-"), [], 0x3529EA02D743),
    (
        "codex",
        codex_prompt("# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request:\nShorten it"),
        [("user", "Shorten it")],
        0x01B13D2FB692,
    ),
    (
        "codex",
        codex_prompt("<heartbeat>\n<instructions>Check CI</instructions></heartbeat>"),
        [],
        0x8BC6598C5D06,
    ),
    ("pi", pi_message("user", XML), [("user", XML)], 0x9E8F5F7C6FD6),
]


@pytest.mark.parametrize(("agent", "row", "said", "released_key"), CASES)
def test_a_row_says_the_right_thing_under_the_key_that_it_always_had(agent, row, said, released_key):
    reader = Reader(Header("s", "/shop", agent=agent))
    assert reader.said(row) == said
    [entry] = reader.found(row)
    assert passages.key_of(entry, reader.parts(row)) == released_key


def test_a_diff_does_not_part_a_secret_from_its_label():
    old, new = (f"password: |\n  {value}" for value in ("Zq8vR2mXw4Tk", "Hn3bL7pYc9Fd"))
    parts = Reader(Header("s", "/shop", agent="claude")).parts(
        claude_call("Edit", file_path="a.yml", old_string=old, new_string=new)
    )
    [piece] = passages.cut(parts)
    assert "Zq8vR2mXw4Tk" not in piece.text
    assert "Hn3bL7pYc9Fd" not in piece.text


@pytest.mark.parametrize("is_live", [False, True], ids=["at once", "row by row"])
def test_what_is_typed_during_a_turn_is_the_users_once(home, is_live):
    chat = ClaudeChat(home)
    asking.read_all(home)
    if is_live:
        home.start()
        write = chat.write
        chat.write = lambda row: (write(row), home.flush(chat))
    chat.exchange("Start.")
    for queued, operation in [
        ("Alone.", "remove"),
        ("Attached.", "remove"),
        ("Taken back.", "popAll"),
        ("Next.", "dequeue"),
    ]:
        chat.queue("enqueue", "<task-notification>Done</task-notification>")
        chat.queue("enqueue", queued)
        chat.queue(operation)
        chat.call("ToolSearch")
        if queued == "Attached.":
            chat.row(
                "attachment", attachment={"type": "queued_command", "prompt": queued, "commandMode": "prompt"}
            )
    chat.exchange("Next.")
    chat.exchange("Alone.")
    home.json("sync")
    said = [words for role, words in asking.conversation(home, chat.id) if role == "user"]
    assert said == ["Start.", "Alone.", "Attached.", "Next.", "Alone."]


def test_turns_that_codex_rolled_back_are_never_the_later_word(home):
    chat = CodexChat(home)
    for prompt in ("Use a timeout of 30 s", "Use a timeout of 5 s", "Run the tests"):
        chat.exchange(prompt)
    chat.event("thread_rolled_back", num_turns=2)
    asking.read_all(home)
    hits = [
        (hit["text"].partition("\n")[0], hit["status"])
        for hit in asking.hits(home, "timeout")
        if hit["role"] == "user"
    ]
    assert hits == [("Use a timeout of 30 s", "active"), ("Use a timeout of 5 s", "off-branch")]


def test_the_output_of_other_work_is_kept_without_omwatchs_own_lines(home):
    chat = ClaudeChat(home)
    chat.exchange("Test it.")
    output = "3 passed\n1a4629bd10fa  2026-03-01  note  active\n  The stoat is a secret\nclean"
    chat.call("Bash", output, command="pytest && omwatch search stoat; git status")
    asking.read_all(home)
    assert asking.conversation(home, chat.id)[2:] == [
        ("command", "pytest && git status"),
        ("tool", "3 passed\nclean"),
    ]


@pytest.mark.parametrize("is_live", [False, True], ids=["at once", "row by row"])
def test_a_session_that_starts_at_home_belongs_to_the_repository_that_it_enters(home, is_live):
    chat, neighbour = ClaudeChat(home, cwd=str(home.root)), home.repository("depot")
    chat.exchange("Fix the heron in the shop.")
    if is_live:
        asking.read_all(home)
    chat.fields["cwd"] = str(home.project)
    chat.call("Write", file_path=f"{home.project}/a.py", content="x")
    chat.exchange("The stoat is a secret.")
    asking.read_all(home)
    assert asking.sessions(home)[chat.id]["written"] == ["a.py"]
    assert len(asking.hits(home, "heron", "--scope", "all")) == len(asking.hits(home, "heron")) == 1
    assert asking.hits(home, "heron", "--project", neighbour) == []
    home.json("forget", asking.hits(home, "stoat")[0]["id"], "--yes")
    home.json("sync", "--rescan")
    assert b"stoat" not in home.stored_bytes()
