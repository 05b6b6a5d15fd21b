"""The transaction, and the changes that are made through it."""
