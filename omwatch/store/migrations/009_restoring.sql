-- Occurrences whose standing came from a backup, and how many bytes of their session that backup had read.
CREATE TABLE restored_standings (
    occurrence_id INTEGER PRIMARY KEY,
    session_id    TEXT NOT NULL,
    extent        INTEGER NOT NULL
);
CREATE INDEX restored_standings_session_idx ON restored_standings (session_id, extent);
