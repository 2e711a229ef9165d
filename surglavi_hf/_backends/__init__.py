"""Models, each behind a small protocol."""
