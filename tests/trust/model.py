"""What the archive should hold, worked out the slow way. It shares no code with omwatch.

It reads files whole, walks parents one by one, and keeps the union of what it saw.
"""

import contextlib
import json
from collections import defaultdict
from dataclasses import dataclass

ABSENT = object()


@dataclass
class Occurrence:
    memory: str
    at: str
    sources: list
    evidence: list
    off_branch: bool = False
    dropped_at: str | None = None


class Model:
    def __init__(self):
        self.occurrences = {}
        self.evidence = {}
        self.said = defaultdict(set)
        """The sessions that hold each message, by its id."""
        self._off = defaultdict(set)
        self._named = {}

    def flush(self, path, leaf=ABSENT):
        if not path.exists():
            return
        header, entries, lines = _read(path)
        session, last = header["id"], next(reversed(entries), None)
        off = self._off[str(path)]
        off |= self._off[header.get("parentSession")]
        for id, entry in entries.items():
            switches = [
                each["data"]["enabled"] for each in _path(entries, id) if _data(each, "enabled") is not None
            ]
            if switches and not switches[0]:
                off.add(id)
            elif entry["type"] == "message":
                self.said[id].add(session)
            for index, record in enumerate(_data(entry, "observations") or _data(entry, "reflections") or ()):
                self._record((session, id, index), record, entries, lines, off)
        if leaf is None or leaf in entries:
            self._named[path, last] = leaf
        self._settle(session, entries, self._named.get((path, last), last))

    def statuses(self):
        found = {}
        for memory in {each.memory for each in self.occurrences.values()}:
            all_of = [each for each in self.occurrences.values() if each.memory == memory]
            alive = [each for each in all_of if not each.dropped_at]
            if max(each.dropped_at or "" for each in all_of) >= max((each.at for each in alive), default=""):
                found[memory] = "dropped"
            else:
                found[memory] = "off-branch" if all(each.off_branch for each in alive) else "active"
        return found

    def _record(self, key, record, entries, lines, off):
        session, id, _ = key
        cites = record.get("sourceEntryIds") or record["supportingObservationIds"]
        if id in off or off.intersection(cites):
            off.add(record["id"])
        elif key not in self.occurrences:
            if "supportingObservationIds" in record:
                known = {
                    each.memory: each.sources for at, each in self.occurrences.items() if at[0] == session
                }
                cites = [source for support in cites for source in known.get(support, ())]
            sources = list(dict.fromkeys(cites))
            for source in sources:
                if source in entries and entries[source]["type"] == "message":
                    self.evidence.setdefault((session, source), lines[source])
            kept = [source for source in sources if (session, source) in self.evidence]
            self.occurrences[key] = Occurrence(record["id"], entries[id]["timestamp"], sources, kept)

    def _settle(self, session, entries, leaf):
        paths = {end: {each["id"] for each in _path(entries, end)} for end in (None, *entries)}
        for (its_session, id, _), occurrence in self.occurrences.items():
            if its_session == session and id in entries:
                occurrence.off_branch = id not in paths[leaf]
                end = [end for end in entries if id in paths[end]][-1] if occurrence.off_branch else leaf
                drops = [
                    each["timestamp"]
                    for each in _path(entries, end)
                    if occurrence.memory in (_data(each, "observationIds") or ())
                ]
                occurrence.dropped_at = max(drops, default=None)


def _read(path):
    header, *complete, last = path.read_bytes().split(b"\n")
    entries, lines = {}, {}
    for endings in [*([line[start:] for start in _braces(line)] for line in complete), [last]]:
        for line in endings:
            with contextlib.suppress(ValueError):
                if "parentId" in (entry := json.loads(line)):
                    entries[entry["id"]], lines[entry["id"]] = entry, line
                    break
    return json.loads(header), entries, lines


def _braces(line):
    return [index for index, byte in enumerate(line) if byte == ord("{")]


def _path(entries, id):
    while id is not None:
        yield entries[id]
        id = entries[id]["parentId"]


def _data(entry, name):
    return entry.get("data", {}).get(name)
