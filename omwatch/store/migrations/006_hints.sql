-- Each hint that a ledger shows was given, and what came of it. It can be rebuilt from the ledgers.
CREATE TABLE trials (
    memory_id  TEXT NOT NULL,
    session_id TEXT NOT NULL,
    entry_id   TEXT NOT NULL,
    given_at   TEXT NOT NULL,
    signal     TEXT NOT NULL,
    outcome    TEXT,                        -- see assist.trials.Outcome; null until it is known
    setbacks   INTEGER NOT NULL DEFAULT 0,  -- in a row
    successes  INTEGER NOT NULL DEFAULT 0,  -- since the last setback
    tool       TEXT NOT NULL,
    PRIMARY KEY (memory_id, session_id, entry_id)
) WITHOUT ROWID;
CREATE INDEX trials_open_idx ON trials (session_id) WHERE outcome IS NULL;
