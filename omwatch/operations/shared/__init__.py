"""Fields, results and steps that several operations have in common."""
