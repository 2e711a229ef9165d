"""Making a release from stored ones, and comparing two."""
