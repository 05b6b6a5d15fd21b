"""Bringing in what other tools stored, with one module for each source."""
