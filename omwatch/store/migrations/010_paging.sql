-- What lets a page of a long session, or of a long list of sessions, be read without the rest.

ALTER TABLE messages ADD COLUMN is_title INTEGER NOT NULL DEFAULT 0;
UPDATE messages SET is_title = 1 WHERE key IN (SELECT key FROM passages WHERE role = 'title');
CREATE INDEX messages_titles_idx ON messages (session) WHERE is_title;
CREATE INDEX messages_order_idx ON messages (session, time);
CREATE INDEX entries_off_idx ON entries (ledger_id, number) WHERE is_off;

ALTER TABLE sessions ADD COLUMN size INTEGER NOT NULL DEFAULT 0;  -- how many messages it holds
UPDATE sessions SET size = (SELECT count(*) FROM messages WHERE session = number);
CREATE INDEX sessions_kept_idx ON sessions (project_id, latest, number, earliest) WHERE size;

-- How many messages each project has from each span of ten minutes, which add up to days in any time zone.
CREATE TABLE activity (
    project  INTEGER NOT NULL,
    span     TEXT NOT NULL,  -- the first 15 characters of their times
    messages INTEGER NOT NULL,
    PRIMARY KEY (project, span)
) WITHOUT ROWID;
INSERT INTO activity
SELECT project, substr(time, 1, 15), count(*) FROM messages JOIN sessions ON number = session
WHERE time != '' GROUP BY 1, 2;
