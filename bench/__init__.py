"""`make bench`: every figure in the docs, measured beside its peers in one run. It needs Linux."""

import sys
from pathlib import Path

# The benchmarks use the tests' emulated devices and fixtures, which pytest finds by the same path.
sys.path.append(str(Path(__file__).parents[1] / "test"))
