"""Running named sections, and printing their tables as Markdown."""

import argparse
import os
from pathlib import Path

import numpy as np


def main(sections):
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("only", nargs="*", help=f"any of: {' '.join(sections)}")
    options = parser.parse_args()
    os.environ.setdefault("AFFECT_DATA_DIR", str(options.data / "text"))
    for name in options.only or sections:
        print(f"\n## {name}\n", flush=True)
        sections[name](options.data)


def table(header, rows):
    def cell(value):
        return f"{value:.3f}" if isinstance(value, float | np.floating) else str(value)

    print("| " + " | ".join(header) + " |\n|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
    print()
