"""Immutable Parquet files, the catalog that names them, and DuckDB views over them."""
