"""Transcript formats, tables, sentences and words."""
