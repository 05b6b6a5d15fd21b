"""The transaction, history, sync and purge. The only code that uses dulwich."""
