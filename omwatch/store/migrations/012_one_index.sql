-- This only changes the schema, so it is quick at any size. The rest is done by daemon/maintenance.py.

-- A ledger's cursor is opaque, and belongs to its source.
ALTER TABLE ledgers ADD COLUMN cursor TEXT NOT NULL DEFAULT '';
ALTER TABLE ledgers ADD COLUMN last_position TEXT NOT NULL DEFAULT '';
UPDATE ledgers SET cursor = offset || ' ' || scanned || ' ' || lower(hex(fingerprint)) WHERE length(fingerprint);
ALTER TABLE ledgers RENAME COLUMN scanned TO progress;
ALTER TABLE ledgers DROP COLUMN offset;
ALTER TABLE ledgers DROP COLUMN fingerprint;

-- Messages are ordered by position. See model.message.next_position.
ALTER TABLE messages RENAME COLUMN time TO position;
ALTER TABLE messages ADD COLUMN time TEXT;  -- null if it equals the position, as it nearly always does
INSERT INTO flags SELECT 'migration:positions', '0' WHERE EXISTS (SELECT 1 FROM messages);

INSERT INTO flags SELECT 'migration:late_summaries', '0' WHERE EXISTS (SELECT 1 FROM sessions WHERE gap_at NOTNULL);

-- The index of the passages becomes the one index, and takes in the memories. See search/index.py.
CREATE VIRTUAL TABLE IF NOT EXISTS passage_index USING fts5 (tokens);
ALTER TABLE passage_index RENAME TO search_index;
ALTER TABLE passage_removals RENAME TO search_index_removals;
ALTER TABLE search_index_removals RENAME COLUMN passage TO number;
DELETE FROM flags WHERE name IN ('index_version', 'indexed_up_to', 'index_partial');
UPDATE flags SET name = substr(name, 9) WHERE name IN ('passage_index_version', 'passage_index_merge');
DELETE FROM unindexed;
INSERT INTO flags SELECT 'index_partial', 'yes' WHERE EXISTS (SELECT 1 FROM occurrences);
INSERT INTO flags VALUES ('migration:old_index', '0');

-- One session's memories in the index, which have consecutive numbers.
CREATE TABLE memory_groups (
    first      INTEGER PRIMARY KEY,
    project_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    size       INTEGER NOT NULL DEFAULT 0,
    erased     INTEGER NOT NULL DEFAULT 0,
    first_day  TEXT NOT NULL DEFAULT '~',  -- these two cover the days of their repeats too
    last_day   TEXT NOT NULL DEFAULT '',
    UNIQUE (project_id, session_id)
);

CREATE TABLE memory_documents (
    number        INTEGER PRIMARY KEY,
    occurrence_id INTEGER NOT NULL UNIQUE,
    is_echo       INTEGER NOT NULL,
    tokens        NOT NULL  -- exactly what was indexed, as text or a zstd frame
);
