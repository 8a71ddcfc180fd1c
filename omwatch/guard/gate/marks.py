"""Stand-ins for text that exists only at run time.

Words and pipe contents are plain strings, and each stand-in is one lone surrogate, which `judge` removes
from its input. So where a value came from survives variables, pipes and `sh -c`, and cannot be forged.
"""

UNKNOWN = "\ud800"
DOWNLOADED = "\ud801"
SECRET = "\ud802"
TOKEN = "\ud803"
DECODED = "\ud804"
# Unlike the ones above, these never hold "..", so a path stays below its known part.
NAME = "\ud805"
FRESH = "\ud806"
FOUND = "\ud807"
EVERYTHING = "\ud808"

ORIGINS = DOWNLOADED + SECRET + TOKEN + DECODED
OPAQUE = UNKNOWN + ORIGINS
NAMES = NAME + FRESH + FOUND + EVERYTHING


def has(text: str, marks: str) -> bool:
    return any(mark in text for mark in marks)


def derived(*sources: str) -> str:
    """Unknown text that was computed from the sources."""
    return "".join(mark for mark in ORIGINS if any(mark in source for source in sources)) or UNKNOWN
