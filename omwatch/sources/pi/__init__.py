"""Pi's session format, with observational memory's entries. Other packages use only what is named here."""

from omwatch.sources.pi.conversation import speech_in
from omwatch.sources.pi.entries import (
    ROW_KEY,
    SWITCH,
    is_row,
    maybe_entry,
    read_head,
    read_row,
    session_id_in_name,
    usual_head,
)
from omwatch.sources.pi.locations import files_of, is_named_by_pi, is_session_dir, resume_command, roots
from omwatch.sources.pi.messages import (
    HINT_TAG,
    actions_in,
    call_answered_by,
    content_of,
    hint_in,
    without_own,
)
from omwatch.sources.pi.records import drops_in, records_in

__all__ = [
    "HINT_TAG",
    "MARKS",
    "RECORD_MARKS",
    "ROW_KEY",
    "SWITCH_MARKS",
    "actions_in",
    "call_answered_by",
    "content_of",
    "drops_in",
    "files_of",
    "hint_in",
    "is_named_by_pi",
    "is_row",
    "is_session_dir",
    "maybe_entry",
    "read_head",
    "read_row",
    "records_in",
    "resume_command",
    "roots",
    "session_id_in_name",
    "speech_in",
    "usual_head",
    "without_own",
]

RECORD_MARKS = (b"om.observations.", b"om.reflections.")
SWITCH_MARKS = (SWITCH.encode(),)
MARKS = (*RECORD_MARKS, *SWITCH_MARKS, f"<{HINT_TAG}".encode())
"""A ledger with none of these bytes in it has nothing to archive but its conversation."""
