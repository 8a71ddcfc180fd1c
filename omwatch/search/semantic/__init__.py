"""Search by meaning, an option. The model lives in a process of its own, which ends when it is idle."""
