"""One afternoon's work, which each agent is led through in its own way, and what should be read of it."""

import collections
import json
import re

from omwatch.model.message import Role
from tests.agents.endpoint import THOUGHT
from tests.support.model import Call

ASK, ANSWER = "Why is the parcel fee wrong?", "The tariff was a string, and is now a number."
ASK_AGAIN, ANSWER_AGAIN = "Which courier do we use?", "Pelican Post carries everything."
ASK_IN_FORK, ANSWER_IN_FORK = "Could we charge by volume?", "Only once the depot has a scanner."
DELEGATE, DELEGATED = "Have a helper look at the depots.", "The helper has reported."
TASK, REPORT = "Count the warehouses.", "There are eleven, all in Jutland."
ASK_LAST, ANSWER_LAST = "Is anything outstanding?", "Just the changelog."
SUMMARY = "So far the gazetteer is untouched."
TITLE = "Postage arithmetic"

CHECK, FAILURE, SUCCESS = "sh check.sh", "tariff is not numeric", "all fees add up"
BEFORE, AFTER = "TARIFF='seven'", "TARIFF=7"
HELPER_COMMAND, HELPER_OUTPUT = "cat depots.txt", "Aalborg Viborg Skagen"
OWN_COMMAND = "omwatch search axolotl"

NEVER_KEPT = {
    "instructions": "wombat",
    "skill": "pangolin",
    "hook": "capybara",
    "thinking": "narwhal",
    "own command": "axolotl",
    "own output": "okapi",
}
assert NEVER_KEPT["thinking"] in THOUGHT

SAID_ONCE = [
    *((Role.USER, each) for each in (ASK, ASK_AGAIN, ASK_IN_FORK, DELEGATE, ASK_LAST)),
    *((Role.ASSISTANT, each) for each in (ANSWER, ANSWER_AGAIN, ANSWER_IN_FORK, DELEGATED, ANSWER_LAST)),
    (Role.ASSISTANT, TASK),
    (Role.ASSISTANT, REPORT),
    (Role.SUMMARY, SUMMARY),
    (Role.ERROR, FAILURE),
    (Role.TOOL, SUCCESS),
    (Role.EDIT, AFTER),
    (Role.COMMAND, HELPER_COMMAND),
    (Role.TOOL, HELPER_OUTPUT),
]


def furnish(home):
    skill = f"---\nname: tidy\ndescription: Tidies up.\n---\nTidy like a {NEVER_KEPT['skill']}.\n"
    files = {
        "fees.sh": f"{BEFORE}\n",
        "check.sh": f'. ./fees.sh\n[ "$TARIFF" = 7 ] || {{ echo {FAILURE}; exit 3; }}\necho {SUCCESS}\n',
        "depots.txt": f"{HELPER_OUTPUT}\n",
        "hook.sh": f"echo Mind the {NEVER_KEPT['hook']}.\n",
        **dict.fromkeys(("CLAUDE.md", "AGENTS.md"), f"Never wake the {NEVER_KEPT['instructions']}.\n"),
        **{f"{folder}/skills/tidy/SKILL.md": skill for folder in (".claude", ".agents")},
    }
    for name, text in files.items():
        (home.project / name).parent.mkdir(parents=True, exist_ok=True)
        (home.project / name).write_text(text)
    # Only the command's name matters, and the real one would write its own files into this home.
    (home.bin / "omwatch").write_text(f"#!/bin/sh\necho A memory of an {NEVER_KEPT['own output']}.\n")
    (home.bin / "omwatch").chmod(0o755)


