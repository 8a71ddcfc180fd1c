"""`omwatch why`, on real repositories."""

import json

import pytest

from omwatch.model.added_lines import COMMIT_MESSAGE, digests, pack
from omwatch.sources import tool_calls, written
from tests.agents import asking
from tests.e2e.dialogs import ESCAPE, use
from tests.sources.rows import text
from tests.support.chats import ClaudeChat
from tests.support.repository import Repository

REASON = "Round the tax for each line, because the auditors compare it with the printed invoice."
EXPLANATION = "Tax is now rounded half up on every line, so the total is the sum of what is printed."
CODE = """def tax_of(line):
    rounded = (line.cents * VAT_PERCENT + 50) // 100
    return max(rounded, MINIMUM_TAX_CENTS, key=abs)
"""
BY_HAND = "    audit_trail.append(('tax', line.identifier))\n"
SUBJECT = "Round the tax on each order line"


@pytest.fixture
def repository(home):
    repository = Repository(home)
    repository.commit("Start", {"README.md": "A shop.\n"}, day="2026-03-01")
    return repository


def write_the_code(home, code=CODE, prompt=REASON, **options):
    chat = ClaudeChat(home, **options)
    chat.row("user", prompt)
    chat.call("Write", file_path=str(home.project / "src/cart.py"), content=code)
    chat.row("assistant", text(EXPLANATION))
    return chat


@pytest.fixture
def chat(home, repository):
    chat = write_the_code(home)
    chat.commit = repository.commit(SUBJECT, {"src/cart.py": CODE})
    asking.read_all(home)
    return chat


def why(home, target, **options):
    return json.loads(home.run("why", "--json", "--", target, **options).stdout)


def matches(found):
    return [(session["id"], session["matched_by"]) for session in found["sessions"]]


def test_a_line_leads_to_its_commit_its_prompt_and_its_exchange(home, chat):
    found = why(home, "src/cart.py:2")
    [session] = found["sessions"]
    assert found["commit"] == chat.commit
    assert session["prompt"] == REASON
    assert session["explanation"] == EXPLANATION
    assert session["resume"] == f"claude --resume {chat.id}"
    assert REASON in home.json("recall", session["passage_id"])["text"]
    assert "its edits added this line" in home.run("why", "cart.py:2", cwd=home.project / "src").stdout
    assert why(home, "src/cart.py:1-99")["sessions"][0]["lines"] == 3


def test_uncommitted_and_untracked_lines(home, repository):
    chat = write_the_code(home)
    repository.write("src/cart.py", CODE)
    asking.read_all(home)
    for _ in ("untracked", "staged"):
        found = why(home, "src/cart.py:2")
        assert found["commit"] is None
        assert matches(found) == [(chat.id, "lines")]
        repository.git("add", "-A")


def test_a_line_written_by_hand_has_no_session_even_if_the_agent_committed_it(home, repository):
    chat = write_the_code(home)
    lines = CODE.splitlines(keepends=True)
    commit = repository.commit(
        f"{SUBJECT}\n\nWith a trail.", {"src/cart.py": "".join([*lines[:2], BY_HAND, lines[2]])}
    )
    chat.call("Bash", f"[main {commit[:7]}] {SUBJECT}", command=f'git commit -am "{SUBJECT}"')
    asking.read_all(home)
    done = home.run("why", "src/cart.py:3")
    assert done.returncode == 1
    assert "With a trail.\nNo kept session wrote this." in done.stdout
    assert matches(why(home, commit)) == [(chat.id, "commit_hash")]


def test_a_later_session_that_wrote_the_same_line_is_not_credited(home, chat):
    later = write_the_code(home, CODE + BY_HAND, day="2026-03-09")
    home.json("sync")
    assert matches(why(home, "src/cart.py:2")) == [(chat.id, "lines")]
    assert matches(why(home, "src/cart.py")) == [(later.id, "file"), (chat.id, "lines")]


def test_a_prompt_that_only_agrees_comes_with_the_one_before(home, repository):
    chat = ClaudeChat(home)
    chat.exchange(REASON, "Shall I?")
    chat.row("user", "yes, go ahead")
    chat.call("Bash", command=f"cd src; cat > ../src/cart.py <<'EOF'\n{CODE}EOF")
    repository.commit(SUBJECT, {"src/cart.py": CODE})
    asking.read_all(home)
    assert why(home, "src/cart.py:2")["sessions"][0]["prompt"] == f"{REASON}\n[then] yes, go ahead"


