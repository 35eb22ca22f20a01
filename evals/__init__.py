"""Replays and benchmarks, all through the public API."""
