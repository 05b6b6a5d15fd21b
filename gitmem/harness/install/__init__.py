"""Wiring gitmem into each harness, and checking that wiring."""