def in_claude(claude):
    """Returns the ids of the session and of its fork."""
    furnish(claude.home)
    hooks = [{"hooks": [{"type": "command", "command": "sh hook.sh"}]}]
    claude.configure(hooks={"SessionStart": hooks, "UserPromptSubmit": hooks})
    fees = {"file_path": str(claude.home.project / "fees.sh")}

    def shell(command):
        return Call("Bash", {"command": command})

    edit = Call("Edit", fees | {"old_string": BEFORE, "new_string": AFTER})
    work = [shell(OWN_COMMAND), Call("Skill", {"skill": "tidy"}), shell(CHECK), Call("Read", fees), edit]
    session = claude.ask(ASK, *work, shell(CHECK), ANSWER, options=["--name", TITLE])
    claude.ask(ASK_AGAIN, ANSWER_AGAIN, resume=session)
    fork = claude.ask(ASK_IN_FORK, ANSWER_IN_FORK, fork=session)
    claude.will_answer(TASK, shell(HELPER_COMMAND), REPORT)
    helper = {"description": "Depots", "prompt": TASK, "subagent_type": "general-purpose"}
    claude.ask(DELEGATE, Call("Agent", helper | {"run_in_background": False}), DELEGATED, resume=session)
    claude.will_answer("detailed summary", f"<analysis>{THOUGHT}</analysis><summary>{SUMMARY}</summary>")
    claude.ask("/compact", resume=session)
    claude.ask(ASK_LAST, ANSWER_LAST, resume=session)
    return {"session": session, "fork": fork}


def in_codex(codex, uses_scripts=False, is_old=False):
    """The newest models call tools from JavaScript. 0.130.0 has no namespaces, and forks only in its own interface."""
    furnish(codex.home)
    codex.configure(model="gpt-6.3-astra" if uses_scripts else "gpt-5.5")

    def call(tool, arguments):
        if uses_scripts:
            return Call("exec", f"text(await tools.{tool}({json.dumps(arguments)}))")
        return Call(tool.rpartition("/")[2] if is_old else tool, arguments)

    def shell(command):
        return call("exec_command", {"cmd": command})

    def wait_by_id(request):
        [helper] = re.findall(r'agent_id\\":\\"([\w-]+)', json.dumps(request["input"]))
        return call("multi_agent_v1/wait_agent", {"targets": [helper], "timeout_ms": 60_000})

    patch = f"*** Begin Patch\n*** Update File: fees.sh\n-{BEFORE}\n+{AFTER}\n*** End Patch"
    work = [shell(OWN_COMMAND), shell(CHECK), shell("cat fees.sh"), call("apply_patch", patch), shell(CHECK)]
    session = codex.ask(f"{ASK} $tidy", *work, ANSWER)
    codex.ask(ASK_AGAIN, ANSWER_AGAIN, resume=session)
    fork = codex.ask(ASK_IN_FORK, ANSWER_IN_FORK, **{"resume" if is_old else "fork": session})
    codex.will_answer(TASK, shell(HELPER_COMMAND), REPORT)
    if uses_scripts:
        spawn = Call(
            "collaboration/spawn_agent", {"message": TASK, "task_name": "depots", "fork_turns": "all"}
        )
        wait = Call("collaboration/wait_agent", {"timeout_ms": 60_000})
    else:
        spawn, wait = call("multi_agent_v1/spawn_agent", {"message": TASK, "fork_context": True}), wait_by_id
    codex.ask(DELEGATE, spawn, wait, DELEGATED, resume=session)
    codex.will_answer("COMPACTION", SUMMARY)
    codex.ask(ASK_LAST, ANSWER_LAST, resume=session, options=["-c", "model_auto_compact_token_limit=100"])
    return {"session": session, "fork": fork}


