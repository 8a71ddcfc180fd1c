-- The four tables of the bridge extension that omwatch replaces. Their columns and constraints are a shared
-- format: the bridge's database opens in place, and the bridge can still read ours.

CREATE TABLE IF NOT EXISTS projects (
    project_id     TEXT PRIMARY KEY,
    canonical_root TEXT NOT NULL,
    last_seen_at   TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS occurrences (
    occurrence_id                      INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id                         TEXT NOT NULL REFERENCES projects (project_id),
    memory_id                          TEXT NOT NULL,
    kind                               TEXT NOT NULL CHECK (kind IN ('observation', 'reflection')),
    content                            TEXT NOT NULL,
    relevance                          TEXT,
    observation_status                 TEXT CHECK (observation_status IN ('active', 'dropped')),
    memory_timestamp                   TEXT,
    session_id                         TEXT NOT NULL,
    ledger_entry_id                    TEXT NOT NULL,
    record_index                       INTEGER NOT NULL,
    recorded_at                        TEXT,
    supporting_observation_ids         TEXT NOT NULL,
    source_entry_ids                   TEXT NOT NULL,
    missing_source_entry_ids           TEXT NOT NULL,
    non_source_entry_ids               TEXT NOT NULL,
    missing_supporting_observation_ids TEXT NOT NULL,
    UNIQUE (project_id, session_id, ledger_entry_id, record_index, kind)
);

CREATE INDEX IF NOT EXISTS occurrences_memory_idx ON occurrences (project_id, memory_id, recorded_at DESC);

CREATE TABLE IF NOT EXISTS evidence_entries (
    project_id      TEXT NOT NULL REFERENCES projects (project_id),
    session_id      TEXT NOT NULL,
    source_entry_id TEXT NOT NULL,
    entry_type      TEXT NOT NULL,
    entry_timestamp TEXT,
    entry_json      TEXT NOT NULL,
    content_hash    TEXT NOT NULL,
    PRIMARY KEY (project_id, session_id, source_entry_id)
);

CREATE TABLE IF NOT EXISTS occurrence_evidence (
    occurrence_id   INTEGER NOT NULL REFERENCES occurrences (occurrence_id) ON DELETE CASCADE,
    project_id      TEXT NOT NULL,
    session_id      TEXT NOT NULL,
    source_entry_id TEXT NOT NULL,
    ordinal         INTEGER NOT NULL,
    PRIMARY KEY (occurrence_id, source_entry_id),
    FOREIGN KEY (project_id, session_id, source_entry_id)
        REFERENCES evidence_entries (project_id, session_id, source_entry_id)
);
