"""Model clients behind one small interface."""
