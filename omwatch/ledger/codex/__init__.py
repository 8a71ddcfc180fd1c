"""Codex's rollout files. Other packages use only what is named here."""

from omwatch.ledger.codex.places import files_of, resume_command, roots
from omwatch.ledger.codex.rows import MARKS, ROW_KEY, header_of, read_row
from omwatch.ledger.codex.speech import speech_in

__all__ = ["MARKS", "ROW_KEY", "files_of", "header_of", "read_row", "resume_command", "roots", "speech_in"]
