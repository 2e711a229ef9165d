"""Frames for the rows of a dataset, decoded from the videos when they are asked for."""
