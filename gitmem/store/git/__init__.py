"""Git's objects, commit graph, packs, refs and locks."""
