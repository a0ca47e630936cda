"""CSV whose text stays text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from typing import TextIO


def _is_formula(text: str) -> bool:
    return text.lstrip()[:1] in ("=", "+", "-", "@")


def unguarded(cell: str) -> str:
    """As it was before `write_csv`."""
    return cell[1:] if cell[:1] == "'" and _is_formula(cell[1:]) else cell


def write_csv(file: TextIO, rows: Iterable[Iterable[object]], delimiter: str = ",") -> None:
    """None becomes an empty cell."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    for row in rows:
        writer.writerow([f"'{c}" if isinstance(c, str) and _is_formula(c) else c for c in row])


def number_row(name: str, values: list[float]) -> str:
    """A line of CSV: the name, then the values to six digits, with empty cells for NaN."""
    start = io.StringIO()
    write_csv(start, [[name]])
    return start.getvalue()[:-1] + (",%.6g" * len(values) % tuple(values)).replace("nan", "") + "\n"
