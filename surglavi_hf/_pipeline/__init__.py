"""Runs the stages over many videos, and keeps their results in the work folder."""
