"""The threads of the running daemon: the watcher, the writer, background jobs and the socket server."""
