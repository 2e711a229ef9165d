"""Benchmarks, probes and metrics."""
