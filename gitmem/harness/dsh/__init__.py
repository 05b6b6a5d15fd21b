"""The Python child of the DSH plugin in `hooks/dsh/`."""
