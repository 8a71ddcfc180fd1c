"""Reading session files: bytes to lines to entries to records, and the tree that entries form. No SQLite."""
