-- The search index. All of it can be rebuilt from the archive.

-- Contentless: it holds tokens of masked text, and no second copy of the text. See search.documents for rowids.
CREATE VIRTUAL TABLE search USING fts5 (
    text, sources, dates, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);
-- A crisis merge is done in one go, and a flush would wait for it, so it is kept far above the gradual kind.
INSERT INTO search (search, rank) VALUES ('automerge', 16), ('crisismerge', 128), ('hashsize', 16777216);

CREATE TABLE search_projects (
    number     INTEGER PRIMARY KEY,
    project_id TEXT NOT NULL UNIQUE,
    documents  INTEGER NOT NULL DEFAULT 0
);

-- Older occurrences that the index has yet to see: after a rebuild, or because their evidence was filled in.
CREATE TABLE unindexed (occurrence_id INTEGER PRIMARY KEY);

CREATE TABLE vectors (
    vector_id  INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id TEXT NOT NULL,
    memory_id  TEXT NOT NULL,
    vector     BLOB NOT NULL,  -- one signed byte for each dimension
    UNIQUE (project_id, memory_id)
);
