"""The Python names and entry points of a release can still be used as they were."""

import importlib.metadata
import pkgutil
import subprocess
import sys

import pytest

from omwatch import client, errors, protocol, secrets
from omwatch.paths import Paths
from tests.release.history import TOKEN
from tests.release.surface import describe

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def test_every_public_name_takes_the_calls_that_it_took(release):
    for name, released in release.read("surface")["names"].items():
        now = describe(pkgutil.resolve_name(name))
        assert now["kind"] == released["kind"], name
        assert set(released.get("bases", ())) <= set(now.get("bases", ())), name
        if "parameters" in released:
            old, new = ([each.split() for each in side["parameters"]] for side in (released, now))
            assert list(broken_calls(old, new)) == [], name


def broken_calls(old, new):
    kept = set()
    for position, (name, kind, need) in enumerate(old):
        for each in new[position : position + 1] if kind in POSITIONAL else new:
            if serves(each, name, kind) and each[2] in (need, "optional"):
                kept.add(each[0])
                break
        else:
            yield f"{name} has changed"
    yield from (f"{name} is required" for name, _, need in new if need == "required" and name not in kept)


def serves(parameter, name, kind):
    new_name, new_kind, _ = parameter
    if kind.startswith("VAR_") or kind == "POSITIONAL_ONLY":
        return new_kind == kind
    return new_name == name and new_kind in (kind, "POSITIONAL_OR_KEYWORD")


def test_a_script_finds_the_files_and_talks_to_the_daemon(home):
    paths = Paths(home.agent)
    names = [each.name for each in (paths.archive, paths.tombstones, paths.levels, paths.endpoint)]
    assert names == ["evidence.sqlite", "tombstones.jsonl", "privacy.json", "omwatch.json"]
    assert paths.agent == home.agent
    assert paths.state == home.state
    assert paths.extension == home.extension
    with pytest.raises(client.NoDaemon):
        client.request(paths, "progress")
    home.start()
    assert client.request(paths, "search", 60, query="x", project=str(home.project))["hits"] == []
    with pytest.raises(errors.Refused) as raised:
        client.request(paths, "nonsense", 60)
    assert raised.value.code == "unknown_op"
    assert bool(raised.value.cause) is True
    assert type(raised.value.fix) is str


def test_a_script_reads_requests_and_masks_secrets():
    request = protocol.parse_request(protocol.encode({"v": 1, "op": "search", "limit": 3}))
    assert request.op == "search"
    assert request.fields["limit"] == 3
    assert request.required("limit", int) == 3
    [found] = secrets.find(f"use {TOKEN}")
    assert found.start == 4
    assert found.end == 4 + len(TOKEN)
    assert secrets.mask(f"use {TOKEN}") == "use [redacted]"


def test_both_entry_points_run(home):
    [script] = importlib.metadata.entry_points(group="console_scripts", name="omwatch")
    assert script.value == "omwatch.cli:main"
    version = home.run("--version").stdout
    assert version.startswith("omwatch ")
    for start in (["-m", "omwatch"], ["-c", "from omwatch.cli import main; main()"]):
        command = [sys.executable, "-P", *start, "--version"]
        assert subprocess.check_output(command, env=home.env, cwd=home.root, text=True) == version
