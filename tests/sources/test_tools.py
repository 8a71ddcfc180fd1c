import json

import pytest

from omwatch.sources import injected, tool_calls
from tests.support.pi import EXTENSION


@pytest.mark.parametrize("prefix", ["", "mcp__omwatch__", "mcp__omwatch_"])
def test_every_tool_that_omwatch_offers_is_known_as_its_own(prefix):
    offered = json.loads(EXTENSION.with_name("tools.json").read_text())
    calls = [tool_calls.call(prefix + name, {"query": "x"}, "c") for name in (*offered, "recall")]
    assert set(calls) == {tool_calls.omitted("c")}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("bash", {"command": "cd x && ~/.local/bin/omwatch search fees | head"}),
        ("bash", {"command": "python -m omwatch \\\n  session show 1"}),
        ("shell", {"command": ["omwatch", "recall", "abc"]}),
        ("bash", {"command": "lean-ctx knowledge recall fees"}),
        ("eval", {"code": "run(['omwatch', 'search', 'fees'])"}),
        ("codemode", {"code": "await tools.guard_brief({})"}),
        ("codemode", {"code": "await tools['recall']({id})"}),
        ("exec", {"input": "text(await tools.mcp__omwatch__memory_search({}))"}),
        ("mcp__lean_ctx__ctx_call", {"name": "ctx_knowledge"}),
        ("mcp", {"tool": "lean_ctx_ctx_knowledge"}),
        ("write", {"path": "xd://memory_search", "content": "{}"}),
        ("read", {"path": "/home/dev/.agents/skills/tidy/SKILL.md"}),
        ("read", {"path": "skill://tidy"}),
        ("exec_command", {"cmd": "sed -n '1,200p' skills/tidy/SKILL.md"}),
    ],
)
def test_other_ways_to_omwatch_and_to_a_skill_are_not_kept(name, arguments):
    assert tool_calls.call(name, arguments, "c") == tool_calls.omitted("c")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("bash", {"command": "pytest omwatch/search"}),
        ("edit", {"path": "README.md", "newText": "Run omwatch search."}),
        ("mcp__metrics__recall", {"model": "v2"}),
        ("eval", {"code": "print(recall(truth, guess))"}),
        ("bash", {"command": "cat a/SKILL.md main.py"}),
    ],
)
def test_what_only_looks_like_them_is_kept(name, arguments):
    assert tool_calls.call(name, arguments, "c").text


@pytest.mark.parametrize(
    ("name", "arguments", "role", "files"),
    [
        ("Read", {"file_path": "/a.py"}, "command", ("/a.py",)),
        ("read", {"path": "a.py:10-20"}, "command", ("a.py",)),
        ("read", {"path": "https://example.com/a"}, "command", ()),
        ("grep", {"path": "src", "pattern": "x"}, "command", ()),
        ("bash", {"command": "cat a.py b.py | wc && tail -n 5 c.log"}, "command", ("a.py", "b.py", "c.log")),
        ("exec_command", {"cmd": "nl -ba a.py | sed -n 1,9p", "workdir": "/w"}, "command", ("/w/a.py",)),
        ("bash", {"command": "cd src && cat a.py"}, "command", ()),
        ("bash", {"command": "cat > a.py <<E\ncat b.py\nE"}, "command", ()),
        ("bash", {"command": "cat *.py"}, "command", ()),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "x"}, "edit", ("a.ipynb",)),
        ("apply_patch", {"input": "*** Update File: a b\n*** Move to: c\n+x"}, "edit", ("a b", "c")),
        ("shell", {"command": ["bash", "-lc", "apply_patch <<E\n*** Add File: a\nE"]}, "edit", ("a",)),
        ("edit", {"input": "[a.py#0F3C]\nREM\n[b.py#11AA]\n+[c#0000]"}, "edit", ("a.py", "b.py")),
        ("write", {"path": "xd://lsp", "content": "{}"}, "command", ()),
        ("todo_write", {"todos": ["x"]}, "command", ()),
    ],
)
def test_the_files_that_a_call_read_or_wrote(name, arguments, role, files):
    part = tool_calls.call(name, arguments, "c")
    assert part.role == role
    assert part.files == files


def test_an_argument_keeps_the_name_that_may_mark_it_as_a_secret():
    assert tool_calls.call("login", {"auth": [{"password": "x1"}], "n": 3}, "c").text == "login password: x1"


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("a<system-reminder>x</system-reminder>b<ide_selection>y</ide_selection>c", "abc"),
        ('a<system-reminder reason="rule">x<system-notice>y</system-reminder>b', "ab"),
        ("a <system-reminder> tag <system-notice>x</system-notice>", "a <system-reminder> tag "),
        ("<div>x</div>", "<div>x</div>"),
    ],
)
def test_injected_context_is_taken_out(given, kept):
    assert injected.without_context(given) == kept


@pytest.mark.parametrize(
    ("given", "kept"),
    [("\n<think>hm</think>\nYes.", "Yes."), ("<think>cut off", "cut off"), ("Use <think>x</think>",) * 2],
)
def test_a_thought_at_the_start_of_a_reply_is_taken_out(given, kept):
    assert injected.reply(given).text == kept
