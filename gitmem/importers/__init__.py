"""Importing what other tools stored.

`files` passes each file to the module for its source, which adds what it reads to a `Batch`.
`importing` then leaves out other projects' exchanges (`projects`) and commits the rest
(`save_notes`, `save_exchanges`). For `--found`, `sources` lists what the harnesses hold, and
`moving_in` fills and commits a batch for each project.
"""
