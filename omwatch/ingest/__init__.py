"""Taking one ledger into the archive, in steps."""
