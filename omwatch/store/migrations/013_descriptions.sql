-- What describes a session, and which of its turns were undone.

ALTER TABLE sessions ADD COLUMN kind TEXT NOT NULL DEFAULT 'interactive';  -- see model.entry.SessionKind
UPDATE sessions SET kind = 'subagent' WHERE is_spawned;

ALTER TABLE messages ADD COLUMN is_off_branch INTEGER NOT NULL DEFAULT 0;

-- See model.message.Event.
CREATE TABLE events (
    session INTEGER NOT NULL,
    message INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (session, message, kind, value)
) WITHOUT ROWID;

-- Spans of time that one of a session's files undoes in its other files.
CREATE TABLE undone_spans (
    session_id TEXT NOT NULL,
    since      TEXT NOT NULL,
    until      TEXT NOT NULL,
    PRIMARY KEY (session_id, since, until)
) WITHOUT ROWID;

-- The tool calls whose output needs more than storing. See ingest/calls.py.
ALTER TABLE own_calls RENAME TO calls;
ALTER TABLE calls ADD COLUMN purposes TEXT NOT NULL DEFAULT 'own';

-- Every file that still exists is read again, as a backfill. Messages keep their keys: see Part.shown_as.
UPDATE ledgers SET has_passages = 0;

-- See model/added_lines.py. `passage` is the first of its call.
CREATE TABLE added_lines (
    passage INTEGER NOT NULL,
    path    TEXT NOT NULL,
    digests BLOB NOT NULL,
    PRIMARY KEY (passage, path)
) WITHOUT ROWID;
