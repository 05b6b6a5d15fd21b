"""The page for seeing and mending memory, which `gitmem web` serves."""
