"""The opt-in guard: the permission gate, the audit log and project checks."""
