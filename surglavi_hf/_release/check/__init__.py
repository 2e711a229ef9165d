"""Checks of a release: soundness, leaks and privacy."""
