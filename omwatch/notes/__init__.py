"""Facts saved on purpose: Markdown files in a git repository."""
