"""OpenCode's database."""
