"""Lean Context: which facts belong there, its command line, and reconciling the two."""
