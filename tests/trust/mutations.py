"""Changing lines of JSON so that they stay JSON, which takes a fuzzer past the parser to the code that reads values."""

import contextlib
import json

from tests.support.ledgers import encode

_ODD = [None, True, 0, -1, 2**64, 1.5, "", " ", "\0", "\ud83d", "/", "x " * 1000, [], {}, [None], [[]], [{}]]
_ODD += ["9999-12-31T23:59:59.999Z", "0001-01-01T00:00:00+23:59"]


class Stock:
    """The seeds' rows, and each key with each value in them."""

    def __init__(self, seeds):
        self.rows = []
        for line in dict.fromkeys(line for seed in seeds for line in seed.splitlines()):
            with contextlib.suppress(ValueError):
                self.rows.append(json.loads(line))
        self.fields = [(key, holder[key]) for holder, key in _places(self.rows) if isinstance(key, str)]


def of_lines(data, stock, chance, mutate_bytes):
    """Raises ValueError if `data` is not lines of JSON."""
    rows = [json.loads(line) for line in data.splitlines()]
    if not rows or chance.random() < 0.1:
        rows.append(chance.choice(stock.rows))
    else:
        _change(*chance.choice(list(_places(rows))), stock, chance, mutate_bytes)
    return b"".join(map(encode, rows))


def _change(holder, key, stock, chance, mutate_bytes):
    value, (other_key, other), draw = holder[key], chance.choice(stock.fields), chance.random()
    if isinstance(value, str) and draw < 0.5:
        holder[key] = _changed_text(value, stock, chance, mutate_bytes)
    elif isinstance(value, dict) and draw < 0.5:
        value[other_key] = other
    elif draw < 0.6:
        del holder[key]
    else:
        holder[key] = other if draw < 0.75 else chance.choice(_ODD)


def _changed_text(text, stock, chance, mutate_bytes):
    raw = text.encode(errors="replace")
    if text.startswith("{") and chance.random() < 0.7:  # Codex has JSON inside its strings
        return of_lines(raw, stock, chance, mutate_bytes).decode().strip()
    return mutate_bytes(raw, len(raw) + 64).decode(errors="replace")


def _places(value):
    """Each dict or list at any depth, with each of its keys or indexes."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
