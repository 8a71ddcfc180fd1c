"""Plumbing for any part of omwatch: config, the lock, logs, threads, time and text."""
