"""Text for people and models, as pure functions of what was decided elsewhere."""
