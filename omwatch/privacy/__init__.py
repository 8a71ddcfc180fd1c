"""What stays out of the archive, and taking things out again."""
