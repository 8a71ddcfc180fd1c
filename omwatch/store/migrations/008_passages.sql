-- The conversation of each session, as masked passages. Keys, exchanges and passage ids are 48-bit hashes.

ALTER TABLE ledgers ADD COLUMN agent TEXT NOT NULL DEFAULT 'pi';
ALTER TABLE ledgers ADD COLUMN has_passages INTEGER NOT NULL DEFAULT 0;  -- whether they were kept up to its offset
ALTER TABLE ledgers ADD COLUMN has_speech INTEGER NOT NULL DEFAULT 0;    -- whether anything is said in it, kept or not
ALTER TABLE ledgers ADD COLUMN unknown_rows INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN exchange INTEGER NOT NULL DEFAULT 0;

-- Where in a ledger's tree the model's context was cut, and the first entry that it still saw.
CREATE TABLE compactions (
    ledger_id  INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    run        INTEGER NOT NULL,
    first_kept INTEGER NOT NULL,
    PRIMARY KEY (ledger_id, number)
) WITHOUT ROWID;

-- Calls of omwatch's own tools, whose output is not kept.
CREATE TABLE own_calls (
    ledger_id INTEGER NOT NULL,
    call_id   TEXT NOT NULL,
    PRIMARY KEY (ledger_id, call_id)
) WITHOUT ROWID;

-- See archive.sessions.StoredSession. A row is never deleted, since its numbers are part of its passages'.
CREATE TABLE sessions (
    number     INTEGER PRIMARY KEY,
    project    INTEGER NOT NULL,
    project_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    agent      TEXT NOT NULL,
    parent_id  TEXT,
    is_spawned INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    earliest   TEXT NOT NULL,
    latest     TEXT NOT NULL,
    gap_at     TEXT,
    UNIQUE (session_id, project_id)
);
CREATE INDEX sessions_newest_idx ON sessions (project_id, latest);
CREATE INDEX sessions_parent_idx ON sessions (parent_id) WHERE parent_id IS NOT NULL;

-- A session's prose, or its tool calls and output: passages with consecutive numbers. See archive.passages.
CREATE TABLE strands (
    first    INTEGER PRIMARY KEY,
    size     INTEGER NOT NULL,
    erased   INTEGER NOT NULL DEFAULT 0,
    indexed  INTEGER NOT NULL DEFAULT 0,
    embedded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX strands_unindexed_idx ON strands (first) WHERE indexed < size;

-- One row for each entry of each session. A fork's copy has the key of the original, and so shares its passages.
CREATE TABLE messages (
    message  INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL,
    entry_id TEXT NOT NULL,
    time     TEXT NOT NULL,
    key      INTEGER NOT NULL,
    exchange INTEGER NOT NULL,
    retells  INTEGER NOT NULL,
    UNIQUE (session, entry_id)
);
CREATE INDEX messages_key_idx ON messages (key);
CREATE INDEX messages_exchange_idx ON messages (exchange);
CREATE INDEX messages_retelling_idx ON messages (session) WHERE retells;

CREATE TABLE passages (
    number    INTEGER PRIMARY KEY,
    id        INTEGER NOT NULL,
    key       INTEGER NOT NULL,
    position  INTEGER NOT NULL,  -- within its entry
    role      TEXT NOT NULL,
    continues INTEGER NOT NULL,
    text      NOT NULL           -- text, or a zstd frame of it
);
CREATE INDEX passages_id_idx ON passages (id);
CREATE INDEX passages_key_idx ON passages (key);

-- The files that a command read or an edit wrote, relative to the project where they are inside it.
CREATE TABLE touches (
    passage INTEGER NOT NULL,
    path    TEXT NOT NULL,
    PRIMARY KEY (passage, path)
) WITHOUT ROWID;

-- Erased passages, until they have been taken out of their index, which search.passage_index makes.
CREATE TABLE passage_removals (passage INTEGER PRIMARY KEY, text NOT NULL);

CREATE TABLE passage_vectors (
    vector_id INTEGER PRIMARY KEY AUTOINCREMENT,
    passage   INTEGER NOT NULL UNIQUE,
    vector    BLOB NOT NULL
);

-- Exchanges and summaries, by their hash, whose passages go with something else though no tombstone names them.
CREATE TABLE implied_tombstones (
    hash       INTEGER NOT NULL,
    project_id TEXT NOT NULL,
    PRIMARY KEY (hash, project_id)
) WITHOUT ROWID;

-- The entries of each exchange that was given a privacy level. They may be evidence after its passages are gone.
CREATE TABLE private_entries (
    exchange INTEGER NOT NULL,
    entry_id TEXT NOT NULL,
    time     TEXT NOT NULL,
    PRIMARY KEY (exchange, entry_id, time)
) WITHOUT ROWID;

-- Its user knows omwatch as keeping only what observational memory recorded, and is told by `status`.
INSERT INTO flags SELECT 'began_without_passages', 'yes' WHERE EXISTS (SELECT 1 FROM ledgers);