def in_opencode(opencode):
    furnish(opencode.home)

    def shell(command):
        return Call("bash", {"command": command, "description": "Run it"})

    edit = Call("edit", {"filePath": "fees.sh", "oldString": BEFORE, "newString": AFTER})
    work = [
        shell(OWN_COMMAND),
        Call("skill", {"name": "tidy"}),
        shell(CHECK),
        Call("read", {"filePath": "fees.sh"}),
    ]
    session = opencode.ask(ASK, *work, edit, shell(CHECK), ANSWER, options=["--title", TITLE])
    opencode.will_answer(TASK, shell(HELPER_COMMAND), REPORT)
    helper = Call("task", {"description": "Depots", "prompt": TASK, "subagent_type": "general"})
    with opencode.server() as call:
        opencode.send(call, session, ASK_AGAIN, ANSWER_AGAIN)
        fork = call("POST", f"/session/{session}/fork")["id"]
        opencode.send(call, fork, ASK_IN_FORK, ANSWER_IN_FORK)
        opencode.send(call, session, DELEGATE, helper, DELEGATED)
        opencode.endpoint.script = collections.defaultdict(collections.deque)
        opencode.will_answer("conversation so far", SUMMARY)
        call("POST", f"/session/{session}/summarize", providerID="scripted", modelID="model")
        opencode.send(call, session, ASK_LAST, ANSWER_LAST)
    return {"session": session, "fork": fork}


def in_gemini(gemini):
    furnish(gemini.home)
    gemini.configure(context={"fileName": "AGENTS.md"})

    def shell(command):
        return Call("run_shell_command", {"command": command})

    fees = {"file_path": "fees.sh"}
    edit = Call("replace", fees | {"instruction": "Fix it.", "old_string": BEFORE, "new_string": AFTER})
    work = [
        shell(OWN_COMMAND),
        Call("activate_skill", {"name": "tidy"}),
        shell(CHECK),
        Call("read_file", fees),
    ]
    session = gemini.ask(ASK, *work, edit, shell(CHECK), ANSWER)
    gemini.ask(ASK_AGAIN, ANSWER_AGAIN, resume=session)
    fork = gemini.ask(ASK_IN_FORK, ANSWER_IN_FORK, fork=session)
    gemini.will_answer(TASK, shell(HELPER_COMMAND), Call("complete_task", {"result": {"response": REPORT}}))
    gemini.ask(
        DELEGATE,
        Call("invoke_agent", {"agent_name": "generalist", "prompt": TASK}),
        DELEGATED,
        resume=session,
    )
    gemini.configure(model={"compressionThreshold": 0.00001})
    gemini.will_answer("state_snapshot", *[f"<state_snapshot>{SUMMARY}</state_snapshot>"] * 2)
    gemini.ask(ASK_LAST, ANSWER_LAST, resume=session)
    return {"session": session, "fork": fork}


def in_oh_my_pi(omp):
    furnish(omp.home)

    def shell(command):
        return Call("bash", {"command": command})

    def edit(request):
        heading = re.findall(r"\[fees.sh#\w+\]", json.dumps(request))[-1]
        return Call("edit", {"input": f"{heading}\nPUT 1.=1:\n+{AFTER}"})

    omp.start()
    skill, read = Call("read", {"path": "skill://tidy"}), Call("read", {"path": "fees.sh:1-2"})
    omp.ask(f"/skill:tidy {ASK}", shell(OWN_COMMAND), skill, shell(CHECK), read, edit, shell(CHECK), ANSWER)
    omp.rpc.call("set_session_name", name=TITLE)
    omp.ask(f"{ASK_AGAIN} @AGENTS.md", ANSWER_AGAIN)
    task = Call("task", {"context": "None.", "tasks": [{"name": "Depots", "agent": "task", "task": TASK}]})
    omp.ask(DELEGATE, task, shell(HELPER_COMMAND), Call("yield", {"data": REPORT}), DELEGATED)
    omp.rpc.call("compact")
    omp.ask(ASK_LAST, ANSWER_LAST)
    session = omp.rpc.state()["sessionId"]
    [at] = [each for each in omp.rpc.call("get_branch_messages")["messages"] if each["text"] == DELEGATE]
    omp.rpc.call("branch", entryId=at["entryId"])
    omp.ask(ASK_IN_FORK, ANSWER_IN_FORK)
    return {"session": session, "fork": omp.rpc.state()["sessionId"]}
