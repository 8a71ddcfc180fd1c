"""What the gate can say. Reasons are fixed text, so no part of a command can leak through one."""

from dataclasses import dataclass
from enum import StrEnum


class Decision(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    BLOCK = "block"


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    reason: str
    rule: str | None = None


def _ask(rule: str, reason: str) -> Verdict:
    return Verdict(Decision.ASK, reason, rule)


def _block(rule: str, reason: str) -> Verdict:
    return Verdict(Decision.BLOCK, reason, rule)


ORDINARY = Verdict(Decision.ALLOW, "No rule objects to this command.")
USER_ALLOW = Verdict(Decision.ALLOW, "A rule in your guard.allow list permits this command.", "user-allow")
USER_ASK = _ask("user-ask", "A rule in your guard.ask list matches this command.")
USER_BLOCK = _block("user-block", "A rule in your guard.block list matches this command.")
UNPARSED = _ask("unparsed", "This command could not be parsed as Bash.")
TOO_COMPLEX = _ask("too-complex", "This command is too long or too deeply nested to judge.")
UNKNOWN_TARGET = _ask("unknown-target", "What this command would destroy cannot be known before it runs.")
UNKNOWN_FOLDER = _ask(
    "unknown-folder",
    "This shell may be in a folder where the command does harm. Begin it with `cd` and an absolute path.",
)
UNKNOWN_CODE = _ask("unknown-code", "This command runs decoded text that cannot be read in advance.")
DELETE_OUTSIDE = _block("delete-outside", "This command recursively deletes files outside the project.")
DELETE_PROJECT = _block("delete-project", "This command deletes the project itself.")
DELETE_HISTORY = _ask("delete-history", "This command deletes or damages the project's history.")
DELETE_IN_HOME = _ask(
    "delete-in-home", "This command recursively deletes files in your home, which is no project."
)
DELETE_MANY = _ask(
    "delete-many", "This command's wildcard removes files outside the project, or all at its top."
)
HOME_FILES = _ask(
    "home-files", "This command removes, moves or changes your home's own folders, settings or keys."
)
DISCARD_WORK = _ask("discard-work", "This command throws away uncommitted work.")
DISCARD_HISTORY = _ask("discard-history", "This command throws away commits, or the means to get them back.")
FORCE_PUSH = _ask("force-push", "This command overwrites or deletes history on a remote.")
WORLD_WRITABLE = _block("world-writable", "This command makes files writable by every user.")
DISK_WIPE = _block("disk-wipe", "This command erases or overwrites a disk.")
SHRED_OUTSIDE = _block("shred-outside", "This command destroys files outside the project beyond recovery.")
DOWNLOAD_RUN = _block("download-run", "This command runs code straight from the network.")
CREDENTIALS_SENT = _block("credentials-sent", "This command sends credentials over the network.")
TOKEN_SENT = _ask("token-sent", "This command sends a secret variable as data, not as authentication.")


def worst(*verdicts: Verdict) -> Verdict:
    """The strictest verdict; among equals, the first that names a rule."""
    order = list(Decision)
    return max(
        verdicts, key=lambda verdict: (order.index(verdict.decision), bool(verdict.rule)), default=ORDINARY
    )
