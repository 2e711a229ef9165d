"""The flow from a source to a release, and its cached steps for each video."""
