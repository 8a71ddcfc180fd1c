"""The running process: finding ledgers, scheduling work, and answering requests."""
