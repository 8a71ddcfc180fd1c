"""omwatch: the memory daemon for the Pi coding agent."""

__version__ = "0.3.0"
