"""A recalled memory as the `details` that observational memory's renderer draws."""

from __future__ import annotations

from typing import Any

from omwatch.lookup.recall import RecalledMemory, RecalledSource
from omwatch.model.entry import MemoryKind
from omwatch.model.status import MemoryStatus
from omwatch.notes.note import Note
from omwatch.store.occurrences import Occurrence
from omwatch.system.text import count


def of(found: RecalledMemory) -> dict[str, Any]:
    """The renderer throws unless every one of these arrays is present."""
    missing, non_sources, missing_supports = found.gaps().values()
    matches = [
        _match(occurrence, found.sources)
        for occurrence in found.occurrences
        if occurrence.kind == MemoryKind.OBSERVATION
    ]
    partial = bool(missing or non_sources or missing_supports)
    return {
        **_blank(found.id, f"{count(found.total, 'occurrence')} in omwatch's archive."),
        "status": "partial" if partial else "ok",
        "partial": partial,
        "collision": len({(occurrence.kind, occurrence.content) for occurrence in found.occurrences}) > 1,
        "reflections": [
            {
                "id": occurrence.memory_id,
                "content": occurrence.content,
                "supportingObservationIds": occurrence.supports,
                "reflectionIndex": occurrence.record_index,
            }
            for occurrence in found.occurrences
            if occurrence.kind == MemoryKind.REFLECTION
        ],
        "directObservationMatches": matches,
        "matches": matches,
        "observations": matches + [_match(occurrence, []) for occurrence in found.supports],
        "sourceEntries": [_source(source) for source in found.sources],
        "unavailableSupportingObservations": [{"observationId": support} for support in missing_supports],
        "missingSourceEntryIds": missing,
        "nonSourceEntryIds": non_sources,
        "sourceCharacterCount": sum(len(source.text) for source in found.sources),
    }


def of_note(note: Note) -> dict[str, Any]:
    """The renderer knows nothing of notes. The reflection is for a client that does not know `asText`."""
    drawn = {
        "id": note.id,
        "content": note.statement[:2000],
        "supportingObservationIds": [],
        "reflectionIndex": 0,
    }
    return empty(note.id, "A saved note.") | {"reflections": [drawn]}


def empty(memory_id: str, message: str) -> dict[str, Any]:
    """Empty details. With `asText`, the extension has the renderer show the result's text instead."""
    return {**_blank(memory_id, message), "asText": True}


def _blank(memory_id: str, message: str) -> dict[str, Any]:
    arrays = (
        *("reflections", "directObservationMatches", "observations", "matches", "sourceEntries"),
        *("unavailableSupportingObservations", "missingSourceEntryIds", "nonSourceEntryIds"),
    )
    scalars = {"status": "ok", "memoryId": memory_id, "observationId": memory_id, "message": message}
    return {**scalars, "collision": False, "partial": False, **{name: [] for name in arrays}}


def _match(occurrence: Occurrence, sources: list[RecalledSource]) -> dict[str, Any]:
    status = "dropped" if occurrence.standing.status is MemoryStatus.DROPPED else "active"
    own = [source for source in sources if source.occurrence_id == occurrence.id]
    return {
        "status": "source_unavailable" if occurrence.missing_sources or occurrence.non_sources else status,
        "observationEntryId": occurrence.entry_id,
        "observationRecordIndex": occurrence.record_index,
        "observation": {
            "id": occurrence.memory_id,
            "content": occurrence.content,
            "timestamp": occurrence.timestamp,
            "relevance": occurrence.relevance,
            "status": status,
        },
        "sourceEntryIds": occurrence.sources,
        "sourceEntries": [_source(source) for source in own],
        "missingSourceEntryIds": occurrence.missing_sources,
        "nonSourceEntryIds": occurrence.non_sources,
        "sourceCharacterCount": sum(len(source.text) for source in own),
    }


def _source(shown: RecalledSource) -> dict[str, Any]:
    return {
        "id": f"{shown.session_id}:{shown.entry_id}",
        "origin": shown.origin,
        "timestamp": shown.time,
        "tokens": -(-len(shown.text) // 4),
        "qualifiers": [f"session: {shown.session_id}"],
        "content": shown.text,
    }
