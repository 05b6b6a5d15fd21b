"""Capturing turns, and reading, correcting and forgetting exchanges."""
