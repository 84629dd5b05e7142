"""The steps from tables to the two Parquet files of an import."""
