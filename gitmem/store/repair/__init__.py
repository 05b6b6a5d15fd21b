"""Finding and repairing damage in a root."""
