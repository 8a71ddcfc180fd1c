"""Taking a step, and keeping what a program could have relied on."""

import json
import shlex

from tests.release.shapes import shape_of


class Steps:
    def __init__(self, home):
        self.home = home
        self.taken = {}

    def command(self, line, *more, name="", **options):
        """`more` holds the arguments that differ from run to run, and so are no part of the step's name."""
        done = self.home.run(*shlex.split(line), *more, "--json", **options)
        data = json.loads(done.stdout) if done.stdout else None
        flags = [str(each) for each in more if str(each).startswith("-")]
        return self.keep(" ".join(["omwatch", line, *flags]), name, data, exit=done.returncode)

    def request(self, op, name="", /, **fields):
        return self.keep(" ".join([op, *fields]), name, self.home.request(op, **fields))

    def keep(self, what, name, data, **outcome):
        key = f"{what} ({name})" if name else what
        assert key not in self.taken
        if isinstance(data, dict) and data.get("ok") is False:
            outcome |= {"error": data["error"]["code"], "refused": data["error"]["refused"]}
        self.taken[key] = {"outcome": outcome, "shape": shape_of(data)}
        return data


def ids(items):
    return [each["id"] for each in items]
