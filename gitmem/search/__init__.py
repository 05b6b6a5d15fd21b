"""Terms, the SQLite index and ranking."""
