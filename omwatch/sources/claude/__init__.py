"""Claude Code's transcripts. Other packages use only what is named here."""

from omwatch.sources.claude.conversation import speech_in
from omwatch.sources.claude.locations import files_of, resume_command, roots
from omwatch.sources.claude.rows import MARKS, ROW_KEY, header_of, is_row, read_row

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
