"""Tailing a JSON Lines file from a stored position."""
