"""`python -m omwatch`."""

from omwatch.cli import main

main()
