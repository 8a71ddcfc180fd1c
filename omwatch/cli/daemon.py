"""`omwatch run`."""

from __future__ import annotations

import logging
import sys

from omwatch.cli.frame import command, wants_json
from omwatch.paths import Paths


@command("omwatch run", "PI_CODING_AGENT_DIR=~/other-agent omwatch run")
def run() -> None:
    """Run the daemon in the foreground, until Ctrl-C."""
    from omwatch.daemon import main

    stream = sys.stderr if wants_json() else sys.stdout
    logging.basicConfig(
        stream=stream, level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S"
    )
    main.run(Paths.from_environment())
