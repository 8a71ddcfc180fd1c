"""Merging a backup into what is here."""
