"""Read each agent's history as entries and messages, through the interface in `source.py`."""
