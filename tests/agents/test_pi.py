"""Real Pi, as a writer of sessions and as a reader of another agent's."""

import json
import shlex

import pytest

from omwatch.sources import passages, scan
from omwatch.sources import pi as pi_format
from tests.agents import asking, story
from tests.sources.rows import text
from tests.support.ledgers import encode
from tests.support.model import Call


def test_what_is_kept_of_each_thing_that_a_user_can_do(home, pi):
    story.furnish(home)
    session = pi("--skill", home.project / ".agents" / "skills", extension=False)
    edit = {"path": "fees.sh", "edits": [{"oldText": story.BEFORE, "newText": story.AFTER}]}
    session.prompt(
        f"/skill:tidy {story.ASK}",
        Call("read", {"path": ".agents/skills/tidy/SKILL.md"}),
        Call("bash", {"command": story.OWN_COMMAND}),
        Call("bash", {"command": story.CHECK}),
        Call("edit", edit),
        story.ANSWER,
    )
    session.call("bash", command=story.CHECK)
    session.call("bash", command="sh hook.sh", excludeFromContext=True)
    session.call("set_session_name", name=story.TITLE)
    session.prompt(story.ASK_AGAIN, story.ANSWER_AGAIN)
    session.compact()
    id, file = session.state()["sessionId"], session.file()
    session.quit()
    home.json("sync")

    *said, summary = asking.conversation(home, id)
    assert [(role, words.partition("\n")[0]) for role, words in said] == [
        ("user", f"/skill:tidy {story.ASK}"),
        ("command", story.CHECK),
        ("error", story.FAILURE),
        ("edit", "fees.sh"),
        ("assistant", story.ANSWER),
        ("command", story.CHECK),
        ("tool", story.SUCCESS),
        ("user", story.ASK_AGAIN),
        ("assistant", story.ANSWER_AGAIN),
    ]
    assert summary[0] == "summary"
    for word in set(story.NEVER_KEPT.values()) - {story.NEVER_KEPT["thinking"]}:
        assert word in file.read_text()
        assert word not in str([*said, summary])
    assert home.rows("SELECT unknown_rows FROM ledgers") == [(0,)]

    listed = asking.sessions(home)[id]
    assert listed["title"] == story.TITLE
    words = shlex.split(listed["resume"])
    assert pi(*words[words.index("pi") + 1 :], extension=False).state()["sessionId"] == id


def test_a_file_that_is_named_with_the_prompt_is_kept_as_its_path(home, pi):
    story.furnish(home)
    assert pi.print(story.ASK, "@AGENTS.md", extension=False).returncode == 0
    home.json("sync")
    [id] = asking.sessions(home)
    assert asking.conversation(home, id)[0] == ("user", f"@{home.project}/AGENTS.md\n{story.ASK}")


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_file_says_the_same_after_pi_has_rewritten_it(home, pi, tmp_path, version):
    file = old_file(home, version)

    def keys():
        spoken = ((each, pi_format.message_in(each).parts) for each in scan.entries_at(str(file), tmp_path))
        return [passages.key_of(entry, parts) for entry, parts in spoken if parts]

    home.json("sync")
    before = keys(), [(each["id"], each["text"]) for each in asking.passages(home, "old")]
    assert len(before[0]) == 5
    assert len(before[1]) == 6
    pi("--session", file, extension=False).quit()
    assert json.loads(file.read_text().partition("\n")[0])["version"] == 3
    home.json("sync")
    assert (keys(), [(each["id"], each["text"]) for each in asking.passages(home, "old")]) == before


def old_file(home, version):
    call = {"type": "toolCall", "id": "c1", "name": "bash", "arguments": {"command": story.CHECK}}
    usage = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "totalTokens"), 1) | {
        "cost": {"total": 0}
    }
    reply = {
        "role": "assistant",
        "provider": "test",
        "model": "scripted",
        "usage": usage,
        "stopReason": "stop",
    }
    messages = [
        {"role": "user", "content": text(f"{story.ASK} é 😀 \ud83d")},
        reply | {"content": [*text("I will check."), call]},
        {"role": "toolResult", "toolCallId": "c1", "toolName": "bash", "content": text(story.FAILURE)},
        {"role": "hookMessage", "customType": "note", "content": "Injected."},
        reply | {"content": text(story.ANSWER)},
    ]
    kept = {"firstKeptEntryIndex": 5} if version == 1 else {"firstKeptEntryId": "e4"}
    rows = [{"type": "message", "message": each} for each in messages]
    rows.append({"type": "compaction", "summary": story.SUMMARY, "tokensBefore": 9, **kept})
    header = {
        "type": "session",
        "id": "old",
        "timestamp": "2025-11-01T09:00:00.000Z",
        "cwd": str(home.project),
    }
    for number, row in enumerate(rows):
        row["timestamp"] = f"2025-11-01T09:00:0{number}.000Z"
        if version == 2:
            row |= {"id": f"e{number}", "parentId": f"e{number - 1}" if number else None}
    (file := home.sessions / "--shop--" / "old.jsonl").parent.mkdir(parents=True)
    file.write_bytes(b"".join(map(encode, [header | ({"version": 2} if version == 2 else {}), *rows])))
    return file


def test_without_observational_memory_it_answers_from_a_session_of_claude_code(home, pi, claude):
    claude.ask(story.ASK_AGAIN, story.ANSWER_AGAIN)
    asking.read_all(home)
    [file] = claude.files()
    file.unlink()
    home.start()
    answer = pi(extension=False, stubs=()).tool("memory_search", query="which courier do we use?")
    assert story.ANSWER_AGAIN in answer
    assert "claude" in answer.lower()
