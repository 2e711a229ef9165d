"""The release folder: splits, Parquet, manifest and card."""
