"""Parsing, rendering and merging each kind of file; dates and redaction. No I/O."""
