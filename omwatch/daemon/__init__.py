"""The daemon's process and its socket."""
