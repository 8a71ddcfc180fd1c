"""The keys and JSON types of a value, and what one such shape has lost of another."""

_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}
_NOTHING = {"null", "absent"}


def shape_of(value):
    """Such as `{"$.hits[].relevance": "null string"}`. A key that only some elements have is also `absent`."""
    return dict(_walk("$", [value], set()))


def _walk(path, values, also):
    yield path, " ".join(sorted({_TYPES.get(type(each), "null") for each in values} | also))
    objects = [each for each in values if isinstance(each, dict)]
    for key in {key for each in objects for key in each}:
        found = [each[key] for each in objects if key in each]
        yield from _walk(f"{path}.{key}", found, {"absent"} if len(found) < len(objects) else set())
    if elements := [element for each in values if isinstance(each, list) for element in each]:
        yield from _walk(f"{path}[]", elements, set())


def losses(released, current):
    for path, types in released.items():
        if path not in current:
            yield f"{path} is gone"
        elif not _still_serves(set(types.split()), set(current[path].split())):
            yield f"{path} was {types}, and is {current[path]}"


def _still_serves(old, new):
    """A key that was only ever seen as null may have any type."""
    return new & {"absent"} <= old and (old <= _NOTHING or (old - _NOTHING <= new and new <= old))
