-- How far each ledger has been read, its tree, and what follows from the trees.

CREATE TABLE project_state (
    project_id TEXT PRIMARY KEY,
    repository BLOB NOT NULL,              -- the git directory that its worktrees share
    revision   INTEGER NOT NULL DEFAULT 0  -- rises whenever one of its memories changes
) WITHOUT ROWID;

CREATE TABLE ledgers (
    ledger_id      INTEGER PRIMARY KEY,
    path           BLOB NOT NULL UNIQUE,
    state          TEXT NOT NULL,          -- see ledgers.State
    reason         TEXT,                   -- why it is ignored
    size           INTEGER NOT NULL,
    mtime_ns       INTEGER NOT NULL,
    inode          INTEGER NOT NULL,
    session_id     TEXT,
    cwd            TEXT,
    parent_session TEXT,
    project_id     TEXT,
    offset         INTEGER NOT NULL,
    scanned        INTEGER NOT NULL,
    fingerprint    BLOB NOT NULL,
    leaf_run       INTEGER NOT NULL,
    leaf_number    INTEGER NOT NULL,
    last_id        TEXT,                   -- the last entry in the file
    last_off       INTEGER NOT NULL,
    named_leaf     TEXT,                   -- the leaf that a flush named; '' is the root
    named_after    TEXT,                   -- last_id at that moment: the name holds until it changes
    bad_lines      INTEGER NOT NULL,
    bad_records    INTEGER NOT NULL
);
CREATE INDEX ledgers_session_idx ON ledgers (session_id);

CREATE TABLE flaws (
    ledger_id INTEGER NOT NULL,
    offset    INTEGER NOT NULL,
    reason    TEXT NOT NULL,
    PRIMARY KEY (ledger_id, offset, reason)
) WITHOUT ROWID;

CREATE TABLE entries (
    ledger_id INTEGER NOT NULL,
    entry_id  TEXT NOT NULL,
    run       INTEGER NOT NULL,
    number    INTEGER NOT NULL,
    offset    INTEGER NOT NULL,
    length    INTEGER NOT NULL,
    is_source INTEGER NOT NULL,
    is_off    INTEGER NOT NULL,
    PRIMARY KEY (ledger_id, entry_id)
) WITHOUT ROWID;

CREATE TABLE runs (
    ledger_id     INTEGER NOT NULL,
    run           INTEGER NOT NULL,
    parent_run    INTEGER NOT NULL,
    parent_number INTEGER NOT NULL,
    tip           INTEGER NOT NULL,
    PRIMARY KEY (ledger_id, run)
) WITHOUT ROWID;

-- Where in a ledger's tree each memory is recorded or dropped.
CREATE TABLE marks (
    ledger_id     INTEGER NOT NULL,
    memory_id     TEXT NOT NULL,
    run           INTEGER NOT NULL,
    number        INTEGER NOT NULL,
    occurrence_id INTEGER NOT NULL,        -- 0 for a drop
    dropped_at    TEXT,
    PRIMARY KEY (ledger_id, memory_id, run, number, occurrence_id)
) WITHOUT ROWID;
CREATE INDEX marks_place_idx ON marks (ledger_id, run, number);

-- Ids that a record cites and the ledger has not shown yet.
CREATE TABLE awaited (
    ledger_id INTEGER NOT NULL,
    cited_id  TEXT NOT NULL,
    entry_id  TEXT NOT NULL,
    PRIMARY KEY (ledger_id, cited_id, entry_id)
) WITHOUT ROWID;

-- Observations and entries that the off switch kept out. Unlike the tree, this outlives a rewrite.
CREATE TABLE withheld (
    ledger_id INTEGER NOT NULL,
    id        TEXT NOT NULL,
    PRIMARY KEY (ledger_id, id)
) WITHOUT ROWID;

-- Only for occurrences that are off-branch or dropped.
CREATE TABLE standings (
    occurrence_id INTEGER PRIMARY KEY,
    off_branch    INTEGER NOT NULL,
    dropped_at    TEXT
);

-- One row per memory, derived from its occurrences.
CREATE TABLE memories (
    project_id    TEXT NOT NULL,
    memory_id     TEXT NOT NULL,
    occurrence_id INTEGER NOT NULL,        -- the one that speaks for it
    grade         TEXT NOT NULL,           -- 'reflection', or an observation's relevance
    status        TEXT NOT NULL,
    recorded_at   TEXT NOT NULL,           -- of that occurrence
    first_at      TEXT NOT NULL,
    PRIMARY KEY (project_id, memory_id)
) WITHOUT ROWID;
CREATE INDEX memories_newest_idx ON memories (project_id, status, grade, recorded_at);
