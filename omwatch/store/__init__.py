"""The tables of the SQLite archive, each with its SQL."""
