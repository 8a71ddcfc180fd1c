"""omwatch: the memory daemon for the Pi coding agent."""

__version__ = "0.2.0"
