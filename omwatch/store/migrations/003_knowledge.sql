-- What omwatch has put into each project's Lean Context store.

CREATE TABLE knowledge_projects (
    project_id  TEXT PRIMARY KEY,
    include_all INTEGER NOT NULL DEFAULT 0,
    rescan      INTEGER NOT NULL DEFAULT 0,
    revision    INTEGER NOT NULL DEFAULT 0,  -- the project_state.revision that the store reflects
    state       TEXT NOT NULL DEFAULT 'synced',
    other_rows  INTEGER NOT NULL DEFAULT 0,
    budget      INTEGER
) WITHOUT ROWID;

CREATE TABLE knowledge_facts (
    project_id TEXT NOT NULL,
    key        TEXT NOT NULL,
    digest     TEXT NOT NULL,                -- of the value and confidence that were sent
    stage      TEXT NOT NULL,                -- see knowledge.plan.Stage
    PRIMARY KEY (project_id, key)
) WITHOUT ROWID;
