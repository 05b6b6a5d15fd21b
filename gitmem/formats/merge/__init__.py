"""The three-way merge that sync and revert share."""
