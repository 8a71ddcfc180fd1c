"""The SQLite archive: schema, ingest, status and recall."""
