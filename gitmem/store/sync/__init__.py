"""Sync: fetch, validate, merge and push."""
