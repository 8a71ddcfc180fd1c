"""Every operation, written once for the socket and the command line."""
