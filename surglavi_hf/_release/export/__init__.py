"""A release in the formats of other trainers, one file per format."""
