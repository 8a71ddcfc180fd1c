"""A command can tell that Pi ran it."""

import shlex
import subprocess
import sys

from tests.support.model import Call

ASK = [sys.executable, "-c", "from omwatch.system.environment import in_agent_shell; print(in_agent_shell())"]


def test_the_bash_tool_of_pis_sdk_is_an_agents_shell(home, pi):
    assert subprocess.check_output(ASK, env=home.env, text=True) == "False\n"
    pi.model.script.append(Call("bash", {"command": shlex.join(ASK)}))
    done = pi.sdk("Run it.")
    assert done.returncode == 0, done.stderr
    result = pi.model.requests[-1]["messages"][-1]
    assert result["role"] == "tool"
    assert result["content"].strip() == "True"
