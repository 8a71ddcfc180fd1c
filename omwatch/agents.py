"""The registry of the coding agents whose history omwatch reads.

To add one, write its `Source` in `omwatch/sources/` and list it here. Every command imports this module, so a source
is named by its module, which is imported only when sessions are read.
"""

from __future__ import annotations

from typing import NamedTuple


class Agent(NamedTuple):
    name: str
    """The name that is stored, and that `--agent` and `install --with` take."""
    title: str
    source: str
    """The module whose `SOURCE` reads its history."""
    opt_in: bool = True
    """Whether its history is read only after `install --with NAME`."""

    shell_variables: tuple[str, ...] = ()
    """Set for the commands that it runs. With one of these, a command applies the agent's privacy rules."""
    shared_shell_variables: tuple[str, ...] = ()
    """Variables that the user's own terminals have too. They count only for a command with no terminal."""
    session_variable: str | None = None
    """Holds the session's id in its shell."""
    home_variable: str | None = None
    """Moves its history to another folder."""

    prompt_option: tuple[str, ...] = ()
    """What comes before a first prompt on its command line, to start an interactive session with it."""
    has_records: bool = False
    """Whether its sessions can hold observational memory's records, the off switch and hints."""
    subagents_share_id: bool = False
    """Whether a subagent's file has its parent's session id, perhaps with another folder."""
    records_folder_changes: bool = False
    forks_name_parent: bool = True
    forks_copy_history: bool = True


# The variables were seen in Pi 1.10.0, Oh-My-Pi 18.2.3, Claude Code 2.1.358, Codex 0.177.3, OpenCode 1.19.5
# and Gemini CLI 0.72.0.
AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "pi",
            "Pi",
            "omwatch.sources.pi.source",
            opt_in=False,
            shell_variables=("PI_CODING_AGENT", "PI_SESSION_ID"),
            session_variable="PI_SESSION_ID",
            has_records=True,
        ),
        Agent(
            "omp",
            "Oh-My-Pi",
            "omwatch.sources.omp",
            opt_in=False,
            shell_variables=("OMPCODE",),
            has_records=True,
        ),
        Agent(
            "claude",
            "Claude Code",
            "omwatch.sources.claude.source",
            shell_variables=("CLAUDE_CODE_CHILD_SESSION",),
            shared_shell_variables=("CLAUDECODE",),
            session_variable="CLAUDE_CODE_SESSION_ID",
            home_variable="CLAUDE_CONFIG_DIR",
            subagents_share_id=True,
            records_folder_changes=True,
            forks_name_parent=False,
        ),
        Agent(
            "codex",
            "Codex",
            "omwatch.sources.codex.source",
            # The CODEX_SANDBOX variables are missing when the sandbox is off.
            shell_variables=("CODEX_THREAD_ID",),
            session_variable="CODEX_THREAD_ID",
            home_variable="CODEX_HOME",
            records_folder_changes=True,
            forks_copy_history=False,
        ),
        Agent(
            "opencode",
            "OpenCode",
            "omwatch.sources.opencode.source",
            shell_variables=("OPENCODE", "OPENCODE_PID"),
            prompt_option=("--prompt",),
            forks_name_parent=False,
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            "omwatch.sources.gemini.source",
            shell_variables=("GEMINI_CLI",),
            home_variable="GEMINI_CLI_HOME",
            prompt_option=("--prompt-interactive",),
            forks_name_parent=False,
        ),
    )
}

DEFAULT_AGENT = "pi"
"""The agent of a session that does not say: one from the bridge's database, or a file without its header."""
