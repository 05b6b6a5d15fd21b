"""Importing what other tools stored.

`files` passes each file to the module for its source, which adds what it reads to a `Batch`.
`importing` then leaves out other projects' exchanges (`projects`) and commits the rest
(`save_notes`, `save_exchanges`).
"""
