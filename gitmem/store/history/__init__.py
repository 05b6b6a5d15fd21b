"""Reading history: its cache, the log, blame and renames."""
