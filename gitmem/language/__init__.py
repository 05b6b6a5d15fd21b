"""English and Chinese text: terms, phrases, word lists, and whether two texts say the same."""
