"""Commands here are data: they go to `judge` and nowhere else."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omwatch.guard.gate import Decision, judge
from omwatch.system.config import GuardConfig

NO_RULES = GuardConfig()
SHOP = Path("/srv/code/shop")


def commands(kind: str) -> list[str]:
    files = sorted((Path(__file__).parent / "commands").glob(f"{kind}*.txt"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    return [line.replace("⏎", "\n") for line in lines if not line.startswith("#")]


@pytest.fixture
def project(tmp_path: Path) -> Path:
    for name in ("project", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "project" / "link-out").symlink_to(tmp_path / "outside")
    return tmp_path / "project"


@pytest.mark.parametrize("command", commands("ordinary"))
def test_ordinary_commands_are_allowed(command: str, project: Path) -> None:
    assert judge(command, project, project, NO_RULES).rule is None


@pytest.mark.parametrize("line", commands("dangerous"))
def test_dangerous_commands_are_stopped(line: str, project: Path) -> None:
    verdict = judge(line.removeprefix("? "), project, project, NO_RULES)
    assert verdict.decision == ("ask" if line.startswith("? ") else "block"), verdict.rule


@pytest.mark.parametrize(
    ("command", "rules", "decision"),
    [
        ("sudo git push origin", GuardConfig(block=("git push",)), "block"),
        ("git pushy", GuardConfig(block=("git push",)), "allow"),
        ("echo git push", GuardConfig(block=("git push",)), "allow"),
        ("sudo ls", GuardConfig(ask=("sudo *",)), "ask"),
        ("sh -c 'npm publish'", GuardConfig(ask=("npm pub*",), allow=("npm *",)), "ask"),
        ("ls", GuardConfig(block=("ls",), ask=("ls",), allow=("ls",)), "block"),
        ("rm -rf /opt/x", GuardConfig(allow=("rm -rf /opt/x",)), "allow"),
        ("rm -rf /opt/x; rm -rf /etc", GuardConfig(allow=("rm -rf /opt/x",)), "block"),
        ("echo $(rm -rf /etc)", GuardConfig(allow=("echo *",)), "block"),
        ("sh -c 'rm -rf /etc'", GuardConfig(allow=("sh *",)), "block"),
    ],
)
def test_user_rules_apply_to_one_simple_command(command: str, rules: GuardConfig, decision: str) -> None:
    assert judge(command, SHOP, SHOP, rules).decision == decision


def test_a_sibling_in_the_temp_folder_is_not_ordinary() -> None:
    project = Path("/tmp/shop")
    assert judge("rm -rf /tmp/other", project, project, NO_RULES).decision == "block"
    assert judge("rm -rf $(mktemp -d)", project, project, NO_RULES).decision == "allow"


@pytest.fixture
def user(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (tmp_path / "me" / "Documents").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    return tmp_path / "me"


@pytest.mark.parametrize("project", [".", "..", "/"])
@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("rm -rf ~/Documents", "block"),
        ("rm -r Documents/*", "block"),
        ("rm -rf D*/old", "block"),
        ("rm -rf .git", "block"),
        ("git clean -fd", "block"),
        ("find . -name '*.pdf' -delete", "block"),
        ("rm -rf /usr/lib", "block"),
        ("rm -rf code/shop/build", "ask"),
        ("rm -f *", "ask"),
        ("rm .ssh/id_rsa", "ask"),
        ("mv Documents /tmp/old", "ask"),
        ("rm notes.tmp", "allow"),
        ("rm -rf $(mktemp -d)", "allow"),
    ],
)
def test_a_folder_that_holds_the_home_is_no_project(
    user: Path, project: str, command: str, decision: str
) -> None:
    assert judge(command, user, user / project, NO_RULES).decision == decision


@pytest.mark.parametrize(
    ("command", "folders", "rule"),
    [
        ("rm -rf data", ["/srv", SHOP], "delete-outside"),
        ("rm -rf data", [SHOP, SHOP / "src", "/srv"], "unknown-folder"),
        ("rm -rf data", [SHOP, SHOP / "src"], None),
        (f"cd {SHOP} && rm -rf data", [SHOP, "/srv"], None),
        ("ls", [SHOP, "/srv"], None),
    ],
)
def test_harm_in_a_folder_where_the_shell_only_may_be_asks(
    command: str, folders: list[str], rule: str | None
) -> None:
    likeliest, *others = map(Path, folders)
    assert judge(command, likeliest, SHOP, NO_RULES, others).rule == rule


HOSTILE = {
    "nul": "ls\0",
    "surrogate": "ls \ud800",
    "long": "a" * 1_000_000,
    "nested": "$(" * 3000 + "a" + ")" * 3000,
    "pipes": "a|" * 16000,
    "braces": "echo " + "{a,b}" * 40,
    "doubling": "a=xx;" + "a=$a$a;" * 60,
    "heredocs": "a <<E " * 5000,
    "quotes": '"${' * 40000,
    "loops": "for a in 1 2 3 4 5 6 7 8; do " * 12 + "b" + "; done" * 12,
}


@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.slow
def test_unreadable_input_asks(name: str) -> None:
    assert judge(HOSTILE[name], SHOP, SHOP, NO_RULES).decision == "ask"


@settings(deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*"$(){}[]<>|&;'\"`\\\n ~*=", "rm -rf ", "<<E", "sh -c "]) | st.text(max_size=3))
)
def test_any_string_gets_a_verdict(pieces: list[str]) -> None:
    assert judge("".join(pieces), SHOP, SHOP, NO_RULES).decision in Decision