def test_renames_reformatting_and_moves_are_followed(home, repository, chat):
    repository.git("mv", "src/cart.py", "src/tax.py")
    repository.commit("Rename", day="2026-06-01")
    assert matches(why(home, "src/tax.py:2")) == [(chat.id, "lines")]
    assert matches(why(home, "src/tax.py")) == [(chat.id, "lines")]
    wrapped = CODE.replace("max(", "max(\n        ").replace("abs)", "abs,\n    )")
    repository.commit("Format", {"src/tax.py": wrapped}, day="2026-07-01")
    assert matches(why(home, "src/tax.py:4")) == [(chat.id, "reformatted_lines")]
    others = "".join(f"RATE_OF_COUNTRY_{number} = {number}\n" for number in range(40))
    repository.commit("Split", {"src/tax.py": "", "src/rates.py": others + wrapped}, day="2026-08-01")
    assert matches(why(home, "src/rates.py:42")) == [(chat.id, "moved_lines")]


def test_a_commit_is_found_after_an_amend_a_rebase_and_a_squash(home, repository, chat):
    repository.git("commit", "--amend", "-m", "Other words", day="2026-04-20")
    assert matches(why(home, "HEAD")) == [(chat.id, "lines")]
    repository.git("checkout", "-q", "-b", "release", "HEAD~")
    repository.git("merge", "--squash", "main")
    assert matches(why(home, repository.commit("Taxes (#7)", day="2026-05-01"))) == [(chat.id, "lines")]
    assert why(home, repository.commit("By hand", {"src/cart.py": CODE + BY_HAND}))["sessions"] == []


def test_a_commit_with_no_added_lines_is_found_by_its_message(home, repository):
    chat = ClaudeChat(home)
    chat.row("user", "Delete the readme, since the wiki replaces it.")
    chat.call("Bash", command='git rm README.md && git commit -q -m "Remove the outdated readme file"')
    repository.git("rm", "README.md")
    commit = repository.commit("Remove the outdated readme file")
    asking.read_all(home)
    assert matches(why(home, commit[:8])) == [(chat.id, "commit_message")]


def test_it_works_from_a_worktree_and_a_shallow_clone_says_so(home, repository, chat):
    repository.git("worktree", "add", "-q", str(worktree := home.root / "other"))
    assert matches(why(home, "src/cart.py:2", cwd=worktree)) == [(chat.id, "lines")]
    repository.git("clone", "-q", "--depth=1", home.project.as_uri(), str(clone := home.root / "clone"))
    for target in ("README.md:1", "HEAD"):
        assert "shallow clone" in home.run("why", target, cwd=clone).stdout


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("src/cart.py:4", "has only 3 lines"),
        ("src/cart.py:3-1", "no range of lines"),
        ("logo.png:1", "binary file"),
        ("absent.py:1", "no file or commit"),
        ("--output=written", "no file or commit"),
        ("^HEAD", "no file or commit"),
        (".git/config", "not a file of this repository"),
        ("outside:1", "not a file of this repository"),
    ],
)
def test_bad_targets_get_a_clear_message(home, chat, target, message):
    (home.project / "logo.png").write_bytes(b"\x89PNG\0")
    (home.project / "outside").symlink_to(chat.path)
    done = home.run("why", "--", target)
    assert done.returncode
    assert message in done.stderr
    assert not (home.project / "written").exists()


def test_a_commit_from_the_start_of_the_epoch_is_explained(home, repository):
    repository.commit(SUBJECT, {"src/cart.py": CODE})
    repository.git("commit", "--amend", "--no-edit", "--date=@0 +0000")
    for target in ("src/cart.py:2", "HEAD"):
        assert why(home, target)["commits"][0]["date"].startswith("1970-01-01")


def test_an_ambiguous_hash_is_refused(home, repository):
    by_prefix, tree = {}, repository.git("rev-parse", "HEAD^{tree}")
    for number in range(5000):
        hash = repository.git("commit-tree", tree, "-m", str(number))
        if by_prefix.setdefault(hash[:4], hash) != hash:
            break
    assert "Give more digits" in home.run("why", hash[:4]).stderr


def test_without_git_only_the_text_is_matched(home, chat):
    home.env["PATH"] = str(home.bin)
    found = why(home, "src/cart.py:2")
    assert matches(found) == [(chat.id, "lines")]
    assert "git cannot be run" in found["notices"][0]
    assert "Install git" in home.run("why", "HEAD").stderr


