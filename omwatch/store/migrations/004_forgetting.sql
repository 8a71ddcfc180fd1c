-- A copy of the tombstone file, for looking things up. The file is the truth.
CREATE TABLE tombstones (
    project_id TEXT NOT NULL,
    id         TEXT NOT NULL,  -- of a memory, an entry or a session
    timestamp  TEXT NOT NULL,  -- an entry's; 'memory' for a memory; 'until ...' for a session
    session_id TEXT NOT NULL,  -- '' for every session
    PRIMARY KEY (id, timestamp, project_id, session_id)
) WITHOUT ROWID;

-- Memories that were forgotten, whose Lean Context facts may therefore be removed.
CREATE TABLE forgotten (
    project_id TEXT NOT NULL,
    memory_id  TEXT NOT NULL,
    PRIMARY KEY (project_id, memory_id)
) WITHOUT ROWID;

-- Single facts about the archive as a whole.
CREATE TABLE flags (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;
