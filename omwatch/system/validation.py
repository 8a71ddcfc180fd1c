"""Check decoded JSON or TOML against a typed schema, and explain a mismatch in plain words."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import inspect

from omwatch.paths import read_if_present

T = TypeVar("T", bound=msgspec.Struct)
R = TypeVar("R")

_FIELD_NAME = re.compile(r"(missing required|contains unknown) field `(.*?)`", re.DOTALL)
_FIELD_PATH = re.compile(r" - at `\$\.?(.*)`$")


class InvalidField(ValueError):
    """`name` is dotted for a field of a nested table."""

    def __init__(
        self, problem: Literal["missing", "unknown", "wrong"], name: str, expected: str = ""
    ) -> None:
        super().__init__(f"`{name}` must be {expected}" if expected else f"`{name}` is {problem}")
        self.problem, self.name, self.expected = problem, name, expected


def text_like(pattern: str, expected: str) -> msgspec.Meta:
    """An annotation for text that must match `pattern` whole. `expected` describes it in an error."""
    return msgspec.Meta(pattern=rf"\A(?:{pattern})\Z", extra={"expected": expected})


def one_of(choices: Collection[str], checked: bool = True) -> msgspec.Meta:
    """An annotation for choices that are known only at run time. Unless `checked`, they are only advertised."""
    return msgspec.Meta(
        pattern=rf"\A(?:{'|'.join(map(re.escape, choices))})\Z" if checked else None,
        extra={"expected": f"one of {', '.join(choices)}"},
        extra_json_schema={"enum": list(choices)},
    )


def convert(data: Mapping[str, object], schema: type[T], bare_items: bool = False) -> T:
    """Raises `InvalidField`. With `bare_items`, one text may stand for a list of it, as people often type it."""
    if bare_items:
        data = _with_lists(data, inspect.type_info(schema))
    try:
        return msgspec.convert(data, schema)
    except msgspec.ValidationError as error:
        path = re.sub(r"\[.*?\]", "", found[1]) if (found := _FIELD_PATH.search(str(error))) else ""
        if named := _FIELD_NAME.search(str(error)):
            problem: Literal["missing", "unknown"] = "missing" if "missing" in named[1] else "unknown"
            raise InvalidField(problem, f"{path}.{named[2]}".removeprefix(".")) from None
        raise InvalidField("wrong", path, describe(_type_at(schema, path))) from None
    except UnicodeEncodeError:  # how msgspec refuses text with a lone surrogate where no text belongs
        types = field_types(schema)
        name = next((name for name in data if name in types and not fits(data[name], types[name])), "")
        raise InvalidField("wrong", name, describe(_type_at(schema, name))) from None


def fits(value: object, field_type: object) -> bool:
    try:
        msgspec.convert(value, field_type)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return False
    return True


@functools.cache
def field_types(schema: type[msgspec.Struct]) -> dict[str, object]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(schema)}


def read_record(path: Path, schema: type[R], default: R) -> R:
    """Read a JSON file that omwatch wrote for itself. One that is missing or damaged gives `default`."""
    try:
        return msgspec.json.decode(read_if_present(path), type=schema)
    except (msgspec.DecodeError, UnicodeError):
        return default


def describe(expected: inspect.Type) -> str:
    """What a value of this type looks like, as the end of "It must be …"."""
    match expected:
        case inspect.Metadata(extra={"expected": str(words)}):
            return words
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, *_)):
            return describe(inner)
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType() | inspect.FloatType():
            kind = "a whole number" if isinstance(expected, inspect.IntType) else "a number"
            if expected.le is not None:
                return f"{kind} from {expected.ge:,} to {expected.le:,}"
            return kind if expected.ge is None else f"{kind}, {expected.ge:,} or more"
        case inspect.VarTupleType(item_type=inspect.StructType()):
            return "a list of tables, each under a heading in [[double brackets]]"
        case inspect.VarTupleType(item_type=item) | inspect.ListType(item_type=item):
            return (
                "a list of texts" if describe(item) == "text" else f"a list in which each is {describe(item)}"
            )
        case inspect.StructType() | inspect.DictType():
            return "a table"
    return "text"


def _with_lists(value: Any, expected: inspect.Type | None) -> Any:
    if isinstance(expected, inspect.StructType) and isinstance(value, dict):
        types = {field.encode_name: field.type for field in expected.fields}
        return {name: _with_lists(item, types.get(name)) for name, item in value.items()}
    if isinstance(expected, inspect.VarTupleType) and isinstance(value, str | list):
        return [
            _with_lists(item, expected.item_type) for item in ([value] if isinstance(value, str) else value)
        ]
    return value


def field_names(schema: type[msgspec.Struct], table: str = "") -> list[str]:
    """The keys that the schema allows, or one of its nested tables does."""
    found = _type_at(schema, table)
    found = found.item_type if isinstance(found, inspect.VarTupleType) else found
    return [field.encode_name for field in found.fields] if isinstance(found, inspect.StructType) else []


def _type_at(schema: type[msgspec.Struct], path: str) -> inspect.Type:
    found = inspect.type_info(schema)
    for name in filter(None, path.split(".")):
        found = found.item_type if isinstance(found, inspect.VarTupleType) else found
        if isinstance(found, inspect.StructType):
            found = next(field.type for field in found.fields if field.encode_name == name)
    return found
