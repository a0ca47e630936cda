"""CSV whose text stays text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from typing import TextIO


def _cell(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@")
    return f"'{value}" if is_formula else value


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """None becomes an empty cell."""
    writer = csv.writer(file, lineterminator="\n")
    for row in rows:
        writer.writerow(map(_cell, row))


def number_row(name: str, values: list[float]) -> str:
    """A line of CSV: the name, then the values to six digits, with empty cells for NaN."""
    start = io.StringIO()
    write_csv(start, [[name]])
    return start.getvalue()[:-1] + (",%.6g" * len(values) % tuple(values)).replace("nan", "") + "\n"
