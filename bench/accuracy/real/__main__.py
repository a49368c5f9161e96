"""`python -m bench.accuracy.real MODEL [ROW ...]` scores any model, on all rows or on those that are named."""

import sys
import tempfile
from pathlib import Path

from bench.accuracy.real.rows import ROWS, measure_rows
from bench.skipping import SkippedError


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(ROWS):
        sys.exit(f"usage: python -m bench.accuracy.real MODEL [ROW ...]\nThe rows are: {', '.join(ROWS)}")
    model, *names = sys.argv[1:]
    with tempfile.TemporaryDirectory(prefix="rtpose-bench-") as folder:
        try:
            measure_rows(model, names or ROWS, Path(folder))
        except SkippedError as reason:
            print(f"Skipped: {reason}.")


if __name__ == "__main__":
    main()
