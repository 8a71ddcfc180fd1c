"""The observations, reflections and drops inside observational memory's entries."""

from __future__ import annotations

from typing import Any

from omwatch.model.entry import MEMORY_ID, RELEVANCES, Entry, MemoryKind, MemoryRecord, ParseProblem

RECORD_MARKS = (b"om.observations.", b"om.reflections.")
_RECORDED = {
    "om.observations.recorded": (MemoryKind.OBSERVATION, "observations", "sourceEntryIds"),
    "om.reflections.recorded": (MemoryKind.REFLECTION, "reflections", "supportingObservationIds"),
}
_DROPPED = "om.observations.dropped"


def records_in(entry: Entry) -> list[MemoryRecord | ParseProblem]:
    if (shape := _RECORDED.get(_custom_type(entry))) is None:
        return []
    kind, array, cites = shape
    items = _array(entry, array)
    if items is None:
        return [ParseProblem(entry.offset, f"a record entry without its {array}", whole_line=False)]
    found: list[MemoryRecord | ParseProblem] = []
    for index, item in enumerate(items):
        if field := _invalid_field(kind, item, cites):
            found.append(ParseProblem(entry.offset, f"{kind} {index} has no valid {field}", whole_line=False))
            continue
        observed = (item["relevance"], item["timestamp"]) if kind is MemoryKind.OBSERVATION else (None, None)
        found.append(MemoryRecord(item["id"], kind, index, item["content"], _unique(item[cites]), *observed))
    return found


def drops_in(entry: Entry) -> tuple[str, ...]:
    ids = _array(entry, "observationIds") if _custom_type(entry) == _DROPPED else None
    return _unique([id for id in ids or () if isinstance(id, str) and MEMORY_ID.fullmatch(id)])


def _custom_type(entry: Entry) -> str:
    found = entry.fields.get("customType") if entry.type == "custom" else None
    return found if isinstance(found, str) else ""


def _array(entry: Entry, name: str) -> list[Any] | None:
    data = entry.fields.get("data")
    items = data.get(name) if isinstance(data, dict) else None
    return items if isinstance(items, list) else None


def _invalid_field(kind: MemoryKind, item: Any, cites: str) -> str | None:
    if not (isinstance(item, dict) and isinstance(item.get("id"), str) and MEMORY_ID.fullmatch(item["id"])):
        return "id"
    if not _filled(item.get("content")):
        return "content"
    ids = item.get(cites)
    if not (isinstance(ids, list) and ids and all(map(_filled, ids))):
        return cites
    if kind is MemoryKind.OBSERVATION and not _filled(item.get("timestamp")):
        return "timestamp"
    if kind is MemoryKind.OBSERVATION and item.get("relevance") not in RELEVANCES:
        return "relevance"
    return None


def _filled(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _unique(ids: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(ids))
