"""What the recorder does with a release, and the tests do with the checkout.

A step's exit code, error code and shape are recorded under its name. Its effect is asserted where it is
taken, so recording proves that the release had that effect too. Add steps freely; never rename or remove one.
"""

from tests.release.scenario import commands, requests, sessions, settings
from tests.release.scenario.steps import Steps

PARTS = {
    "commands": commands.play,
    "requests": requests.play,
    "settings": settings.play,
    "sessions": sessions.play,
}


def play(part, home):
    steps = Steps(home)
    PARTS[part](home, steps)
    return steps.taken
