"""Claude Code's transcripts. Other packages use only what is named here."""

from omwatch.ledger.claude.places import files_of, resume_command, roots
from omwatch.ledger.claude.rows import MARKS, ROW_KEY, header_of, is_row, read_row
from omwatch.ledger.claude.speech import speech_in

__all__ = [
    "MARKS",
    "ROW_KEY",
    "files_of",
    "header_of",
    "is_row",
    "read_row",
    "resume_command",
    "roots",
    "speech_in",
]
