"""One module for each operation, with its request, its result and its handler. See `core/operation.py`."""
