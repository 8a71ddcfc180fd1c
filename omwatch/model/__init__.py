"""The data that every package shares. It does no I/O."""
