"""Parquet files and the DuckDB queries over them."""
