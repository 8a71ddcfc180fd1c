"""How operations are declared, found and run."""
