"""The threads that write. They exist only while this process holds the lock."""
