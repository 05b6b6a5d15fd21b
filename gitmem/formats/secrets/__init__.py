"""Find the secrets in a text, for `redact`. Each module knows one way of carrying them.

A rule is tried only where `str.find` has seen its hint, so clean text compiles almost no pattern.
A pattern either is bounded or consumes what it scans, which keeps the work linear.
"""
