"""Capture, extraction, dedupe and import."""
