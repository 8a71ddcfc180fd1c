"""What the extension costs real Pi."""

import contextlib
import shutil
import time

from tests.bench.generate import MB, Prose, fill
from tests.bench.measuring import medians, ratio
from tests.support.pi import KNOWLEDGE, Launcher


def rows(new_home):
    home = new_home()
    home.install_lean_ctx()
    ledger = home.ledger()
    fill(ledger, Prose(), 100 * MB)
    # As in any session of this length, the model sees only what follows a compaction.
    ledger.append(
        "compaction", summary="Earlier work.", firstKeptEntryId=ledger.say("Go on."), tokensBefore=1
    )
    home.json("sync", timeout=3600)
    home.start()
    twin = shutil.copy(ledger.path, home.root / "unwatched.jsonl")
    with contextlib.closing(Launcher(home)) as pi:
        pi.connect_lean_ctx()

        def resume_and_look_up(path, extension):
            home.flush(ledger)
            began = time.perf_counter()
            session = pi("--session", path, extension=extension)
            assert "om:" in session.tool(KNOWLEDGE, action="wakeup")
            seconds = time.perf_counter() - began
            session.quit()
            return seconds

        seconds = medians(
            21, lambda: resume_and_look_up(ledger.path, True), lambda: resume_and_look_up(twin, False)
        )
    yield ratio("Real Pi resuming a 100 MB session, then one lookup", "Pi with no extension", *seconds)
