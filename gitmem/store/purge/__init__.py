"""Purging from history, and applying another machine's purge."""
