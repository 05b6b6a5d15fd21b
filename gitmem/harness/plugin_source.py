"""Where the code that runs inside a harness is shipped."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def folder(harness: str) -> str:
    """`hooks/HARNESS`, which is inside the package in a wheel, and beside it in a checkout."""
    inside = os.path.join(_PACKAGE, "hooks", harness)
    beside = os.path.join(os.path.dirname(_PACKAGE), "hooks", harness)
    return inside if os.path.isdir(inside) else beside
