"""`python -m omwatch`."""

import sys

if sys.argv[1:] in (["hook", "claude"], ["hook", "codex"]):
    # The command that `install` registers. Loading the command line's parser would take a third of its time.
    from omwatch.hook import answer

    answer(sys.argv[2])

from omwatch.cli import main

main()