def test_digests_obey_levels_and_forgetting_and_are_made_after_masking(home, repository):
    secret = f'API_TOKEN = "ghp_{"R7mQ2xV9kL4tB8nW3cY6dF1hJ5sZ0aE2uG7p"}"'
    filler = "".join(f"RATE_OF_COUNTRY_{number} = {number}\n" for number in range(200))
    chat = write_the_code(home, code := f"{filler}{secret}\n{BY_HAND}{filler.lower()}")
    repository.commit(SUBJECT, {"src/cart.py": code})
    asking.read_all(home)
    [(stored,)] = home.rows("SELECT digests FROM added_lines")
    assert pack(digests(BY_HAND)[:1]) in stored
    assert pack(digests(secret)) not in stored
    [session] = why(home, "src/cart.py:201")["sessions"]
    home.json("privacy", session["passage_id"], "secret")
    home.env["PI_SESSION_ID"] = "asking"
    shown = home.run("why", "src/cart.py:202").stdout
    assert "withheld" in shown
    assert chat.id not in shown
    del home.env["PI_SESSION_ID"]
    home.json("forget", "--matching", BY_HAND.strip(), "--yes")
    assert home.rows("SELECT * FROM added_lines") == []


def test_a_backup_keeps_the_digests(home, chat):
    home.json("backup", home.root / "backup")
    chat.path.unlink()
    home.rebuild()
    home.json("restore", home.root / "backup")
    assert matches(why(home, "src/cart.py:2")) == [(chat.id, "lines")]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat <<-EOF >> a.py\none\n\tEOF\ncat b.py", {"a.py": "one"}),
        ("tee a.py <<'X' >/dev/null\none\nX", {"a.py": "one"}),
        ("echo 'one' >> a.py; echo two 2>&1", {"a.py": "one"}),
        ("python3 - <<EOF > log\none\nEOF", {"": "one"}),
        ("git apply <<EOF\n+++ b/a.py\n-old\n+one\nEOF", {"a.py": "one"}),
        ("git commit -m \"$(cat <<'EOF'\none\nEOF\n)\"", {COMMIT_MESSAGE: "one"}),
        ("psql <<EOF\nselect 1\nEOF", {}),
        ("grep 'one' a.py > /dev/null", {}),
    ],
)
def test_what_a_command_writes(command, expected):
    found = written.by_file(tool_calls.command(command, "call"))
    assert {path: text.partition("\n")[0] for path, text in found.items()} == expected


def test_advice_is_marked_once_most_of_its_code_is_gone(home, repository, chat):
    def marks():
        [hit] = asking.hits(home, "auditors")
        told = [home.run("context", *options).stdout for options in (["--start"], ["--prompt", REASON])]
        assert all(told)
        return [hit["code_changed"], *("its code has since changed" in text for text in told)]

    assert marks() == [False] * 3
    repository.git("mv", "src/cart.py", "src/tax.py")
    repository.commit("Rename")
    assert marks() == [False] * 3
    repository.commit("Rewrite", {"src/tax.py": "def tax_of(line):\n    return service.tax(line)\n"})
    assert marks() == [True] * 3


def test_work_that_waits_on_its_own_branch_is_not_marked(home, repository):
    repository.git("checkout", "-q", "-b", "taxes")
    write_the_code(home, gitBranch="taxes")
    repository.commit(SUBJECT, {"src/cart.py": CODE})
    repository.git("checkout", "-q", "main")
    asking.read_all(home)
    assert asking.hits(home, "auditors")[0]["code_changed"] is False


@pytest.mark.slow
def test_pi_gets_the_reason_from_a_deleted_session_after_a_rebase(home, repository, chat, pi):
    repository.git("checkout", "-q", "-b", "base", "HEAD~")
    repository.commit("More", {"README.md": "A bigger shop.\n"})
    repository.git("rebase", "-q", "base", "main", day="2026-05-01")
    chat.path.unlink()
    home.start()
    session = pi()
    for arguments in ({"why": "src/cart.py:2"}, {"query": "why is src/cart.py:2 here?"}, {"why": "HEAD"}):
        assert REASON in json.dumps(session.tool("memory_search", **arguments))
    assert REASON in use(session, "/omwatch why src/cart.py:2", ESCAPE).said
