"""What a home holds, in a form that does not depend on the order in which it came."""

import json

from omwatch.paths import read_if_present
from omwatch.store.memories import STANDING_COLUMNS
from omwatch.store.passages import unpacked
from tests.support.archive import EVIDENCE

_QUERIES = {
    "occurrences": f"""SELECT project_id, session_id, ledger_entry_id, record_index, kind, memory_id, content,
                             relevance, observation_status, recorded_at, source_entry_ids, missing_source_entry_ids,
                             missing_supporting_observation_ids, {STANDING_COLUMNS}
                      FROM occurrences o LEFT JOIN standings s USING (occurrence_id)""",
    "memories": "SELECT project_id, memory_id, grade, status, recorded_at, first_at FROM memories",
    "evidence": EVIDENCE,
    "links": """SELECT memory_id, o.session_id, source_entry_id,
                       rank() OVER (PARTITION BY occurrence_id ORDER BY ordinal)
                FROM occurrence_evidence JOIN occurrences o USING (occurrence_id)""",
    "messages": """SELECT project_id, session_id, agent, parent_id, entry_id, time, position, key, exchange, retells
                   FROM messages JOIN sessions ON number = session""",
    "touches": "SELECT id, path FROM touches JOIN passages ON number = passage",
}


def held(home):
    found = {name: sorted(home.rows(query), key=repr) for name, query in _QUERIES.items()}
    said = home.rows("SELECT id, position, role, continues, text FROM passages")
    stones, levels = home.state / "tombstones.jsonl", home.state / "privacy.json"
    return found | {
        "passages": sorted((*rest, unpacked(text)) for *rest, text in said),
        "tombstones": sorted(stones.read_text().splitlines()) if stones.exists() else [],
        "levels": json.loads(levels.read_text()) if levels.exists() else {},
    }


def files_in(folder):
    return {each: each.is_file() and read_if_present(each) for each in folder.rglob("*")}


def put_file(home, data, name="copied.jsonl"):
    """A session file that comes from another machine."""
    path = home.sessions / "--shop--" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def as_agent(home, *words):
    """What a command prints in the agent's shell."""
    home.env["PI_SESSION_ID"] = "s"
    try:
        return home.run(*words).stdout
    finally:
        del home.env["PI_SESSION_ID"]
