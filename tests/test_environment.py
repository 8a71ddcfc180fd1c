import os

import pytest

from omwatch.system.environment import AGENT_SHELL_VARIABLES, in_agent_shell, shared

ID = "01a2adef-6934-79e3-94cd-d10e0e9eabbf"
# From the output of `env`, run by each agent.
AGENTS = {
    "Pi": {"AI_AGENT": "pi", "PI_CODING_AGENT": "true", "PI_SESSION_ID": ID},
    "Pi's SDK": {"PI_SESSION_ID": ID, "PI_MODEL": "scripted"},
    "Oh-My-Pi": {"AGENT": "1", "CLAUDECODE": "1", "OMPCODE": "1"},
    "Claude Code": {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDE_CODE_SESSION_ID": ID},
    "Codex": {"CODEX_CI": "1", "CODEX_SANDBOX_NETWORK_DISABLED": "1", "CODEX_THREAD_ID": ID},
    "Codex with no sandbox": {"CODEX_CI": "1", "CODEX_THREAD_ID": ID},
}
SETTINGS = {
    "PI_CODING_AGENT_DIR": "/home/dev/pi",
    "CODEX_HOME": "/home/dev/codex",
    "CLAUDE_CONFIG_DIR": "/home/dev/claude",
    "ANTHROPIC_API_KEY": "made-up",
}
IDE_TERMINAL = {"CLAUDECODE": "1", "CLAUDE_CODE_SSE_PORT": "12345"}


@pytest.mark.parametrize("agent", AGENTS)
def test_each_agents_shell_is_recognised(monkeypatch, agent):
    monkeypatch.setattr(os, "environ", AGENTS[agent])
    assert in_agent_shell()


def test_a_command_typed_after_pis_exclamation_mark_counts_though_it_has_no_session_id(monkeypatch):
    monkeypatch.setattr(os, "environ", {"PI_CODING_AGENT": "true"})
    assert in_agent_shell()


@pytest.mark.parametrize("variables", [{}, SETTINGS, IDE_TERMINAL], ids=["bare", "settings", "IDE"])
def test_a_users_own_terminal_is_not_an_agents(monkeypatch, variables):
    monkeypatch.setattr(os, "isatty", lambda descriptor: descriptor == 0)
    monkeypatch.setattr(os, "environ", variables)
    assert not in_agent_shell()


def test_an_older_claude_code_is_told_from_an_ides_terminal_by_having_no_terminal(monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    monkeypatch.setattr(os, "environ", {"CLAUDECODE": "1"})
    assert in_agent_shell()


@pytest.mark.parametrize("value", ["", "0", "false"])
def test_a_variable_that_is_switched_off_does_not_count(monkeypatch, value):
    monkeypatch.setattr(os, "environ", dict.fromkeys(AGENT_SHELL_VARIABLES, value))
    assert not in_agent_shell()


def test_a_service_installed_from_an_agents_shell_is_not_given_its_variables(monkeypatch):
    monkeypatch.setattr(os, "environ", dict.fromkeys(AGENT_SHELL_VARIABLES, "1"))
    assert shared().keys().isdisjoint(AGENT_SHELL_VARIABLES)
