"""Codex's rollout files. Other packages use only what is named here."""

from omwatch.sources.codex.conversation import speech_in
from omwatch.sources.codex.locations import files_of, resume_command, roots
from omwatch.sources.codex.rows import MARKS, ROW_KEY, header_of, read_row

__all__ = ["MARKS", "ROW_KEY", "files_of", "header_of", "read_row", "resume_command", "roots", "speech_in"]
