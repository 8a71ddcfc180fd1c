"""Pi's session format, with observational memory's entries."""

from omwatch.sources.pi.conversation import message_in
from omwatch.sources.pi.entries import (
    maybe_entry,
    session_id_in_name,
)
from omwatch.sources.pi.locations import is_named_by_pi, is_session_dir
from omwatch.sources.pi.messages import (
    HINT_TAG,
    actions_in,
    call_answered_by,
    content_of,
    hint_in,
    without_own,
)
from omwatch.sources.pi.records import RECORD_MARKS, drops_in, records_in

__all__ = [
    "HINT_TAG",
    "MARKS",
    "RECORD_MARKS",
    "SWITCH_MARKS",
    "actions_in",
    "call_answered_by",
    "content_of",
    "drops_in",
    "hint_in",
    "is_named_by_pi",
    "is_session_dir",
    "maybe_entry",
    "message_in",
    "records_in",
    "session_id_in_name",
    "without_own",
]

SWITCH_MARKS = (b"omwatch.p",)  # enough of the name to find a switch that was cut short
MARKS = (*RECORD_MARKS, *SWITCH_MARKS, f"<{HINT_TAG}".encode())
"""A ledger with none of these bytes in it has nothing to archive but its conversation."""
