"""Find the secrets in a text, for `redact`. Each module covers one way they are written.

A rule is tried only where `str.find` finds its hint, a fixed substring. So clean text compiles
almost no pattern. Each pattern is bounded or consumes what it scans, so the work is linear.
`values` is imported only once there is a value to judge, which most prompts do not have.
"""
