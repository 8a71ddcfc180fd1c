-- What lets a forget find its rows, and take them out of the search index, without reading the rest of the archive.

CREATE INDEX occurrences_entry_idx ON occurrences (ledger_entry_id);
CREATE INDEX occurrences_supports_idx ON occurrences (project_id, session_id, supporting_observation_ids)
    WHERE kind = 'reflection';
CREATE INDEX evidence_entries_entry_idx ON evidence_entries (source_entry_id);
CREATE INDEX occurrence_evidence_entry_idx ON occurrence_evidence (source_entry_id);

-- A fork's parent is known by its file's name once it has been moved, and the fork's copies by their age.
ALTER TABLE ledgers ADD COLUMN name BLOB;
ALTER TABLE ledgers ADD COLUMN created_at TEXT;
CREATE INDEX ledgers_name_idx ON ledgers (name);

-- See retention.tombstones.Tombstone for the columns.
ALTER TABLE tombstones RENAME TO old_tombstones;
CREATE TABLE tombstones (
    id            TEXT NOT NULL,
    covers        TEXT NOT NULL,
    project_id    TEXT NOT NULL,
    session_id    TEXT NOT NULL,
    timestamp     TEXT NOT NULL,
    last_entry_id TEXT NOT NULL,
    PRIMARY KEY (id, covers, project_id, session_id, timestamp, last_entry_id)
) WITHOUT ROWID;
INSERT INTO tombstones
SELECT id,
       CASE WHEN timestamp = 'memory' THEN 'memory' WHEN timestamp LIKE 'until %' THEN 'session' ELSE 'entry' END,
       project_id,
       session_id,
       replace(replace(timestamp, 'memory', ''), 'until ', ''),
       ''
FROM old_tombstones;
DROP TABLE old_tombstones;
-- A session's tombstone now reaches its copies in forks, so all are applied again.
DELETE FROM flags WHERE name = 'tombstones_mirrored';

-- What each document of the search index was made from. FTS5 needs the same words again to erase one.
CREATE TABLE search_documents (
    occurrence_id INTEGER PRIMARY KEY,
    dates         TEXT NOT NULL,
    sources       TEXT NOT NULL,    -- a JSON array of entry ids
    checksum      INTEGER NOT NULL  -- of the words, which shows whether they can still be made the same
);

-- The words of erased documents, until they have been taken out of the index, which is slow enough to do in slices.
CREATE TABLE search_removals (
    document INTEGER PRIMARY KEY,  -- its rowid in the index
    text     TEXT NOT NULL,
    sources  TEXT NOT NULL,
    dates    TEXT NOT NULL
);

-- Lean Context gives a project another store when its remote changes, and what was sent to the old one is not there.
ALTER TABLE knowledge_projects ADD COLUMN store TEXT;

-- Sessions that an erasure touched, until their lines are gone from the audit log.
CREATE TABLE erased_sessions (erasure INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL);
