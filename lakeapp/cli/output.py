"""Prints rows in the format that the user asked for."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def print_rows(rows: pl.DataFrame, format: str) -> None:
    if format == "json":
        print(rows.write_json())
    elif format == "csv":
        print(rows.write_csv(), end="")
    elif format == "parquet":
        rows.write_parquet(sys.stdout.buffer)
    else:
        print(rows)
