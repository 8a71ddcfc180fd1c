"""What programs relied on in a release's commands, requests, config and tools is still there."""

import tomllib

import pytest

from tests.release import surface, tools
from tests.release.releases import RELEASES
from tests.release.scenario import PARTS, play, sessions, settings
from tests.release.shapes import losses

# It needs the semantic extra and a model.
UNPLAYED_FLAGS = {("omwatch install", "--model")}


def recorded_steps(release):
    return {name: step for part in filter(release.has, PARTS) for name, step in release.read(part).items()}


@pytest.mark.parametrize(
    ("release", "part"),
    [
        pytest.param(release, part, id=f"{release.version}-{part}")
        for release in RELEASES
        for part in PARTS
        if release.has(part)
    ],
)
def test_every_step_has_its_effect_and_keeps_its_codes_keys_and_types(home, release, part):
    current, broken = play(part, home), []
    for name, released in release.read(part).items():
        now = current[name]
        if now["outcome"] != released["outcome"]:
            broken.append(f"{name}: {released['outcome']} became {now['outcome']}")
        broken += [f"{name}: {each}" for each in losses(released["shape"], now["shape"])]
    assert not broken, "\n".join(broken)


def test_every_command_keeps_its_flags_and_arguments(release):
    current = surface.commands()
    for name, released in release.read("surface")["commands"].items():
        now = current[name]
        for flag, traits in released["flags"].items():
            assert set(traits.split()) <= set(now["flags"].get(flag, "").split()), (name, flag)
        assert [flag for flag, traits in now["flags"].items() if "optional" not in traits] == [], name
        assert now["fewest_arguments"] <= released["fewest_arguments"], name
        assert now["most_arguments"] >= released["most_arguments"], name


def test_pi_is_offered_every_tool_argument_and_command(home, release, pi):
    released, current = release.read("tools"), tools.offered(home, pi)
    assert set(released["offered"]) - set(current["offered"]) == set()
    for tool, required in released["required"].items():
        assert set(current["required"][tool]) <= set(required), tool


def test_the_scenario_reaches_every_command_and_flag(release):
    steps = recorded_steps(release)
    missed = set()
    for name, command in release.read("surface")["commands"].items():
        if command["group"]:
            continue
        own = [each for each in steps if f"{each} ".startswith(f"{name} ")]
        assert any(steps[each]["outcome"].get("exit") == 0 for each in own), name
        used = {"--json", "--help", *" ".join(own).split()}
        missed |= {(name, flag) for flag in command["flags"] if flag.startswith("--") and flag not in used}
    assert missed <= UNPLAYED_FLAGS


def test_the_scenario_reaches_every_op_and_config_key(release):
    released = release.read("surface")
    answered = {name.split()[0] for name, step in recorded_steps(release).items() if not step["outcome"]}
    assert set(released["ops"]) - answered == set()
    keys = set()
    for name, value in tomllib.loads(settings.CONFIG + sessions.CONFIG).items():
        keys |= {f"{name}.{key}" for key in value} if isinstance(value, dict) else {name}
    assert set(released["config_keys"]) - keys == set()
