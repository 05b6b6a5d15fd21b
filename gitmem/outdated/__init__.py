"""Memory that the code has left behind: files that have gone or moved, and unmerged branches."""
