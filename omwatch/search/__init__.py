"""Search: the index, queries, ranking, and the optional embeddings."""
