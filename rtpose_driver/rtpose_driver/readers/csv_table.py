"""Columns of numbers from a CSV file, by the names in its header."""

import csv
import io
import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_text

MAX_BYTES = 2**30
MAX_HEAD_CHARACTERS = 2**16
MAX_HEAD_LINES = 50
SEPARATORS = ",;\t"
ROW_WITHOUT_VALUES = re.compile(r"\n[ \t,;]+(?=\n|\Z)")
"""Spreadsheets write an empty row as a line of commas."""


class CsvTable:
    """A CSV file whose header has been read. Columns that nobody asks for may hold anything.

    `names` are the header's names in lower case, with underscores for spaces.
    """

    def __init__(self, path: Path, known_column: str) -> None:
        """The header is the first line that names the known column. A title or comments may stand above it."""
        self.path = path
        text = read_text(path, MAX_BYTES).replace("\r\n", "\n").replace("\r", "\n")
        text = ROW_WITHOUT_VALUES.sub("\n", text)
        lines = text[:MAX_HEAD_CHARACTERS].split("\n")[:MAX_HEAD_LINES]
        header_index, self._separator = _find_header(lines, known_column)
        header_line_number = header_index + 1
        self.names = [_column_name(cell) for cell in self._cells(lines[header_index], header_line_number)]
        body_start = sum(len(line) + len("\n") for line in lines[:header_line_number])
        self._body = text[body_start:].encode()
        self._first_row_line_number = header_line_number + 1

    def columns(self, names: Sequence[str]) -> Float64[np.ndarray, "row column"]:
        """The named columns, in that order. Every value in them must be a finite number."""
        for name in names:
            self._check_has_column(name)
        # Every column is read, so that a row with a cell too many or too few cannot shift its values.
        fields = [(f"f{place}", "f8" if name in names else "U1") for place, name in enumerate(self.names)]
        try:
            with warnings.catch_warnings(action="ignore"):  # NumPy warns of a table without rows
                lines = io.BytesIO(self._body)
                rows = np.loadtxt(
                    lines, fields, delimiter=self._separator, quotechar='"', comments=None, ndmin=1, encoding="utf-8"
                )
        except ValueError as error:
            raise self._first_fault(names) or InputError(f"{self.path} is not a table of numbers: {error}") from None
        values = np.column_stack([rows[f"f{self.names.index(name)}"] for name in names])
        if not np.isfinite(values).all():
            raise self._first_fault(names) or InputError(f"{self.path} holds a NaN or an infinite number")
        return values

    def _check_has_column(self, name: str) -> None:
        if name not in self.names:
            raise InputError(
                f"{self.path} has no column {name}. Its first line must name the columns, with commas between "
                f"them, and reads: {', '.join(self.names)[:200] or 'nothing'}"
            )
        if self.names.count(name) > 1:
            raise InputError(f"{self.path} has two columns named {name}; remove one")

    def _first_fault(self, names: Sequence[str]) -> InputError | None:
        """An error that names the first bad line. NumPy's own skips blank lines when it counts, and has no names."""
        places = {name: self.names.index(name) for name in names}
        for number, line in enumerate(self._body.decode().split("\n"), start=self._first_row_line_number):
            cells = self._cells(line, number)
            if not cells:
                continue
            origin = f"{self.path}, line {number}"
            if len(cells) != len(self.names):
                return InputError(f"{origin} has {len(cells)} values, and the header names {len(self.names)}")
            for name, place in places.items():
                if not _is_finite_number(cells[place]):
                    return InputError(f"{origin}: {name} is {cells[place]!r:.40}, and must be a number such as -1.25")
        return None

    def _cells(self, line: str, number: int) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=self._separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise InputError(f"{self.path}, line {number} is not CSV: {error}") from None


def _find_header(lines: list[str], known_column: str) -> tuple[int, str]:
    """The index of the header line and its separator. If no line names the column, the first line and a comma."""
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            if known_column in map(_column_name, line.split(separator)):
                return index, separator
    return 0, ","


def _column_name(cell: str) -> str:
    return "_".join(cell.lower().replace('"', "").split())


def _is_finite_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
